import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { cp, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';

export type Env = Record<string, string | undefined>;

export interface GitOptions {
  input?: string | Buffer;
  env?: Env;
  /** Settings for this call. They travel in the environment, so a token never shows in a process list. */
  config?: [key: string, value: string][];
  cwd?: string;
  signal?: AbortSignal;
}

export interface Identity {
  name: string;
  email: string;
}

/** One path that differs between two trees. A missing side has the mode `000000`. */
export interface TreeChange {
  path: string;
  before: { mode: string; oid: string };
  after: { mode: string; oid: string };
}

export class GitError extends Error {
  constructor(
    args: string[],
    readonly exitCode: number | null,
    readonly stdout: string,
    readonly stderr: string,
  ) {
    super(`git ${args[0]} failed: ${stderr.trim() || stdout.trim()}`);
  }
}

const HARNESS: Identity = { name: 'Goalpost', email: 'goalpost@users.noreply.github.com' };

/** One git directory. The harness's own is made by `Git.borrow`; none is ever a view's. */
export class Git {
  constructor(
    readonly dir: string,
    readonly env: Env,
  ) {}

  /** A bare repository at `dir` that reads the checkout's objects and none of its settings or hooks. One that exists is kept. */
  static async borrow(checkout: Git | undefined, dir: string, env: Env = checkout?.env ?? {}): Promise<Git> {
    const git = new Git(dir, env);
    if (existsSync(join(dir, 'HEAD'))) return git;
    const init = ['init', '--quiet', '--bare', '--template='];
    if (!checkout) return git.run(init).then(() => git);
    const paths = ['--path-format=absolute', '--git-path', 'objects', '--git-path', 'shallow'];
    const [format, objects, shallow] = (await checkout.run(['rev-parse', '--show-object-format', ...paths])).split(
      '\n',
    );
    await git.run([...init, `--object-format=${format}`]);
    await writeFile(join(dir, 'objects/info/alternates'), `${objects}\n`);
    if ((await checkout.run(['rev-parse', '--is-shallow-repository'])) === 'true') {
      await cp(shallow as string, join(dir, 'shallow'));
    }
    return git;
  }

  async bytes(args: string[], options: GitOptions = {}): Promise<Buffer> {
    const config = [
      ['core.hooksPath', '/dev/null'],
      ['core.fsmonitor', 'false'],
      ['core.quotePath', 'false'],
      ['gc.auto', '0'],
      ['maintenance.auto', 'false'],
      ...(options.config ?? []),
    ];
    const env = {
      ...this.env,
      GIT_DIR: this.dir,
      GIT_WORK_TREE: undefined,
      GIT_INDEX_FILE: undefined,
      GIT_TERMINAL_PROMPT: '0',
      GIT_LITERAL_PATHSPECS: '1',
      LC_ALL: 'C',
      GIT_CONFIG_COUNT: String(config.length),
      ...Object.fromEntries(config.map(([key], i) => [`GIT_CONFIG_KEY_${i}`, key])),
      ...Object.fromEntries(config.map(([, value], i) => [`GIT_CONFIG_VALUE_${i}`, value])),
      ...options.env,
    };
    // In a group of its own, so that a terminal's Ctrl+C cannot stop it with files half written.
    const detached = process.platform !== 'win32';
    const child = spawn('git', args, { env, cwd: options.cwd, signal: options.signal, detached });
    // git may exit without reading its input; its exit code tells why.
    child.stdin.on('error', () => {}).end(options.input);
    const exited = new Promise<number | null>((resolve, reject) => child.on('close', resolve).on('error', reject));
    const [stdout, stderr, exitCode] = await Promise.all([buffer(child.stdout), buffer(child.stderr), exited]);
    if (exitCode !== 0) throw new GitError(args, exitCode, stdout.toString(), stderr.toString());
    return stdout;
  }

  /** The output as text, without its last line break. */
  async run(args: string[], options?: GitOptions): Promise<string> {
    return (await this.bytes(args, options)).toString().replace(/\n$/, '');
  }

  /** The output of a command run with `-z`. */
  async list(args: string[], options?: GitOptions): Promise<string[]> {
    return (await this.bytes(args, options)).toString().split('\0').slice(0, -1);
  }

  treeOf(commit: string): Promise<string> {
    return this.run(['rev-parse', '--verify', `${commit}^{tree}`]);
  }

  has(object: string): Promise<boolean> {
    return this.run(['cat-file', '-e', object]).then(
      () => true,
      () => false,
    );
  }

  /** The contents of objects such as `<tree>:<path>`, in order. One that is missing, or no blob, is undefined. */
  async blobs(names: string[]): Promise<(Buffer | undefined)[]> {
    const out = await this.bytes(['cat-file', '--batch', '-z'], { input: names.map((name) => `${name}\0`).join('') });
    let at = 0;
    return names.map((name) => {
      const missing = Buffer.from(`${name} missing\n`);
      if (out.subarray(at, at + missing.length).equals(missing)) {
        at += missing.length;
        return undefined;
      }
      const start = out.indexOf('\n', at) + 1;
      const [, type, size] = out.toString('latin1', at, start - 1).split(' ');
      at = size === undefined ? start : start + Number(size) + 1;
      return type === 'blob' ? out.subarray(start, at - 1) : undefined;
    });
  }

  writeBlob(content: string | Buffer): Promise<string> {
    return this.run(['hash-object', '-w', '--stdin'], { input: content });
  }

  async changes(from: string, to: string): Promise<TreeChange[]> {
    const fields = await this.list(['diff-tree', '-r', '-z', '--no-renames', from, to]);
    const changes: TreeChange[] = [];
    for (let i = 0; i < fields.length; i += 2) {
      const [oldMode = '', mode = '', oldOid = '', oid = ''] = (fields[i] as string).slice(1).split(' ');
      changes.push({ path: fields[i + 1] as string, before: { mode: oldMode, oid: oldOid }, after: { mode, oid } });
    }
    return changes;
  }

  /** The text files, added or changed, in which a line that came or went matches an extended regular expression. */
  pathsMatching(from: string, to: string, pattern: string): Promise<string[]> {
    return this.list(['diff-tree', '-r', '-z', '--name-only', '--diff-filter=d', `-G${pattern}`, from, to]);
  }

  /** `tree` with these entries set. The mode `000000` removes a path. */
  async edit(tree: string, entries: { path: string; mode: string; oid: string }[]): Promise<string> {
    if (entries.length === 0) return this.treeOf(tree);
    const env = { GIT_INDEX_FILE: join(this.dir, `index-${randomUUID()}`) };
    try {
      await this.run(['read-tree', tree], { env });
      const input = entries.map(({ path, mode, oid }) => `${mode} ${oid}\t${path}\0`).join('');
      await this.run(['update-index', '-z', '--index-info'], { env, input });
      return await this.run(['write-tree', '--missing-ok'], { env });
    } finally {
      await rm(env.GIT_INDEX_FILE, { force: true });
    }
  }

  commit(tree: string, parents: string[], message: string, { name, email }: Identity = HARNESS): Promise<string> {
    return this.run(['commit-tree', '--no-gpg-sign', tree, ...parents.flatMap((parent) => ['-p', parent])], {
      input: message,
      env: { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_COMMITTER_NAME: name, GIT_COMMITTER_EMAIL: email },
    });
  }

  /** A patch that `git apply` takes, binaries included. */
  patchBytes(from: string, to: string): Promise<Buffer> {
    return this.bytes(['diff-tree', '-p', '--binary', '--full-index', '-M', from, to]);
  }

  async patch(from: string, to: string): Promise<string> {
    return (await this.patchBytes(from, to)).toString();
  }
}
