import { mkdirSync, mkdtempSync } from 'node:fs';
import { cp, rm } from 'node:fs/promises';
import { devNull } from 'node:os';
import { join } from 'node:path';
import type { Checkout } from './checkout.ts';
import { joinPaths, type RawPath, splitPaths } from './folder.ts';
import type { Env, Git } from './git.ts';

export interface Repository {
  git: Git;
  checkout: Checkout;
  scratch: string;
}

/**
 * A work tree of the harness's own. Git never runs on a view, where a setting, a FIFO or a nested repository could
 * turn it against us: files pass through here on their way in and out.
 */
export class Staging {
  readonly files: string;
  readonly index: string;
  private readonly dir: string;

  private constructor(private readonly repository: Repository) {
    this.dir = mkdtempSync(join(repository.scratch, 'staging-'));
    this.files = join(this.dir, 'files');
    this.index = join(this.dir, 'index');
    mkdirSync(this.files);
  }

  static async use<T>(repository: Repository, index: string | undefined, use: (staging: Staging) => Promise<T>) {
    const staging = new Staging(repository);
    try {
      if (index) await cp(index, staging.index);
      return await use(staging);
    } finally {
      await rm(staging.dir, { recursive: true, force: true });
    }
  }

  /** Runs git without the machine's settings, so that no filter program starts. */
  run(args: string[], input?: Buffer | string, env?: Env): Promise<Buffer> {
    return this.repository.git.bytes(args, {
      input,
      cwd: this.files,
      config: [
        ...this.repository.checkout.settings,
        ['core.safecrlf', 'false'],
        ['core.ignoreCase', 'false'],
        ['core.excludesFile', devNull],
        ['core.attributesFile', devNull],
      ],
      env: {
        GIT_WORK_TREE: this.files,
        GIT_INDEX_FILE: this.index,
        GIT_CONFIG_GLOBAL: devNull,
        GIT_CONFIG_NOSYSTEM: '1',
        ...env,
      },
    });
  }

  async updateIndex(flags: string[], paths: RawPath[]): Promise<void> {
    if (paths.length > 0) await this.run(['update-index', ...flags, '-z', '--stdin'], joinPaths(paths));
  }

  /** Git takes a file for changed if its size is not the index's, and an LFS file never has its pointer's size. */
  async forgetSizes(paths: RawPath[]): Promise<void> {
    if (paths.length === 0) return;
    const wanted = new Set(paths);
    const entries = splitPaths(await this.run(['ls-files', '--stage', '-z']));
    const again = entries.filter((entry) => wanted.has(entry.slice(entry.indexOf('\t') + 1)));
    await this.run(['update-index', '-z', '--index-info'], joinPaths(again));
  }

  /** The `filter` attribute of those paths that have one, by the index's attribute files. */
  async filters(paths: RawPath[]): Promise<Map<RawPath, string>> {
    const fields = splitPaths(await this.run(['check-attr', '--cached', '-z', '--stdin', 'filter'], joinPaths(paths)));
    const filters = new Map<RawPath, string>();
    for (let i = 0; i < fields.length; i += 3) {
      const [path = '', , value = ''] = fields.slice(i, i + 3);
      if (!['unspecified', 'unset', 'set'].includes(value)) filters.set(path, value);
    }
    return filters;
  }
}
