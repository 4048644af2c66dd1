import { posix } from 'node:path';
import type { TreeChange } from '../workspace/git.ts';
import { exists, putBack, textsAt } from './blobs.ts';
import { failedRuns } from './failures.ts';
import { isLock, isTest } from './file-kinds.ts';
import { inFull, type Trial, type Trials } from './trials.ts';

/**
 * The worker runs the checks too, so its tree can hold their reports and logs. This is the tree without them, if the
 * checks still pass on it and write each of them anew.
 */
export async function withoutByProducts(
  trials: Trials,
  { tree, changes, green }: { tree: string; changes: TreeChange[]; green: Trial },
): Promise<string | undefined> {
  const { git, contract } = trials.ground;
  const written = new Set(green.written);
  const added = new Set(changes.filter(({ before }) => !exists(before)).map(({ path }) => path));
  // A folder whose tracked files are written too holds generated code that the repository keeps.
  const kept = new Set([...written].filter((path) => !added.has(path) && path.includes('/')).map(posix.dirname));
  const isWanted = (path: string) =>
    isLock(path) ||
    (isTest(path) && /snap/i.test(path)) ||
    kept.has(posix.dirname(path)) ||
    contract.criteria.some((criterion) => criterion.includes(posix.basename(path)));
  const suspects = changes.filter(({ path }) => added.has(path) && written.has(path) && !isWanted(path));
  if (suspects.length === 0) return undefined;

  const lean = await git.edit(tree, suspects.map(putBack));
  const trial = await trials.run(lean, contract.checks.map(inFull), { watch: true });
  const made = new Set(trial.rewritten.map(({ path }) => path));
  return failedRuns(trial).length === 0 && suspects.every(({ path }) => made.has(path)) ? lean : undefined;
}

/** The lock files that a tool writes unasked, and the manifest of each. */
const LOCKS: [lock: RegExp, manifest: string][] = [
  [/^(?:package-lock\.json|pnpm-lock\.yaml|(?:yarn|bun)\.lock)$/, 'package.json'],
  [/^(?:uv|poetry|pdm)\.lock$/, 'pyproject.toml'],
  [/^Cargo\.lock$/, 'Cargo.toml'],
  [/^Gemfile\.lock$/, 'Gemfile'],
  [/^composer\.lock$/, 'composer.json'],
];

/** The tree without lock files for projects that did not track them, unless the goal is about one or a check needs it. */
export async function withoutStrayLocks(
  trials: Trials,
  { tree, changes }: { tree: string; changes: TreeChange[] },
): Promise<string | undefined> {
  const { git, contract, baseTree } = trials.ground;
  const locks = changes.filter(({ path }) => isLock(path));
  const asked = [...contract.criteria, ...contract.checks.map(({ command }) => command)];
  const replaced = locks.some(({ after }) => !exists(after));
  if (replaced || locks.length === changes.length || asked.some((text) => /\block/i.test(text))) return undefined;

  const strays: TreeChange[] = [];
  for (const change of locks.filter(({ before }) => !exists(before))) {
    const manifest = LOCKS.find(([lock]) => lock.test(posix.basename(change.path)))?.[1];
    const [text] = await textsAt(git, baseTree, manifest ? [posix.join(posix.dirname(change.path), manifest)] : []);
    if (text !== undefined) strays.push(change);
  }
  if (strays.length === 0) return undefined;
  const lean = await git.edit(tree, strays.map(putBack));
  const trial = await trials.run(lean, contract.checks.map(inFull), { watch: true });
  return failedRuns(trial).length === 0 ? lean : undefined;
}
