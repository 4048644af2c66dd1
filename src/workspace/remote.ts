import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Git, GitError, type GitOptions } from './git.ts';

export interface RefUpdate {
  ref: string;
  /** Undefined deletes the ref. */
  commit: string | undefined;
  /** The update happens only if the ref is here now; empty means that it must not exist. Undefined forces it. */
  expect?: string;
}

/** The ref was not where the update expected it. */
export class RefMoved extends Error {}

const ATTEMPTS = 4;
const TIMEOUT_MS = 10 * 60_000;
const PASSING = /unable to access|RPC failed|hung up|early EOF|timed out|Connection reset|Internal Server Error/i;
const POINTER = '^oid sha256:([0-9a-f]{64})$';
const LASTING = /returned error: 4\d\d|HTTP 4\d\d/;

/** The repository on the server, reached from the harness's own git directory. */
export class Remote {
  readonly #uploaded = new Set<string>();
  #fetching: Promise<unknown> = Promise.resolve();

  constructor(
    readonly git: Git,
    private readonly url: string,
    private readonly token: () => Promise<string>,
  ) {}

  get shallow(): boolean {
    return existsSync(join(this.git.dir, 'shallow'));
  }

  /** The commits of the refs that match, by ref. */
  async tips(...patterns: string[]): Promise<Map<string, string>> {
    const lines = (await this.#run(['ls-remote', '--refs', 'origin', ...patterns])).split('\n').filter(Boolean);
    return new Map(lines.map((line) => line.split('\t').reverse() as [string, string]));
  }

  async tip(ref: string): Promise<string | undefined> {
    return (await this.tips(ref)).get(ref);
  }

  /** Fetches a ref, and returns its commit. `depth` counts only in a shallow clone. */
  async fetch(ref: string, depth?: number | 'all', signal?: AbortSignal): Promise<string | undefined> {
    const local = `refs/fetched/${ref.slice('refs/'.length)}`;
    const limit = depth && this.shallow ? [depth === 'all' ? '--unshallow' : `--depth=${depth}`] : [];
    try {
      await this.#fetch([...limit, 'origin', `+${ref}:${local}`], signal);
    } catch (error) {
      if (error instanceof GitError && /couldn't find remote ref/i.test(error.stderr)) return undefined;
      throw error;
    }
    return this.git.run(['rev-parse', '--verify', local]);
  }

  /** Fetches every ref that matches a pattern with one `*`, and returns their commits by what `*` stood for. */
  async fetchAll(pattern: string): Promise<Map<string, string>> {
    const [before = '', after = ''] = `refs/fetched/${pattern.slice('refs/'.length)}`.split('*');
    await this.#fetch(['--prune', 'origin', `+${pattern}:${before}*${after}`]);
    const lines = (
      await this.git.run(['for-each-ref', '--format=%(refname) %(objectname)', `${before}*${after}`])
    ).split('\n');
    const refs = lines.filter(Boolean).map((line) => line.split(' ') as [string, string]);
    return new Map(refs.map(([ref, commit]) => [ref.slice(before.length, ref.length - after.length), commit]));
  }

  /** All of the updates happen, or none. */
  async push(updates: RefUpdate[]): Promise<void> {
    const leases = updates.flatMap(({ ref, expect }) =>
      expect === undefined ? [] : `--force-with-lease=${ref}:${expect}`,
    );
    const specs = updates.map(({ ref, commit, expect }) => `${expect === undefined ? '+' : ''}${commit ?? ''}:${ref}`);
    try {
      await this.#run(['push', '--porcelain', '--no-verify', '--no-signed', '--atomic', ...leases, 'origin', ...specs]);
    } catch (error) {
      const said = error instanceof GitError ? error.stdout + error.stderr : '';
      if (/stale info|cannot lock ref .*(but expected|already exists)|incorrect old value/.test(said))
        throw new RefMoved(said);
      throw error;
    }
  }

  /** Uploads the content that this machine holds for the LFS pointers that `to` adds or changes. */
  async pushLargeFiles(from: string, to: string): Promise<void> {
    if ((await readdir(join(this.git.dir, 'lfs/objects')).catch(() => [])).length === 0) return;
    const fresh = (await this.#pointers(from, to))
      .map(({ oid }) => oid)
      .filter((oid) => !this.#uploaded.has(oid) && this.#holds(oid));
    if (fresh.length > 0) await this.#run(['lfs', 'push', '--object-id', 'origin', ...new Set(fresh)]);
    for (const oid of fresh) this.#uploaded.add(oid);
  }

  /** Downloads the content behind the LFS pointers that the commit `to` adds or changes. */
  async fetchLargeFiles(from: string, to: string, signal?: AbortSignal): Promise<void> {
    const wanted = (await this.#pointers(from, to)).filter(({ oid }) => !this.#holds(oid));
    if (wanted.length === 0) return;
    // The option is a list of patterns, which has no way to quote a comma.
    const patterns = wanted.map(({ path }) => `/${path.replace(/[^\w./-]+/g, '*')}`);
    await this.#run(['lfs', 'fetch', `--include=${patterns.join(',')}`, 'origin', to], signal);
  }

  async #pointers(from: string, to: string): Promise<{ path: string; oid: string }[]> {
    const paths = await this.git.pathsMatching(from, to, POINTER);
    const blobs = await this.git.blobs(paths.map((path) => `${to}:${path}`));
    return paths.flatMap((path, index) => {
      const text = blobs[index]?.toString() ?? '';
      const oid = text.startsWith('version https://git-lfs') && new RegExp(POINTER, 'm').exec(text)?.[1];
      return oid ? [{ path, oid }] : [];
    });
  }

  #holds(oid: string): boolean {
    return existsSync(join(this.git.dir, 'lfs/objects', oid.slice(0, 2), oid.slice(2, 4), oid));
  }

  /** One at a time, since a shallow clone has a single lock for its boundary. */
  #fetch(args: string[], signal?: AbortSignal): Promise<string> {
    const quiet = ['--quiet', '--no-tags', '--no-recurse-submodules', '--no-write-fetch-head'];
    const fetched = this.#fetching.then(() => this.#run(['fetch', ...quiet, ...args], signal));
    this.#fetching = fetched.catch(() => {});
    return fetched;
  }

  async #run(args: string[], signal?: AbortSignal): Promise<string> {
    for (let attempt = 1; ; attempt++) {
      const header = `http.${new URL(this.url).origin}/.extraheader`;
      const config: GitOptions['config'] = [
        ['remote.origin.url', this.url],
        ['credential.helper', ''],
        // An empty value first drops any header that the machine's own settings add.
        [header, ''],
        [header, `Authorization: Basic ${Buffer.from(`x-access-token:${await this.token()}`).toString('base64')}`],
      ];
      try {
        const ends = AbortSignal.any([AbortSignal.timeout(TIMEOUT_MS), ...(signal ? [signal] : [])]);
        return await this.git.run(args, { config, cwd: this.git.dir, signal: ends });
      } catch (error) {
        const passing = error instanceof GitError && PASSING.test(error.stderr) && !LASTING.test(error.stderr);
        if (!passing || attempt === ATTEMPTS) throw error;
        await sleep(500 * attempt ** 2);
      }
    }
  }
}
