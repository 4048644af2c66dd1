import { createHash } from 'node:crypto';
import { Budget } from '../goal/budget.ts';
import { Fault } from '../goal/errors.ts';
import type { GoalState } from '../goal/state.ts';
import { isDone } from '../goal/verdict.ts';
import { closingComment } from '../report/comments.ts';
import { oneLine } from '../text/clip.ts';
import { issueRequest } from './approval.ts';
import { statusOf } from './client.ts';
import { endedByAccident, examine } from './due.ts';
import type { Job } from './job.ts';
import { again, requestOf, resultOf, setOrder, startState } from './orders.ts';
import { type Order, runGoal } from './run-goal.ts';
import { type Result, skipped } from './runner.ts';
import { placeOf } from './status.ts';
import { GoalStore } from './store.ts';
import { fetchBranch } from './target.ts';
import { getThread, hasLabel, type Thread } from './thread.ts';

function hashOf(text: string): string {
  return createHash('sha256').update(oneLine(text)).digest('hex').slice(0, 8);
}

/** It ended for a reason of its own, and has been granted nothing since. */
function isStuck(job: Job, state: GoalState): boolean {
  const { limits } = new Budget(structuredClone(state), job.settings().ceilings).update();
  const raised =
    limits.turns > state.limits.turns || limits.minutes > state.limits.minutes || limits.usd > state.limits.usd;
  return !endedByAccident(state) && !raised;
}

/** Runs what the `goal` and `issue` inputs name. `asked` means that a writer started this very run. */
export async function runInputs(
  job: Job,
  { asked, linkedRun }: { asked: boolean; linkedRun?: number },
): Promise<Result> {
  const { goal, issue, label } = job.settings();
  const setAt = new Date().toISOString();
  if (issue === undefined) return runStanding(job, { setAt, linkedRun });
  const thread = await getThread(job.github, issue).catch((error: unknown) => {
    throw statusOf(error) === 404 ? new Fault(`\`issue\` is ${issue}, and this repository has no such issue.`) : error;
  });
  if (!thread.open) return skipped(`#${issue} is closed.`);
  if (goal) {
    const request = requestOf(goal);
    // Only a person's asking buys a new budget. A schedule goes on with the old one.
    const id = asked ? `run-${job.github.run.id}` : `condition-${hashOf(request.text)}`;
    const order = setOrder(job, thread, { id, setAt, request }, { replaces: false });
    const decide: Order['decide'] = async (previous, commit) =>
      !asked && previous?.id === id && isStuck(job, previous) ? resultOf(previous) : order.decide(previous, commit);
    return runGoal(job, { ...order, decide, linkedRun });
  }
  if (thread.isPull) throw new Fault(`#${issue} is a pull request. Say with \`goal\` what must be true of it.`);
  if (hasLabel(thread, label)) return runLabelled(job, thread, asked || job.github.run.attempt > 1);
  if (!asked) return skipped(`#${issue} does not have the label \`${label}\`.`);
  return runGoal(
    job,
    setOrder(
      job,
      thread,
      { id: `run-${job.github.run.id}`, setAt, request: issueRequest(thread) },
      { replaces: false },
    ),
  );
}

async function runLabelled(job: Job, thread: Thread, insists: boolean): Promise<Result> {
  const store = new GoalStore(job, String(thread.number));
  const state = await store.load({ replacing: true });
  const { order, why } = await examine(job, thread, { state, commit: store.commit });
  return order && (insists || !why) ? runGoal(job, order) : skipped(why as string);
}

/** A goal with no thread. It is known by its condition and its base branch, and keeps one branch and one pull request. */
async function runStanding(job: Job, { setAt, linkedRun }: { setAt: string; linkedRun?: number }): Promise<Result> {
  const { github, settings } = job;
  const request = requestOf(settings().goal);
  const { branch, checkout } = await job.checkout();
  const key = `standing-${hashOf(`${branch ?? job.env.GITHUB_HEAD_REF ?? ''} ${request.text}`)}`;
  const stored = (state: GoalState, result: Result = resultOf(state)): Result => {
    const ending = { outcome: result.outcome, reason: result.reason };
    return {
      ...result,
      state,
      summary: closingComment({ state, ending, notes: ['This run called no model.'] }, placeOf(job, key, state)),
    };
  };

  const decide = async (previous: GoalState | undefined): Promise<GoalState | Result> => {
    const fresh = startState(job, { id: `run-${github.run.id}`, setAt, request }, undefined, previous);
    // The key already says that it is the same goal, however its spaces fall.
    fresh.branch = previous?.branch;
    fresh.checkedOut = checkout.head;
    if (!previous) return fresh;
    const { ending, pull, base, delivered } = previous;
    const proposal = pull && (await github.api.pulls.get({ ...github.repo, pull_number: pull.number })).data;
    if (proposal?.state === 'closed' && !proposal.merged) {
      return stored(previous, skipped(`Its pull request, #${proposal.number}, was closed without being merged.`));
    }
    const sameBase = previous.checkedOut === checkout.head;
    previous.checkedOut = checkout.head;
    if (!isDone(ending?.outcome)) {
      const stuck = isStuck(job, previous) && sameBase && !delivered;
      return stuck ? stored(previous) : again(previous);
    }
    if (proposal?.state !== 'open' || !delivered || !base) return fresh;
    // Between the branch's tip and its base lies at most one commit a turn.
    const depth = previous.spent.turns + 2;
    if (sameBase || (await fetchBranch(job, fresh.branch as string, depth)) !== delivered.commit)
      return stored(previous);
    // The open proposal is proven again on the new base, which is far cheaper than doing its work again.
    const work = await job.remote.git.commit(delivered.tree, [base.commit], 'Saved work');
    return { ...fresh, contract: previous.contract, base, work, pull };
  };
  return runGoal(job, { key, sets: true, linkedRun, decide });
}
