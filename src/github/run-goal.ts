import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { type Attempted, attempt } from '../assemble.ts';
import { Budget } from '../goal/budget.ts';
import { messageOf } from '../goal/errors.ts';
import type { Emit } from '../goal/events.ts';
import { endingOf } from '../goal/loop.ts';
import type { GoalState } from '../goal/state.ts';
import { type Ending, Stop } from '../goal/verdict.ts';
import { bury, buryIfDead, conclude, type Held, leaveNote } from './conclude.ts';
import { type GoalRun, gather } from './gather.ts';
import type { Job } from './job.ts';
import { explained } from './refusals.ts';
import { type Result, skipped } from './runner.ts';
import { StatusComment } from './status.ts';
import { GoalStore, HEARTBEAT_MS } from './store.ts';
import type { Thread } from './thread.ts';
import { Watch } from './watch.ts';

/** A request to run a goal, from someone who may make it. */
export interface Order {
  /** The thread's number, or a standing goal's name. */
  key: string;
  thread?: Thread;
  linkedRun?: number;
  /** It sets a goal, so damaged state does not stand in its way. */
  sets?: boolean;
  /** It ends a running goal with another id, which the running one learns from the thread. */
  replaces?: boolean;
  /** The state to run, given the saved one and its commit; or the result, if there is nothing to run. */
  decide(previous: GoalState | undefined, commit: string): Promise<GoalState | Result>;
}

export const BUSY = 'Another run is working on this goal.';
const REPLACED: Ending = { outcome: 'cleared', reason: 'Replaced with a new goal.' };
const CLAIM_ATTEMPTS = 8;

export async function runGoal(job: Job, order: Order): Promise<Result> {
  // A bad input must fail before there is a claim to leave behind.
  job.settings();
  const store = new GoalStore(job, order.key);
  const claimed = await claim(job, store, order);
  return 'outcome' in claimed ? claimed : runClaimed(job, store, order, claimed);
}

async function claim(job: Job, store: GoalStore, order: Order): Promise<GoalState | Result> {
  const { thread } = order;
  let waitedFor: string | undefined;
  for (let tries = 0; tries < CLAIM_ATTEMPTS; tries++) {
    const previous = await store.load({ replacing: order.sets });
    const running = (await buryIfDead(job, previous, thread?.number)) && previous;
    const next = await order.decide(structuredClone(previous), store.commit);
    if ('outcome' in next) return next;
    if (running) {
      const replaces = order.replaces && next.id !== running.id;
      if (!replaces && !(await isEnding(job, running, thread))) return { ...skipped(BUSY), state: running };
      if (waitedFor !== running.holder?.claim) {
        waitedFor = running.holder?.claim;
        await store.awaitRelease(running);
        continue;
      }
      await bury(job, running, thread?.number, replaces ? REPLACED : undefined);
    }
    if (await store.claim(next)) return next;
  }
  return skipped(BUSY);
}

/** A command that follows a stop or a closing comment closely may find the goal still claimed. */
async function isEnding(job: Job, state: GoalState, thread: Thread | undefined): Promise<boolean> {
  if (state.ending || !thread) return Boolean(state.ending);
  const causes = await new Watch(job, state, thread).causes();
  return causes.length > 0 && causes.every(({ replaces }) => !replaces);
}

async function runClaimed(job: Job, store: GoalStore, order: Order, state: GoalState): Promise<Result> {
  const { key, thread, linkedRun } = order;
  const budget = new Budget(state, job.settings().ceilings);
  const keys = { status: randomUUID(), closing: randomUUID() };
  const status = thread && new StatusComment(job, thread.number, () => budget.update(), { key: keys.status });
  const watch = thread && new Watch(job, state, thread);
  const held: Held = { store, keys, thread: thread?.number, status };
  const lost = new AbortController();
  const signal = AbortSignal.any([job.signal, lost.signal, ...(watch ? [watch.signal] : [])]);
  const notes = new Set<string>();
  let ended = false;

  const remember = (): void => {
    if (!ended) leaveNote(job, held, { state: budget.update(), notes: [...notes] });
  };
  const emit: Emit = (event) => {
    job.runner.emit(event);
    if (event.type === 'note') notes.add(event.text);
    if (event.type === 'call') remember();
    if (event.type === 'phase' && event.phase === 'waiting for CI') status?.update(event.phase);
    if (event.type === 'turn') status?.update(`working on turn ${event.turn}`);
    if (event.type === 'contract' || event.type === 'verdict') status?.update();
  };
  const persist = async (): Promise<void> => {
    if (ended) return;
    remember();
    await store.save(state).catch((error: unknown) => {
      if (error instanceof Stop) lost.abort(error);
      else emit({ type: 'info', text: `Saving failed, and is tried again soon: ${messageOf(error)}` });
    });
    lost.signal.throwIfAborted();
  };
  const confirm = async (): Promise<void> => {
    await watch?.confirm();
    signal.throwIfAborted();
  };
  const beat = (): void => void persist().catch(() => {});

  remember();
  // Saved as soon as it exists, so that a later run can still close the comment if this one dies.
  void status?.write().then(beat);
  void watch?.run();
  const heartbeat = setInterval(() => {
    beat();
    status?.refresh();
  }, HEARTBEAT_MS);
  const run = { job, key, state, budget, thread, linkedRun, emit, signal, notes, persist, confirm };
  const { ending, cleanUp } = await pursue(run).catch((error: unknown): Partial<Attempted> & { ending: Ending } => ({
    ending: endingOf(error, signal),
  }));
  ended = true;
  clearInterval(heartbeat);
  watch?.close();
  budget.update();
  const replaced = watch?.replaced && ending.outcome === 'cleared';
  const [result] = await Promise.all([
    conclude(job, held, { state, ending, notes: [...notes], verdict: state.judged?.verdict, replaced }),
    cleanUp?.().catch((error: unknown) => emit({ type: 'info', text: `Cleaning up failed: ${messageOf(error)}` })),
  ]);
  return result;
}

async function pursue(run: GoalRun): Promise<Attempted> {
  const { job, signal } = run;
  const site = { ...(await job.checkout()), scratch: await mkdtemp(join(job.scratch, 'goal-')) };
  signal.throwIfAborted();
  const stopped = once(signal, 'abort');
  return attempt({
    ...run,
    site,
    settings: job.settings(),
    provider: job.provider,
    redactor: job.runner.redactor,
    explain: explained,
    // Reading can wait on a slow server or a rate limit, and a stop does not wait with it.
    gather: (logs) => Promise.race([gather(run, logs), stopped.then(() => Promise.reject(signal.reason))]),
  });
}
