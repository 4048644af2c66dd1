import { randomUUID } from 'node:crypto';
import { redactAll } from '../assemble.ts';
import { close, follows, type GoalState, reopen } from '../goal/state.ts';
import { isDone } from '../goal/verdict.ts';
import { paragraphs } from '../report/blocks.ts';
import { closingComment, statusComment } from '../report/comments.ts';
import { clean } from '../text/clean.ts';
import { bury, buryIfDead } from './conclude.ts';
import { hunkEnd } from './discussion.ts';
import type { Job } from './job.ts';
import { requestOf, resultOf, setOrder, takeEdits, tooLong } from './orders.ts';
import { BUSY, runGoal } from './run-goal.ts';
import { type Result, skipped } from './runner.ts';
import { placeOf } from './status.ts';
import { GoalStore, isRunning } from './store.ts';
import { commentId, postComment, type Thread, threadOf } from './thread.ts';
import type { RawComment, Trigger } from './trigger.ts';
import { openUnproven } from './unproven.ts';

const NO_GOAL = 'There is no goal in this thread. Set one with `/goal` and a condition.';
const NOT_STARTED =
  'A goal that was set before your comment, and whose job is still queued, ends as soon as it starts.';
const STILL_RUNNING =
  'This goal is still running, so nothing was changed. End it with `/goal stop`, and then give this command again.';

/** Answers in the thread with no turn run. */
export async function reply(job: Job, thread: number, result: Result): Promise<Result> {
  const text = result.summary ?? paragraphs(job.runner.redactor.redact(result.reason));
  await postComment(job.github, thread, { key: `reply ${randomUUID()}`, text });
  return result;
}

/** Carries out a `/goal` comment from someone who may give it. */
export async function obey(job: Job, trigger: Extract<Trigger, { kind: 'comment' }>): Promise<Result> {
  const { comment, command, inline } = trigger;
  const thread = threadOf(trigger.thread);
  const id = commentId(comment, inline);
  const answer = (result: Result): Promise<Result> => reply(job, thread.number, result);
  switch (command.kind) {
    case 'too-long':
      return answer({ outcome: 'status', reason: tooLong(command.length) });
    case 'status':
      return answer(await status(job, thread));
    case 'clear':
      return clear(job, thread, { id, at: comment.created_at, by: trigger.sender.login });
    case 'pr':
      return answer(await openUnproven(job, thread));
    case 'set': {
      const goal = { id, setAt: comment.created_at, request: requestOf(command.condition), anchor: anchorOf(comment) };
      return runGoal(job, setOrder(job, thread, goal));
    }
    default: {
      const order = {
        id,
        at: comment.created_at,
        amendment: clean(command.amendment),
        extend: command.kind === 'extend',
      };
      const decide = (state: GoalState | undefined) => resume(job, thread, state, order);
      const result = await runGoal(job, { key: String(thread.number), thread, decide });
      if (result.reason === BUSY) return answer({ ...result, outcome: 'status', reason: STILL_RUNNING });
      return result.outcome === 'status' ? answer(result) : result;
    }
  }
}

function anchorOf({ path, line, start_line: start, diff_hunk: hunk = '' }: RawComment): GoalState['anchor'] {
  if (!path) return undefined;
  const lines = [start, line].filter(Boolean).join('-');
  return { path, lines, hunk: hunkEnd(hunk, 12 + (start && line ? line - start : 0)) };
}

async function resume(
  job: Job,
  thread: Thread,
  state: GoalState | undefined,
  order: { id: string; at: string; amendment: string; extend: boolean },
): Promise<GoalState | Result> {
  if (!state) return { outcome: 'status', reason: NO_GOAL };
  if (Date.parse(order.at) < Date.parse(state.setAt)) return skipped('A newer goal has replaced this one.');
  if (isDone(state.ending?.outcome)) {
    const reason = 'This goal is met, so there is nothing to resume. Set a new one with `/goal` and a condition.';
    return state.applied.includes(order.id) ? resultOf(state) : { outcome: 'status', reason, state };
  }
  // A re-run's copy of the thread is old, and its command has been counted.
  if (!state.applied.includes(order.id) && follows(state, order)) {
    await takeEdits(job, thread, state);
    [state.approvedAt, state.heeded] = [order.at, []];
  }
  reopen(state, order);
  return state;
}

async function status(job: Job, thread: Thread): Promise<Result> {
  const store = new GoalStore(job, String(thread.number));
  const state = await store.load();
  if (!state) return { outcome: 'status', reason: NO_GOAL };
  const { holder } = state;
  const running = await buryIfDead(job, state, thread.number);
  if (holder && !running) await store.write(state);
  if (holder && running && !state.ending) state.spent.ms += Math.max(0, Date.now() - Date.parse(holder.at));
  const summary = statusComment(redactAll(job.runner.redactor, state), placeOf(job, store.key, state));
  return {
    outcome: 'status',
    reason: resultOf(state).reason || 'The goal is active, with no verdict yet.',
    state,
    summary,
  };
}

async function clear(job: Job, thread: Thread, order: { id: string; at: string; by: string }): Promise<Result> {
  const store = new GoalStore(job, String(thread.number));
  const ending = { outcome: 'cleared' as const, reason: `Stopped by \`${order.by}\`.` };
  let waitedFor: string | undefined;
  for (;;) {
    const state = await store.load();
    if (state && !follows(state, order)) return skipped('The goal was set or resumed after this comment.');
    // A running goal sees the comment itself, saves its work and answers. One that does not loses its claim.
    if (state?.holder && state.holder.claim !== waitedFor && (await isRunning(job, state))) {
      waitedFor = state.holder.claim;
      await store.awaitRelease(state);
      continue;
    }
    if (!state || isDone(state.ending?.outcome)) {
      await buryIfDead(job, state, thread.number);
      const reason = `${state ? 'This goal is met' : 'There is no goal in this thread'}, so there is nothing to stop. ${NOT_STARTED}`;
      return reply(job, thread.number, { outcome: 'status', reason, state });
    }
    if (!state.holder && state.heeded.includes(order.id) && state.ending?.outcome === 'cleared')
      return { ...ending, state };
    close(state, ending);
    state.holder = undefined;
    state.heeded.push(order.id);
    if (!(await store.write(state))) continue;
    await bury(job, state, thread.number);
    const summary = closingComment({ state, ending, notes: [] }, placeOf(job, store.key, state));
    return reply(job, thread.number, { ...ending, state, summary });
  }
}
