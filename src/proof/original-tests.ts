import type { Git, TreeChange } from '../workspace/git.ts';
import { type Entry, exists, isFile, putBack, textOf, withText } from './blobs.ts';
import { isDependencyFile } from './dependencies.ts';
import { isTest } from './file-kinds.ts';
import { withTestsOf } from './rust-tests.ts';

/** A test project's own manifest keeps its new dependencies. */
const isTestFile = (path: string) => isTest(path) && !isDependencyFile(path);

/** `tree` with the base's tests. Added tests are taken away, since one could patch or shadow the others. */
export async function withOriginalTests(git: Git, tree: string, changes: TreeChange[]): Promise<string> {
  const entries = changes.filter(({ path }) => isTestFile(path)).map(putBack);
  for (const change of changes.filter(isRustSource)) {
    if (!isFile(change.after)) continue;
    const [before = '', after = ''] = [await textOf(git, change.before), await textOf(git, change.after)];
    const text = withTestsOf(after, before);
    if (text !== after) entries.push(await withText(git, change, text));
  }
  return git.edit(tree, entries);
}

/** The base with the change's tests and none of its code, and the test files that the change adds or edits. */
export async function withTestChangesAlone(git: Git, baseTree: string, changes: TreeChange[]) {
  const entries: Entry[] = changes
    .filter(({ path }) => isTestFile(path))
    .map(({ path, after }) => ({ path, ...after }));
  for (const change of changes.filter(isRustSource)) {
    if (!isFile(change.before) || !isFile(change.after)) continue;
    const [before = '', after = ''] = [await textOf(git, change.before), await textOf(git, change.after)];
    const text = withTestsOf(before, after);
    if (text !== before) entries.push(await withText(git, change, text));
  }
  return { tree: await git.edit(baseTree, entries), paths: entries.filter(exists).map(({ path }) => path) };
}

const isRustSource = ({ path }: TreeChange) => path.endsWith('.rs') && !isTest(path);
