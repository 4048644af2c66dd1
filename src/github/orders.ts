import { Fault } from '../goal/errors.ts';
import { conditionRequest, type GoalState, newState, reopen } from '../goal/state.ts';
import { isDone } from '../goal/verdict.ts';
import { clean } from '../text/clean.ts';
import { MAX_CONDITION } from '../text/clip.ts';
import { inspect, isOutdated, issueRequest, labelEvents, listEvents, type ThreadEvent } from './approval.ts';
import type { Job } from './job.ts';
import type { Order } from './run-goal.ts';
import { type Result, skipped } from './runner.ts';
import type { Thread } from './thread.ts';

export type NewGoal = Pick<GoalState, 'id' | 'setAt' | 'request' | 'anchor'>;

/** A label event further than this from its webhook's time is another one: the right one is not listed yet. */
const LISTING_LAG_MS = 60_000;

export function tooLong(length: number): string {
  return `The condition has ${length} characters, and the limit is ${MAX_CONDITION}. Shorten it, or put the details in a file and name that.`;
}

export function requestOf(condition: string): GoalState['request'] {
  const { length } = [...condition];
  if (length > MAX_CONDITION) throw new Fault(tooLong(length));
  const text = clean(condition).trim();
  if (!text) throw new Fault('The condition has no visible text. Say what must be true when the work is done.');
  return conditionRequest(text);
}

/** The stored result of a goal that is not run again. */
export function resultOf(state: GoalState): Result {
  return { outcome: state.ending?.outcome ?? 'status', reason: state.ending?.reason ?? state.reason, state };
}

/** A second run for the same goal goes on with its counters. One that is done stays done. */
export function again(state: GoalState): GoalState | Result {
  if (isDone(state.ending?.outcome)) return resultOf(state);
  state.ending = undefined;
  return state;
}

export function startState(
  job: Job,
  goal: NewGoal,
  thread: Thread | undefined,
  previous: GoalState | undefined,
): GoalState {
  const state = newState({ ...goal, limits: job.settings().ceilings }, previous);
  state.setByRun = job.github.run.id;
  if (thread && goal.request.kind === 'condition')
    state.thread = { title: clean(thread.title), body: clean(thread.body) };
  // The same request keeps its branch, and so its pull request, even under a new title.
  const same =
    previous?.request.kind === goal.request.kind &&
    (goal.request.kind === 'issue' || previous.request.text === goal.request.text);
  if (same) state.branch = previous.branch;
  return state;
}

function isNewer(a: Pick<GoalState, 'id' | 'setAt'>, b: Pick<GoalState, 'id' | 'setAt'>): boolean {
  const [[kindA, numberA], [kindB, numberB]] = [a.id.split('-'), b.id.split('-')];
  return (Date.parse(a.setAt) - Date.parse(b.setAt) || (kindA === kindB ? Number(numberA) - Number(numberB) : 0)) > 0;
}

/** Sets a goal in a thread, in place of any other. */
export function setOrder(job: Job, thread: Thread, goal: NewGoal, { replaces = true } = {}): Order {
  return {
    key: String(thread.number),
    thread,
    sets: true,
    replaces,
    async decide(previous) {
      const rerun = previous?.setByRun === job.github.run.id && job.github.run.attempt > 1;
      if (previous && (previous.id === goal.id || rerun)) return again(previous);
      if (previous && isNewer(previous, goal)) return skipped('A newer goal has replaced this one.');
      return startState(job, goal, thread, previous);
    },
  };
}

/** The text is the webhook's copy, which is what the labeller approved. */
export async function labelOrder(job: Job, thread: Thread, labeller: string): Promise<Order> {
  const events = (await listEvents(job.github, thread.number)).filter(({ actor }) => actor?.login === labeller);
  // The webhook does not name its event, and the label may have been applied again since.
  const distance = ({ created_at: at }: ThreadEvent): number => Math.abs(Date.parse(at) - Date.parse(thread.updatedAt));
  const [event] = labelEvents(events, 'labeled', job.settings().label).sort(
    (a, b) => distance(a) - distance(b) || b.id - a.id,
  );
  const listed = event && distance(event) <= LISTING_LAG_MS;
  const [id, setAt] = listed ? [`label-${event.id}`, event.created_at] : [`run-${job.github.run.id}`, thread.updatedAt];
  return setOrder(job, thread, { id, setAt, request: issueRequest(thread) });
}

/** Takes over edits to the issue's text, unless an outsider made them: those need the label again. */
export async function takeEdits(job: Job, thread: Thread, state: GoalState): Promise<void> {
  const { request } = state;
  if (request.kind !== 'issue' || !isOutdated(request, thread)) return;
  const events = await listEvents(job.github, thread.number);
  if ((await inspect(job, { number: thread.number, events, approvedAt: state.setAt })).editedByOutsider) return;
  state.request = { ...issueRequest(thread), amendments: request.amendments };
  reopen(state, {
    id: `edit-${Date.parse(thread.updatedAt)}`,
    amendment: 'A maintainer has edited the issue. Its text above is the new one.',
  });
}
