import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { redactAll } from '../assemble.ts';
import { type GoalState, parseState, UnreadableState } from '../goal/state.ts';
import { Stop } from '../goal/verdict.ts';
import { type Git, GitError } from '../workspace/git.ts';
import { RefMoved } from '../workspace/remote.ts';
import { briefly, statusOf } from './client.ts';
import type { Job } from './job.ts';

const FILE = 'state.json';
/** A running goal saves this often, whatever it is waiting for. It costs a push, and no API request. */
export const HEARTBEAT_MS = 60_000;
const SILENT_MS = 5 * HEARTBEAT_MS;
const YIELD_MS = 45_000;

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

/** Whether the job that claimed a goal is still going. Its run can outlive it, or be closed to the token. */
export async function isRunning({ github }: Job, { holder }: GoalState): Promise<boolean> {
  if (!holder || (holder.run === github.run.id && holder.attempt < github.run.attempt)) return false;
  if (Date.now() > Date.parse(holder.at) + SILENT_MS) return false;
  try {
    const { data } = await github.api.actions.getWorkflowRun({ ...github.repo, run_id: holder.run, ...briefly() });
    return data.status !== 'completed' && (data.run_attempt ?? holder.attempt) === holder.attempt;
  } catch (error) {
    return statusOf(error) !== 404;
  }
}

/** One thread's state and work under `refs/goalpost/`. Every write is under a lease, which is also the claim. */
export class GoalStore {
  /** The state's commit on the server, as last seen. */
  commit = '';
  /** Work whose push failed, and why. */
  refused?: { work: string; error: GitError };
  #onServer?: Pick<GoalState, 'id' | 'work'>;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly job: Job,
    readonly key: string,
  ) {}

  /** A new goal may replace damaged state, but never the state of a newer release. */
  async load({ replacing = false } = {}): Promise<GoalState | undefined> {
    const { commit = '', state } = (await this.#fetch()) ?? {};
    this.commit = commit;
    if (state instanceof UnreadableState) {
      if (replacing && !state.newer) return undefined;
      throw state;
    }
    this.#onServer = state && { id: state.id, work: state.work };
    return state;
  }

  /** The goal's work that the server has. */
  storedWork({ id }: GoalState): string | undefined {
    return this.#onServer?.id === id ? this.#onServer.work : undefined;
  }

  /** Gives the holder time to notice that its goal has ended, and to save. After that, its lease may be taken. */
  async awaitRelease({ holder }: GoalState): Promise<void> {
    for (const deadline = Date.now() + YIELD_MS; Date.now() < deadline; ) {
      await sleep(1000, undefined, { signal: this.job.signal });
      const state = await this.load({ replacing: true });
      if (!state || state.holder?.claim !== holder?.claim || !(await isRunning(this.job, state))) return;
    }
  }

  /** False if another run wrote first. */
  claim(state: GoalState): Promise<boolean> {
    const { id: run, attempt } = this.job.github.run;
    state.holder = { run, attempt, claim: randomUUID(), at: '' };
    state.lastRun = run;
    return this.write(state);
  }

  /** Writes the state alone. False if another run wrote first. */
  write(state: GoalState): Promise<boolean> {
    return this.#push(state, this.storedWork(state));
  }

  /** Saves the state and its work together. Throws `Stop` if another run has taken the thread. */
  save(state: GoalState, claim = state.holder?.claim): Promise<void> {
    const saved = this.#queue.then(() => this.#save(state, claim));
    this.#queue = saved.catch(() => {});
    return saved;
  }

  async #fetch(): Promise<Saved | undefined> {
    const { remote } = this.job;
    const commit = await remote.fetch(refsOf(this.key).state);
    return commit ? savedOf(commit, (await readJson(remote.git, [commit]))[0] as string) : undefined;
  }

  /** The state never names work that the server lacks. */
  async #push(state: GoalState, work: string | undefined): Promise<boolean> {
    const { remote, runner } = this.job;
    const refs = refsOf(this.key, state.id);
    const moves = work === this.storedWork(state) ? [] : [{ ref: refs.work, commit: work }];
    if (work && moves.length > 0) await remote.pushLargeFiles(`${work}^`, work);
    if (state.holder) state.holder.at = new Date().toISOString();
    const commit = await jsonCommit(remote.git, redactAll(runner.redactor, { ...state, work }));
    try {
      await remote.push([{ ref: refs.state, commit, expect: this.commit }, ...moves]);
    } catch (error) {
      if (error instanceof RefMoved) return false;
      throw error;
    }
    [this.commit, this.#onServer] = [commit, { id: state.id, work }];
    return true;
  }

  async #pushOrShelve(state: GoalState): Promise<boolean> {
    const { work } = state;
    // What GitHub has rejected it would reject again. A push that merely failed is worth another try.
    if (work && work === this.refused?.work && /remote rejected/.test(this.refused.error.stdout))
      return this.write(state);
    this.refused = undefined;
    try {
      return await this.#push(state, work);
    } catch (error) {
      if (!work || work === this.storedWork(state) || !(error instanceof GitError)) throw error;
      this.refused = { work, error };
      return this.write(state);
    }
  }

  async #save(state: GoalState, claim: string | undefined): Promise<void> {
    if (await this.#pushOrShelve(state)) return;
    const { commit = '', state: read } = (await this.#fetch()) ?? {};
    const current = read instanceof UnreadableState ? undefined : read;
    // A push whose answer was lost also moves the ref, so only another claim means that the thread is gone.
    if (current && current.holder?.claim === claim) {
      [this.commit, this.#onServer] = [commit, { id: current.id, work: current.work }];
      return this.#save(state, claim);
    }
    // Whoever has taken over the same goal relies on the ref of its work.
    const { id, work } = state;
    if (work && work !== this.storedWork(state) && current?.id !== id) {
      await this.job.remote.push([{ ref: refsOf(this.key, id).work, commit: work }]).then(
        () => (this.#onServer = { id, work }),
        () => {},
      );
    }
    throw new Stop({ outcome: 'cleared', reason: 'Another run has taken over this thread.' });
  }
}
