import type { Base } from '../goal/evidence.ts';
import type { Start } from '../goal/ports.ts';
import { type Git, GitError } from './git.ts';

export interface Merged {
  tree: string;
  /** Files in conflict. Where both sides are text, they now hold markers. */
  conflicts: string[];
}

/** `label` is what the conflict markers call it. */
interface Side {
  label: string;
  commit: string;
}

/** Markers that named commits would differ from one merge to the next, and conflict with their own resolution. */
export async function mergeCommits(git: Git, sides: [ours: Side, theirs: Side]): Promise<Merged> {
  const input = sides.map(({ label, commit }) => `update refs/${label} ${commit}\n`).join('');
  await git.run(['update-ref', '--stdin'], { input });
  const args = ['merge-tree', '--write-tree', '--name-only', '--no-messages', '-z', ...sides.map(({ label }) => label)];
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
  const side = async (label: string, tree: string) => ({ label, commit: await git.commit(tree, [root], label) });
  return mergeCommits(git, [await side('new-base', onto), await side('work-so-far', work)]);
}

/** A start on `base`, with the work that was done on another base carried over. */
export async function startOn(git: Git, base: Base, saved?: { from: string; work: string }): Promise<Start> {
  const baseTree = await git.treeOf(base.commit);
  const carried = saved ? await replay(git, { ...saved, onto: baseTree }) : { tree: baseTree, conflicts: [] };
  return { base, baseTree, ...carried };
}
