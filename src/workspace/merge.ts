import type { Base } from '../goal/evidence.ts';
import type { Start } from '../goal/ports.ts';
import { type Git, GitError } from './git.ts';

export interface Merged {
  tree: string;
  /** Files that now hold conflict markers. */
  conflicts: string[];
}

export async function mergeCommits(git: Git, ours: string, theirs: string): Promise<Merged> {
  const args = ['merge-tree', '--write-tree', '--name-only', '--no-messages', '-z', ours, theirs];
  const output = await git.run(args).catch((error: unknown) => {
    if (error instanceof GitError && error.exitCode === 1 && error.stdout) return error.stdout;
    throw error;
  });
  const [tree = '', ...conflicts] = output.split('\0').filter(Boolean);
  return { tree, conflicts };
}

/** Replays the change from `from` to `work` on `onto`. It needs no history, so it works in a shallow clone. */
export async function replay(git: Git, trees: { from: string; work: string; onto: string }): Promise<Merged> {
  const from = await git.treeOf(trees.from);
  const [work, onto] = [await git.treeOf(trees.work), await git.treeOf(trees.onto)];
  if (from === onto) return { tree: work, conflicts: [] };
  const root = await git.commit(from, [], 'Old base');
  return mergeCommits(git, await git.commit(onto, [root], 'New base'), await git.commit(work, [root], 'Work'));
}

/** A start on `base`, with the work that was done on another base carried over. */
export async function startOn(git: Git, base: Base, saved?: { from: string; work: string }): Promise<Start> {
  const baseTree = await git.treeOf(base.commit);
  const carried = saved ? await replay(git, { ...saved, onto: baseTree }) : { tree: baseTree, conflicts: [] };
  return { base, baseTree, ...carried };
}
