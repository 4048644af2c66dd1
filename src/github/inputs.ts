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
import type { RawThread } from './trigger.ts';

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

interface Occasion {
  /** A writer started this very run. */
  asked: boolean;
  /** The thread that a writer acted on to fire the event, as it was then. */
  thread?: RawThread;
  linkedRun?: number;
}

/** Runs what the `goal` and `issue` inputs name. */
export async function runInputs(job: Job, occasion: Occasion): Promise<Result> {
  const { asked } = occasion;
  const { goal, issue, label } = job.settings();
  if (issue === undefined) return runStanding(job, occasion);
  const thread = await getThread(job.github, issue).catch((error: unknown) => {
    throw statusOf(error) === 404 ? new Fault(`\`issue\` is ${issue}, and this repository has no such issue.`) : error;
  });
  if (!thread.open) return skipped(`#${issue} is closed.`);
  if (goal) return runInThread(job, thread, occasion);
  if (thread.isPull) throw new Fault(`#${issue} is a pull request. Say with \`goal\` what must be true of it.`);
  if (hasLabel(thread, label)) return runLabelled(job, thread, asked || job.github.run.attempt > 1);
  if (!asked) return skipped(`#${issue} does not have the label \`${label}\`.`);
  const set = { id: `run-${job.github.run.id}`, setAt: new Date().toISOString(), request: issueRequest(thread) };
  return runGoal(job, setOrder(job, thread, set, { replaces: false }));
}

/** `goal` with `issue`. Only a person's asking buys a new budget for a goal that is not met. */
async function runInThread(job: Job, current: Thread, { asked, thread: seen, linkedRun }: Occasion): Promise<Result> {
  const { number, isPull } = current;
  const request = requestOf(job.settings().goal);
  const id = asked ? `run-${job.github.run.id}` : `condition-${hashOf(request.text)}`;
  const goal = { id, setAt: new Date().toISOString(), request };
  const shown = seen?.number === number ? { title: seen.title, body: seen.body ?? '' } : undefined;
  const thread = { ...current, ...shown };
  const unattended = !asked && !shown;
  const order = setOrder(job, thread, goal, { replaces: false });
  const head = isPull ? await job.remote.tip(`refs/pull/${number}/head`) : (await job.checkout()).checkout.head;

  const choose: Order['decide'] = async (previous, commit) => {
    if (asked) return order.decide(previous, commit);
    const outcome = previous?.ending?.outcome;
    if (previous?.request.text === request.text) {
      if (!isDone(outcome))
        return outcome === 'cleared' || isStuck(job, previous) ? resultOf(previous) : again(previous);
      if (await stillHolds(job, previous, head)) return resultOf(previous);
    } else if (previous && unattended && !previous.unattended && !isDone(outcome) && outcome !== 'cleared')
      return skipped(`#${number} holds a goal that a person set. \`/goal stop\` makes way for this one.`);
    if (unattended && !(await isApproved(job, thread)))
      return skipped(`Nobody with write access has approved the text of #${number}. Start this workflow by hand.`);
    const next = previous?.id === id ? startState(job, goal, thread, previous) : await order.decide(previous, commit);
    return 'outcome' in next ? next : { ...next, unattended };
  };
  const decide: Order['decide'] = async (previous, commit) => {
    const next = await choose(previous, commit);
    return 'outcome' in next ? next : { ...next, checkedOut: head };
  };
  return runGoal(job, { ...order, decide, linkedRun });
}

/** "Met" was said of one commit, or of a pull request that is open or was turned down. */
async function stillHolds({ github }: Job, state: GoalState, head: string | undefined): Promise<boolean> {
  const { checkedOut, delivered, pull } = state;
  if (head === checkedOut || head === delivered?.commit) return true;
  return Boolean(pull && !(await github.api.pulls.get({ ...github.repo, pull_number: pull.number })).data.merged);
}

/** A writer wrote the thread, or labelled it as it stands. */
async function isApproved(job: Job, thread: Thread): Promise<boolean> {
  if (await job.access.trusts(thread.author)) return true;
  if (thread.isPull || !hasLabel(thread, job.settings().label)) return false;
  return (await examine(job, thread, { commit: '' })).order !== undefined;
}

async function runLabelled(job: Job, thread: Thread, insists: boolean): Promise<Result> {
  const store = new GoalStore(job, String(thread.number));
  const state = await store.load({ replacing: true });
  const { order, why } = await examine(job, thread, { state, commit: store.commit });
  return order && (insists || !why) ? runGoal(job, order) : skipped(why as string);
}

/** A goal with no thread. It is known by its condition and its base branch, and keeps one branch and one pull request. */
async function runStanding(job: Job, { asked, linkedRun }: Occasion): Promise<Result> {
  const { github, settings } = job;
  const request = requestOf(settings().goal);
  const { branch, checkout } = await job.checkout();
  const on = branch ?? job.env.GITHUB_HEAD_REF ?? '';
  // With a personal token, its own pushes and pull requests fire events in a writer's name.
  if (!asked && on.startsWith('goalpost/')) return skipped("The event is about one of Goalpost's own branches.");
  const key = `standing-${hashOf(`${on} ${request.text}`)}`;
  const setAt = new Date().toISOString();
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
    fresh.unattended = !asked;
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
