import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Contract } from '../goal/contract.ts';
import { Fault, messageOf } from '../goal/errors.ts';
import type { Base } from '../goal/evidence.ts';
import type { Start } from '../goal/ports.ts';
import type { GoalState } from '../goal/state.ts';
import { mergeCommits, startOn } from '../workspace/merge.ts';
import type { GoalRun } from './gather.ts';
import type { Job } from './job.ts';
import { refsOf } from './store.ts';
import { fetchRef, heads, type Target } from './target.ts';

/** The change from one commit or tree to another. */
export interface Work {
  from: string;
  work: string;
}

/** Enough to reach the fork point of nearly every pull request without fetching all history. */
const USUAL_DEPTH = 200;

/** The target's commit, or for a goal about conflicts its automatic merge with the base branch. */
export async function baseOf({ job, signal }: GoalRun, target: Target, contract: Contract): Promise<Base> {
  const { commit, upstream, follows } = target;
  if (!contract.mergeBase || !upstream || !follows) return { commit };
  const { git } = job.remote;
  for (const depth of [USUAL_DEPTH, 'all'] as const) {
    await fetchRef(job, follows, depth, signal);
    const other = await fetchRef(job, heads(upstream), depth, signal);
    const common = await git.run(['merge-base', commit, other]).catch(() => undefined);
    if (common === other) return { commit };
    if (!common) continue;
    const { tree, conflicts } = await mergeCommits(git, [
      { label: 'pull-request', commit },
      { label: 'base-branch', commit: other },
    ]);
    const merge = await git.commit(tree, [commit, other], `Automatic merge of ${upstream}`);
    return { commit: merge, merge: { parents: [commit, other], conflicts } };
  }
  throw new Fault(`This pull request shares no history with \`${upstream}\`, so the two cannot be merged.`);
}

/** A start on `base`. Its large files are fetched if the checkout's were. */
export async function startFrom({ job, emit, signal }: GoalRun, base: Base, saved?: Work): Promise<Start> {
  const { root, checkout } = await job.checkout();
  if (base.commit !== checkout.head && existsSync(join(root, '.git/lfs/objects'))) {
    await job.remote.fetchLargeFiles(checkout.head, base.commit, signal).catch((error: unknown) => {
      signal.throwIfAborted();
      emit({ type: 'note', text: `Some Git LFS files are only pointers here: ${messageOf(error)}` });
    });
  }
  return startOn(job.remote.git, base, saved);
}

/** Fetches a goal's saved work, with the commit that it was done on. */
export async function fetchWork({ remote }: Job, key: string, { work, id }: GoalState): Promise<Work | undefined> {
  if (!work) return undefined;
  const { work: ref } = refsOf(key, id);
  const from = `${work}^`;
  // Three deep, to reach the parents of an automatic merge.
  if (!(await remote.git.has(from))) await remote.fetch(ref, 3);
  if (!(await remote.git.has(from)))
    throw new Fault(`The saved work is gone from \`${ref}\`. Set the goal again to start afresh.`);
  return { from, work };
}
