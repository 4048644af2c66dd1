import { setTimeout } from 'node:timers/promises';
import type { Hosted, HostedCheck } from '../../goal/evidence.ts';
import type { GitHub } from '../client.ts';
import { type EvidenceOptions, explain } from './failures.ts';
import { failuresIn, hostedOf, markOnBase } from './read.ts';
import { type Reader, withReader } from './reader.ts';
import { currentRuns, fileOf, type Result, stateOf, type WorkflowRun } from './results.ts';

export type HostedState = 'green' | 'red' | 'none' | 'held' | 'pending' | 'cancelled' | 'pushed';

export interface Clock {
  now(): number;
  sleep(ms: number, signal: AbortSignal): Promise<void>;
}

export interface WaitOptions extends EvidenceOptions {
  commit: string;
  branch: string;
  baseCommit: string;
  /** The workflow files that were dispatched. A run of each must appear. */
  dispatched: string[];
  /** The goal is about failures that the base has too. */
  chaseBase: boolean;
  /** In epoch milliseconds. */
  deadline: number;
  /** The branch's tip, or undefined if it cannot be told. */
  headOf: () => Promise<string | undefined>;
  signal: AbortSignal;
  clock?: Clock;
}

const SECOND = 1000;
/** How long CI has to start. Nothing is green sooner, because a slower workflow may have yet to register. */
const START = 30 * SECOND;
/** A dispatched run is sure to come, so it is given longer. */
const DISPATCH_START = 120 * SECOND;
/** How long everything must stay finished: one check's end often starts another, such as coverage. */
const SETTLE = 5 * SECOND;
/** After a failure the rest get this long, so that one turn can mend all that fails. */
const STRAGGLERS = 90 * SECOND;
/** While runs are going only their list is read, and their jobs this often, to see one that fails early. */
const JOBS_EVERY = 300 * SECOND;
/** An unchanged answer is free and is soon asked for again. Each one that counts lengthens the next pause. */
const PAUSE = { free: 5 * SECOND, first: SECOND, growth: 2, longest: 180 * SECOND };

const SYSTEM_CLOCK: Clock = { now: Date.now, sleep: (ms, signal) => setTimeout(ms, undefined, { signal }) };

/** Waits for CI's verdict on exactly `commit`. Aborting rejects with the signal's reason. */
export function waitForHosted(github: GitHub, options: WaitOptions): Promise<{ state: HostedState; hosted: Hosted }> {
  return withReader(github, options.signal, (reader) => wait(reader, options));
}

async function wait(reader: Reader, options: WaitOptions): Promise<{ state: HostedState; hosted: Hosted }> {
  const { state, results } = await poll(reader, options);
  const chased = results.filter(({ check }) => isChased(check, options));
  const forPeople = failuresIn(results).filter(({ check }) => check.needsPerson);
  if (state !== 'pushed') await explain([...chased, ...forPeople], reader, options);
  for (const note of notesOn(state, results, options)) reader.notes.add(note);
  return { state, hosted: hostedOf(results, reader, options) };
}

async function poll(reader: Reader, options: WaitOptions): Promise<{ state: HostedState; results: Result[] }> {
  const { commit, deadline, signal, clock = SYSTEM_CLOCK } = options;
  const started = clock.now();
  let results: Result[] = [];
  let readAt = started;
  let since = { state: 'pending' as HostedState, at: started };
  for (;;) {
    const [now, changes] = [clock.now(), reader.changes];
    reader.troubles.clear();
    const all = await reader.runs(commit);
    const runs = currentRuns(all, reader.github);
    const going = runs.some((run) => stateOf(run) === 'pending');
    const failed = runs.some((run) => stateOf(run) === 'failed');
    if (!going || failed || since.state === 'red' || now >= Math.min(deadline, readAt + JOBS_EVERY)) {
      results = await read(all, reader, options);
      readAt = now;
    }
    const tip = await options.headOf();
    if (tip && tip !== commit) return { state: 'pushed', results };

    const absent = absentOf(runs, options);
    const starting = now < started + (absent.length ? DISPATCH_START : START);
    const busy = going || reader.troubles.size > 0 || results.some(({ check }) => isAwaited(check));
    const found = judge(results, { busy, blind: absent.length > 0 || reader.refused.has('actions') }, options);
    if (found !== since.state) since = { state: found, at: now };
    const due = found === 'red' ? since.at + (busy ? STRAGGLERS : 0) : since.at + SETTLE;
    const final = found === 'red' ? now >= due : found !== 'pending' && !starting && now >= due;
    if (final || now >= deadline) {
      for (const file of absent) reader.notes.add(`No run of ${file} appeared. Look for it on the Actions tab.`);
      return { state: found !== 'red' && starting ? 'pending' : found, results };
    }
    const backoff = Math.min(PAUSE.longest, PAUSE.first * PAUSE.growth ** reader.changes);
    const pause = reader.troubles.size ? START : reader.changes > changes && busy ? backoff : PAUSE.free;
    const until = Math.min(deadline, found === 'red' ? due : Infinity);
    await clock.sleep(Math.max(0, Math.min(pause, until - clock.now())), signal);
  }
}

