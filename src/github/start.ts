import type { Contract } from '../goal/contract.ts';
import { Fault } from '../goal/errors.ts';
import type { Base } from '../goal/evidence.ts';
import type { GoalState } from '../goal/state.ts';
import { mergeCommits } from '../workspace/merge.ts';
import type { Job } from './job.ts';
import { refsOf } from './store.ts';
import { fetchBranch, heads, type Target } from './target.ts';

/** Enough to reach the fork point of nearly every pull request without fetching all history. */
const USUAL_DEPTH = 200;

/** The target's commit, or for a goal about conflicts its automatic merge with the base branch. */
export async function baseOf(job: Job, target: Target, contract: Contract, pull?: number): Promise<Base> {
  const { commit, upstream, way, follows } = target;
  if (!contract.mergeBase || !upstream) return { commit };
  const { remote } = job;
  for (const depth of [USUAL_DEPTH, 'all'] as const) {
    await remote.fetch(way === 'patch' ? `refs/pull/${pull}/head` : heads(follows as string), depth);
    const other = await fetchBranch(job, upstream, depth);
    const common = await remote.git.run(['merge-base', commit, other]).catch(() => undefined);
    if (common === other) return { commit };
    if (!common) continue;
    const { tree, conflicts } = await mergeCommits(remote.git, commit, other);
    const merge = await remote.git.commit(tree, [commit, other], `Automatic merge of ${upstream}`);
    return { commit: merge, merge: { parents: [commit, other], conflicts } };
  }
  throw new Fault(`This pull request shares no history with \`${upstream}\`, so the two cannot be merged.`);
}

/** Fetches a goal's saved work, with the commit that it was done on. */
export async function fetchWork(
  { remote }: Job,
  key: string,
  state: GoalState,
): Promise<{ from: string; work: string } | undefined> {
  const { work } = state;
  if (!work) return undefined;
  const { work: ref } = refsOf(key, state.id);
  const has = (): Promise<boolean> =>
    remote.git.run(['cat-file', '-e', `${work}^^{tree}`]).then(
      () => true,
      () => false,
    );
  if (!(await has())) await remote.fetch(ref, 3);
  if (!(await has())) throw new Fault(`The saved work is gone from \`${ref}\`. Set the goal again to start afresh.`);
  await remote.fetchLargeFiles(work);
  return { from: `${work}^`, work };
}
