import { createHash } from 'node:crypto';
import { existsSync, readdirSync } from 'node:fs';
import { cp } from 'node:fs/promises';
import { hostname, uptime } from 'node:os';
import { basename, join } from 'node:path';
import * as z from 'zod';
import { Fault } from '../goal/errors.ts';
import { type GoalState, parseState, UnreadableState } from '../goal/state.ts';
import type { Git } from '../workspace/git.ts';
import { type Local, resolve } from './repository.ts';

/** What the command line keeps beside the state. */
const Extras = z
  .object({ options: z.record(z.string(), z.string()), next: z.array(z.string()) })
  .catch({ options: {}, next: [] });

export interface Saved extends z.infer<typeof Extras> {
  state: GoalState;
}

/** Whether the process that claimed a goal is alive. If this errs towards no, the lease on the state stops that process. */
export function isRunning({ holder }: GoalState): boolean {
  if (!holder || holder.claim !== hostname() || holder.run === process.pid) return false;
  if (Date.parse(holder.at) < Date.now() - uptime() * 1000) return false;
  try {
    return process.kill(holder.run, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

export function holder(): GoalState['holder'] {
  return { run: process.pid, attempt: 1, claim: hostname(), at: new Date().toISOString() };
}

/** One working tree's goal, under `refs/goalpost/` in the user's repository. Every write is under a lease. */
export class LocalStore {
  private readonly prefix: string;
  #commit: string | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  readonly #copied = new Set<string>();

  constructor(private readonly local: Local) {
    // Refs are shared by all worktrees, and each has a goal of its own.
    const name = createHash('sha256').update(basename(local.git.dir)).digest('hex').slice(0, 8);
    this.prefix = `refs/goalpost/${local.git.dir === local.commonDir ? 'local' : `local-${name}`}`;
  }

  /** The files as the latest run found them. */
  start(): Promise<string | undefined> {
    return resolve(this.local.git, `${this.prefix}/start`);
  }

  workRef({ id }: Pick<GoalState, 'id'>): string {
    return `${this.prefix}/work/${id}`;
  }

  /** The saved work of every goal that did not land. */
  async workRefs(): Promise<string[]> {
    const refs = await this.local.git.run(['for-each-ref', '--format=%(refname)', `${this.prefix}/work`]);
    return refs.split('\n').filter(Boolean);
  }

  /** A new goal may replace damaged state, but never the state of a newer release. */
  async load({ replacing = false } = {}): Promise<Saved | undefined> {
    const { git } = this.local;
    this.#commit = await resolve(git, `${this.prefix}/state`);
    if (!this.#commit) return undefined;
    const [state, extras] = await git.blobs([`${this.#commit}:state.json`, `${this.#commit}:cli.json`]);
    try {
      return { state: parseState(String(state)), ...Extras.parse(JSON.parse(String(extras ?? null))) };
    } catch (error) {
      if (replacing && !(error instanceof UnreadableState && error.newer)) return undefined;
      throw error;
    }
  }

  /** Writes the state, and copies its work and `start` from the harness's repository. `landed` drops the work. */
  save(saved: Saved, from: { harness: Git; start: string; landed?: boolean }): Promise<void> {
    const written = this.#queue.then(() => this.#write(saved, from));
    this.#queue = written.catch(() => {});
    return written;
  }

  async #write({ state, ...extras }: Saved, { harness, start, landed }: Parameters<LocalStore['save']>[1]) {
    const { git } = this.local;
    const [commit] = await Promise.all([this.#commitOf(state, extras), this.#copy(harness, [start, state.work])]);
    const updates = [
      this.#commit ? `update ${this.prefix}/state ${commit} ${this.#commit}` : `create ${this.prefix}/state ${commit}`,
      landed ? `delete ${this.prefix}/start` : `update ${this.prefix}/start ${start}`,
      ...(landed ? [`delete ${this.workRef(state)}`] : []),
      ...(state.work ? [`update ${this.workRef(state)} ${state.work}`] : []),
    ];
    try {
      await git.run(['update-ref', '--stdin'], { input: `${updates.join('\n')}\n` });
    } catch (cause) {
      if (!/but expected|already exists/.test((cause as Error).message)) throw cause;
      if (state.work) await git.run(['update-ref', this.workRef(state), state.work]);
      throw new Fault('Another run has taken this working tree. `goalpost status` shows its goal.', { cause });
    }
    this.#commit = commit;
  }

  async #commitOf(state: GoalState, extras: Omit<Saved, 'state'>): Promise<string> {
    const { git } = this.local;
    const entry = async (name: string, value: unknown) =>
      `100644 blob ${await git.writeBlob(`${JSON.stringify(value, undefined, 2)}\n`)}\t${name}\n`;
    const entries = await Promise.all([entry('state.json', state), entry('cli.json', extras)]);
    return git.commit(await git.run(['mktree'], { input: entries.join('') }), [], 'Goalpost state');
  }

  async #copy(harness: Git, commits: (string | undefined)[]): Promise<void> {
    const wanted = commits.filter((commit): commit is string => !!commit && !this.#copied.has(commit));
    if (wanted.length === 0) return;
    const flags = ['--quiet', '--no-tags', '--no-write-fetch-head', '--no-recurse-submodules', '--no-prune'];
    await this.local.git.run(['fetch', ...flags, harness.dir, ...wanted], {
      config: [
        ['protocol.version', '2'],
        ['protocol.file.allow', 'always'],
        ['fetch.writeCommitGraph', 'false'],
      ],
    });
    const large = join(harness.dir, 'lfs/objects');
    if (existsSync(large) && readdirSync(large).length > 0) {
      await cp(large, join(this.local.commonDir, 'lfs/objects'), { recursive: true, force: false });
    }
    for (const commit of wanted) this.#copied.add(commit);
  }
}
