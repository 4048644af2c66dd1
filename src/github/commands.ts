import { randomUUID } from 'node:crypto';
import { redactAll } from '../assemble.ts';
import { close, type GoalState, reopen } from '../goal/state.ts';
import { isDone } from '../goal/verdict.ts';
import { paragraphs } from '../report/blocks.ts';
import { closingComment, statusComment } from '../report/comments.ts';
import { clean } from '../text/clean.ts';
import { buryIfDead } from './conclude.ts';
import { hunkEnd } from './discussion.ts';
import type { Job } from './job.ts';
import { requestOf, resultOf, setOrder, takeEdits, tooLong } from './orders.ts';
import { BUSY, runGoal } from './run-goal.ts';
import type { Result } from './runner.ts';
import { placeOf, StatusComment } from './status.ts';
import { GoalStore } from './store.ts';
import { postComment, type Thread, threadOf } from './thread.ts';
import type { RawComment, Trigger } from './trigger.ts';
import { openUnproven } from './unproven.ts';
import { commentId } from './watch.ts';

const NO_GOAL = 'There is no goal in this thread. Set one with `/goal` and a condition.';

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
      return clear(job, thread, { id, comment });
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
      const result = await runGoal(job, {
        key: String(thread.number),
        thread,
        command: id,
        decide: (state) => resume(job, thread, state, order),
      });
      if (result.reason === BUSY)
        return answer({ ...result, outcome: 'status', reason: 'This goal is still running. `/goal stop` ends it.' });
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
  if (Date.parse(order.at) < Date.parse(state.setAt))
    return { outcome: 'skipped', reason: 'A newer goal has replaced this one.' };
  if (isDone(state.ending?.outcome)) {
    const reason = 'This goal is met, so there is nothing to resume. Set a new one with `/goal` and a condition.';
    return state.applied.includes(order.id) ? resultOf(state) : { outcome: 'status', reason, state };
  }
  await takeEdits(job, thread, state);
  reopen(state, order);
  state.approvedAt = order.at;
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

async function clear(job: Job, thread: Thread, { id, comment }: { id: string; comment: RawComment }): Promise<Result> {
  const store = new GoalStore(job, String(thread.number));
  const state = await store.load();
  const ending = { outcome: 'cleared' as const, reason: `Stopped by \`${comment.user?.login}\`.` };
  if (!state) return reply(job, thread.number, { outcome: 'status', reason: NO_GOAL });
  if (Date.parse(comment.created_at) < Date.parse(state.approvedAt))
    return { outcome: 'skipped', reason: 'The goal was set or resumed after this comment.' };
  // A running goal sees the comment itself, saves its work and answers.
  if (state.applied.includes(id) || (await buryIfDead(job, state))) return { ...ending, state };
  if (isDone(state.ending?.outcome))
    return reply(job, thread.number, {
      outcome: 'status',
      reason: 'This goal is met, so there is nothing to stop.',
      state,
    });
  close(state, ending);
  state.applied.push(id);
  if (!(await store.write(state))) return clear(job, thread, { id, comment });
  if (state.statusComment) await new StatusComment(job, thread.number, () => state).write();
  const summary = closingComment({ state, ending, notes: [] }, placeOf(job, store.key, state));
  return reply(job, thread.number, { ...ending, state, summary });
}
