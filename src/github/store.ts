import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { redactAll } from '../assemble.ts';
import { type GoalState, parseState, UnreadableState } from '../goal/state.ts';
import { Stop } from '../goal/verdict.ts';
import { type Git, GitError } from '../workspace/git.ts';
import { RefMoved, type RefUpdate } from '../workspace/remote.ts';
import { statusOf } from './client.ts';
import type { Job } from './job.ts';

const FILE = 'state.json';
/** Past its own time limit, a run that cannot be looked up is taken to have died. */
const OVERTIME_MS = 10 * 60_000;
const YIELD_MS = 60_000;

export interface Saved {
  commit: string;
  state: GoalState | UnreadableState;
}

export function refsOf(key: string, goal = ''): { state: string; work: string } {
  return { state: `refs/goalpost/${key}/state`, work: `refs/goalpost/${key}/work/${goal}` };
}

/** A commit with no parent that holds one JSON file. */
export async function jsonCommit(git: Git, value: unknown): Promise<string> {
  const blob = await git.writeBlob(`${JSON.stringify(value, undefined, 2)}\n`);
  return git.commit(await git.run(['mktree'], { input: `100644 blob ${blob}\t${FILE}\n` }), [], 'Goalpost state');
}

export async function readJson(git: Git, commits: string[]): Promise<string[]> {
  return (await git.blobs(commits.map((commit) => `${commit}:${FILE}`))).map((blob) => blob?.toString() ?? '');
}

function savedOf(commit: string, text: string): Saved {
  try {
    return { commit, state: parseState(text) };
  } catch (error) {
    return { commit, state: error as UnreadableState };
  }
}

/** Every goal's state, by key, with one fetch and no API request. */
export async function loadAll({ remote }: Job): Promise<Map<string, Saved>> {
  const commits = [...(await remote.fetchAll(refsOf('*').state))];
  const texts = await readJson(
    remote.git,
    commits.map(([, commit]) => commit),
  );
  return new Map(commits.map(([key, commit], index) => [key, savedOf(commit, texts[index] as string)]));
}

/** Whether the run that claimed a goal is still going. */
export async function isRunning({ github }: Job, { holder, limits, spent }: GoalState): Promise<boolean> {
  if (!holder || (holder.run === github.run.id && holder.attempt < github.run.attempt)) return false;
  try {
    const { data } = await github.api.actions.getWorkflowRun({ ...github.repo, run_id: holder.run });
    return data.status !== 'completed' && (data.run_attempt ?? holder.attempt) === holder.attempt;
  } catch (error) {
    return (
      statusOf(error) !== 404 && Date.now() < Date.parse(holder.at) + limits.minutes * 60_000 - spent.ms + OVERTIME_MS
    );
  }
}

/** One thread's state and work under `refs/goalpost/`. Every write is under a lease, which is also the claim. */
export class GoalStore {
  /** The state's commit on the server, as last seen. */
  commit = '';
  /** Work that GitHub would not take, and why. */
  refused?: { work: string; error: GitError };
  #pushedWork: string | undefined;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly job: Job,
    readonly key: string,
  ) {}

  async read(): Promise<Saved['state'] | undefined> {
    const { remote } = this.job;
    this.commit = (await remote.fetch(refsOf(this.key).state)) ?? '';
    const state = this.commit
      ? savedOf(this.commit, (await readJson(remote.git, [this.commit]))[0] as string).state
      : undefined;
    this.#pushedWork = state instanceof UnreadableState ? undefined : state?.work;
    return state;
  }

  /** A new goal may replace damaged state, but never the state of a newer release. */
  async load({ replacing = false } = {}): Promise<GoalState | undefined> {
    const state = await this.read();
    if (!(state instanceof UnreadableState)) return state;
    if (replacing && !state.newer) return undefined;
    throw state;
  }

  /** Waits for a running goal to notice that it was replaced. After that, its lease is simply taken. */
  async awaitRelease(): Promise<void> {
    const deadline = Date.now() + YIELD_MS;
    for (let held = true; held && Date.now() < deadline; held = Boolean((await this.load())?.holder)) {
      await sleep(1000, undefined, { signal: this.job.signal });
    }
  }

  /** False if another run wrote first. */
  claim(state: GoalState): Promise<boolean> {
    const { id: run, attempt } = this.job.github.run;
    state.holder = { run, attempt, claim: randomUUID(), at: '' };
    return this.write(state);
  }

  /** Writes the state alone. False if another run wrote first. */
  async write(state: GoalState, work: RefUpdate[] = []): Promise<boolean> {
    const { remote, runner } = this.job;
    if (state.holder) state.holder.at = new Date().toISOString();
    // The state must never name work that the server lacks.
    const named = work.length > 0 ? work[0]?.commit : this.refused ? this.#pushedWork : state.work;
    const commit = await jsonCommit(remote.git, redactAll(runner.redactor, { ...state, work: named }));
    try {
      await remote.push([{ ref: refsOf(this.key).state, commit, expect: this.commit }, ...work]);
    } catch (error) {
      if (error instanceof RefMoved) return false;
      throw error;
    }
    [this.commit, this.#pushedWork] = [commit, named];
    return true;
  }

  /** Saves the state and its work together. Throws `Stop` if another run has taken the thread. */
  save(state: GoalState, claim = state.holder?.claim): Promise<void> {
    const saved = this.#queue.then(() => this.#save(state, claim));
    this.#queue = saved.catch(() => {});
    return saved;
  }

  async #save(state: GoalState, claim: string | undefined): Promise<void> {
    const { remote } = this.job;
    const { work } = state;
    if (this.refused?.work !== work) this.refused = undefined;
    const updates =
      work === this.#pushedWork || this.refused ? [] : [{ ref: refsOf(this.key, state.id).work, commit: work }];
    try {
      if (updates.length > 0) await remote.pushLargeFiles();
      if (await this.write(state, updates)) return;
    } catch (error) {
      if (!work || updates.length === 0 || !(error instanceof GitError)) throw error;
      this.refused = { work, error };
      return this.#save(state, claim);
    }
    // A push whose answer was lost also moves the ref, so only another claim means that the thread is gone.
    const [ours, current] = [this.commit, await this.read()];
    if (!(current instanceof UnreadableState) && current?.holder?.claim === claim) return this.#save(state, claim);
    this.commit = ours;
    if (work) await remote.push([{ ref: refsOf(this.key, state.id).work, commit: work }]);
    throw new Stop({ outcome: 'cleared', reason: 'Another run has taken over this goal.' });
  }
}