async function read(runs: WorkflowRun[], reader: Reader, options: WaitOptions): Promise<Result[]> {
  const files = options.dispatched.map(fileOf);
  // A dispatched run stands in for the run of the same workflow that is held on the pull request.
  const isReplaced = ({ check, run }: Result) =>
    check.state === 'held' && run && run.event !== 'workflow_dispatch' && files.includes(fileOf(run.path));
  const results = (await reader.results(options.commit, runs)).filter((result) => !isReplaced(result));
  await markOnBase(results, reader, { baseCommit: options.baseCommit });
  return results;
}

function absentOf(runs: WorkflowRun[], { dispatched }: WaitOptions): string[] {
  const appeared = runs.filter((run) => run.event === 'workflow_dispatch').map((run) => fileOf(run.path));
  return dispatched.map(fileOf).filter((file) => !appeared.includes(file));
}

function isChased(check: HostedCheck, { chaseBase }: WaitOptions): boolean {
  return check.state === 'failed' && !check.needsPerson && (chaseBase || !check.onBase);
}

/** A check that waits for a person, as an unsigned CLA does, would be pending for ever. */
function isAwaited(check: HostedCheck): boolean {
  return check.state === 'pending' && !check.needsPerson;
}

/** `blind`: a run that matters may be out of sight. */
function judge(
  results: Result[],
  { busy, blind }: { busy: boolean; blind: boolean },
  options: WaitOptions,
): HostedState {
  const checks = results.map(({ check }) => check);
  if (checks.some((check) => isChased(check, options))) return 'red';
  if (busy) return 'pending';
  if (checks.some((check) => check.state === 'held')) return 'held';
  if (checks.some((check) => check.state === 'cancelled')) return 'cancelled';
  // A title check or a CLA, passed or not, has run none of the code.
  return blind || checks.every((check) => check.needsPerson) ? 'none' : 'green';
}

function notesOn(state: HostedState, results: Result[], { branch, commit }: WaitOptions): string[] {
  const held = results.filter(({ check }) => check.state === 'held');
  const short = commit.slice(0, 7);
  const notes: string[] = [];
  if (held.some(({ run }) => run && run.status !== 'waiting')) {
    notes.push(
      'GitHub holds the runs of a pull request that `GITHUB_TOKEN` opened or pushed to, until someone with write ' +
        'access clicks "Approve workflows to run". To avoid that, give Goalpost a GitHub App (`app-client-id`, ' +
        '`app-private-key`) or a personal token (`github-token`), or name workflows to dispatch in `wait-for-ci`.',
    );
  }
  if (held.some(({ run }) => !run || run.status === 'waiting')) {
    notes.push("A job is waiting for its environment's reviewers. Approve it on the run's page.");
  }
  const byState: Partial<Record<HostedState, string>> = {
    none: `No CI result was found for ${short}. If there should be one, check that the workflows' triggers and conditions admit a draft pull request, and that it has no merge conflict.`,
    pending: `CI had not finished on ${short} when the time ran out.`,
    cancelled: `CI was cancelled on ${short}. Re-run it from the Actions tab.`,
    pushed: `Someone pushed to ${branch}, so the results for ${short} no longer count.`,
  };
  return [...notes, byState[state] ?? []].flat();
}
