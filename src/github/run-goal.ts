import { mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { attempt } from '../assemble.ts';
import { Budget } from '../goal/budget.ts';
import { messageOf } from '../goal/errors.ts';
import type { Emit } from '../goal/events.ts';
import { endingOf } from '../goal/loop.ts';
import type { GoalState } from '../goal/state.ts';
import { Stop } from '../goal/verdict.ts';
import { buryIfDead, conclude, type Held, leaveNote } from './conclude.ts';
import { type GoalRun, gather } from './gather.ts';
import type { Job } from './job.ts';
import { explained } from './refusals.ts';
import type { Result } from './runner.ts';
import { StatusComment } from './status.ts';
import { GoalStore } from './store.ts';
import type { Thread } from './thread.ts';
import { Watch } from './watch.ts';

/** A request to run a goal, from someone who may make it. */
export interface Order {
  /** The thread's number, or a standing goal's name. */
  key: string;
  thread?: Thread;
  /** The comment that gave the order. */
  command?: string;
  linkedRun?: number;
  /** It sets a goal, so damaged state does not stand in its way. */
  sets?: boolean;
  /** It ends a running goal with another id, which the running one learns from the thread. */
  replaces?: boolean;
  /** The state to run, given the saved one and its commit; or the result, if there is nothing to run. */
  decide(previous: GoalState | undefined, commit: string): Promise<GoalState | Result>;
}

export const BUSY = 'Another run is working on this goal.';
const CLAIM_ATTEMPTS = 5;

export async function runGoal(job: Job, order: Order): Promise<Result> {
  const store = new GoalStore(job, order.key);
  const claimed = await claim(job, store, order);
  return 'outcome' in claimed ? claimed : runClaimed(job, store, order, claimed);
}

export async function claim(job: Job, store: GoalStore, order: Order): Promise<GoalState | Result> {
  let waited = false;
  for (let tries = 0; tries < CLAIM_ATTEMPTS; tries++) {
    const previous = await store.load({ replacing: order.sets });
    const running = await buryIfDead(job, previous, order.thread?.number);
    const next = await order.decide(structuredClone(previous), store.commit);
    if ('outcome' in next) return next;
    if (running && (!order.replaces || next.id === previous?.id))
      return { outcome: 'skipped', reason: BUSY, state: previous };
    if (running && !waited) {
      waited = true;
      await store.awaitRelease();
    } else if (await store.claim(next)) return next;
  }
  return { outcome: 'skipped', reason: BUSY };
}

async function runClaimed(job: Job, store: GoalStore, order: Order, state: GoalState): Promise<Result> {
  const { thread, command, linkedRun } = order;
  const { runner } = job;
  const settings = job.settings();
  const budget = new Budget(state, settings.ceilings);
  const status = thread && new StatusComment(job, thread.number, () => budget.update());
  const watch = thread && new Watch(job, { state, thread, command });
  const held: Held = { store, thread: thread?.number, status };
  const signal = AbortSignal.any([job.signal, ...(watch ? [watch.signal] : [])]);
  const notes = new Set<string>();
  const emit: Emit = (event) => {
    runner.emit(event);
    if (event.type === 'note') notes.add(event.text);
    if (event.type === 'phase' && event.phase === 'waiting for CI') status?.update(event.phase);
    if (event.type === 'turn') status?.update(`working on turn ${event.turn}`);
    if (event.type === 'contract' || event.type === 'verdict' || event.type === 'call') status?.update();
  };
  const persist = async (): Promise<void> => {
    await leaveNote(job, held, { state: budget.update() });
    await store.save(state).catch((error: unknown) => {
      if (error instanceof Stop) throw error;
      emit({ type: 'info', text: `Saving failed, and is tried again after the next turn: ${messageOf(error)}` });
    });
  };
  const confirm = async (): Promise<void> => {
    await watch?.confirm();
    signal.throwIfAborted();
  };
  const run: GoalRun = { job, key: order.key, state, budget, thread, linkedRun, emit, signal, notes, persist, confirm };

  await leaveNote(job, held, { state });
  // Saved as soon as it exists, so that a later run can still close the comment if this one dies.
  status
    ?.write()
    .then(persist)
    .catch(() => {});
  void watch?.run();
  const { ending, cleanUp } = await job
    .checkout()
    .then(async (checkout) => {
      const site = { ...checkout, scratch: await mkdtemp(join(job.scratch, 'goal-')) };
      const { provider } = job;
      return attempt({
        settings,
        site,
        state,
        budget,
        emit,
        signal,
        persist,
        provider,
        redactor: runner.redactor,
        explain: explained,
        gather: (logs) => gather(run, logs),
      });
    })
    .catch((error: unknown) => ({ ending: endingOf(error, signal), cleanUp: undefined }));
  watch?.close();
  budget.update();
  const [result] = await Promise.all([
    conclude(job, held, { state, ending, notes: [...notes], verdict: state.judged?.verdict }),
    cleanUp?.().catch((error: unknown) => emit({ type: 'info', text: `Cleaning up failed: ${messageOf(error)}` })),
  ]);
  return result;
}
