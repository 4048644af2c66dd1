import { readdirSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { readCheckout } from '../workspace/checkout.ts';
import { Folder, parentOf, type RawPath, shown, splitPaths } from '../workspace/folder.ts';
import type { Git } from '../workspace/git.ts';
import { quote } from '../workspace/session.ts';
import { switchFiles } from '../workspace/switch.ts';
import { type Local, readFiles } from './repository.ts';

export interface Place {
  local: Local;
  harness: Git;
  scratch: string;
}

export type Landing =
  /** `meanwhile`: other files, which the user changed during the run. */
  | { landed: true; meanwhile: string[] }
  /** `clashes`: the user's files that stand in the way. Nothing was written. */
  | { landed: false; clashes: string[] };

/** Writes the change from one tree to another into the working tree: all of it, or none. */
export async function land({ local, harness, scratch }: Place, from: string, to: string): Promise<Landing> {
  const { root } = local;
  const now = await readFiles(local, harness);
  const differing = async (a: string, b: string, ...flags: string[]) =>
    splitPaths(await harness.bytes(['diff-tree', '-r', '-z', '--no-renames', '--name-only', ...flags, a, b]));
  const [ours, theirs, unlike, added] = await Promise.all([
    differing(from, to),
    differing(from, now.tree),
    differing(now.tree, to),
    differing(now.tree, to, '--diff-filter=A'),
  ]);
  const [changed, edited, toWrite] = [new Set(ours), new Set(theirs), new Set(unlike)];
  const folder = new Folder(root);
  const clashes = [
    ...ours.filter((path) => edited.has(path) && toWrite.has(path)),
    ...added.filter((path) => changed.has(path)).flatMap((path) => inTheWay(folder, path, changed)),
  ];
  if (clashes.length > 0) return { landed: false, clashes: [...new Set(clashes)].map(shown) };

  const entries = (await harness.changes(from, to)).map(({ path, after }) => ({ path, ...after }));
  const tree = now.tree === from ? to : await harness.edit(now.tree, entries);
  const at = { root, index: join(scratch, 'landing-index'), head: now.commit, tree: now.tree };
  const checkout = await readCheckout(harness, at);
  await switchFiles({ git: harness, checkout, scratch }, { folder, from: checkout.files, tree });
  return { landed: true, meanwhile: theirs.filter((path) => !changed.has(path)).map(shown) };
}

/** What a new file would destroy. The disk is asked, because no tree shows an ignored file. */
function inTheWay(folder: Folder, path: RawPath, changed: Set<RawPath>): RawPath[] {
  for (let above = parentOf(path); above; above = parentOf(above)) {
    if (folder.stat(above)?.isDirectory() === false) return changed.has(above) ? [] : [above];
  }
  const stat = folder.stat(path);
  if (!stat) return [];
  return stat.isDirectory() ? filesIn(folder, path).filter((inner) => !changed.has(inner)) : [path];
}

function filesIn(folder: Folder, dir: RawPath): RawPath[] {
  const paths = folder.within(dir, (pinned) => readdirSync(pinned, 'latin1')).map((name) => `${dir}/${name}`);
  return paths.flatMap((path) => (folder.stat(path)?.isDirectory() ? filesIn(folder, path) : path));
}

/** Saves a patch in the git directory. Returns its path, and a command that applies it from any folder. */
export async function leavePatch({ git, root }: Local, name: string, patch: Buffer | string) {
  const path = join(git.dir, 'goalpost', `${name}.patch`);
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, patch);
  const fits = await git.run(['apply', '--check', path], { cwd: root, env: { GIT_WORK_TREE: root } }).then(
    () => true,
    () => false,
  );
  return { path, fits, command: `git -C ${quote(root)} apply ${fits ? '' : '--reject '}${quote(path)}` };
}
