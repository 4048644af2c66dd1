import { randomUUID } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { SYSTEM_PATH } from './credentials.ts';
import { type Launcher, quote, Session, within } from './session.ts';
import type { View } from './view.ts';

const TIMEOUT_MS = 20_000;
const LISTED_ENTRIES = 1000;
const [FOLDER, MISSING, SPECIAL] = [70, 71, 72];

const PROCESSES = `if [[ -r /proc/self/stat ]]; then
  for file in /proc/[0-9]*/stat; do read -r line <"$file" && set -- \${line##*) } && echo "\${line%% *} $2"; done
else ps -axo pid=,ppid=; fi 2>/dev/null`;

/** The cause at the end of a message such as "bash: line 1: /etc/x: Read-only file system". */
const causeIn = (output: Buffer) => output.subarray(-200).toString().trim().split(': ').at(-1) || 'it was interrupted';

/**
 * The harness's own small jobs in a view. They run in a shell beside the worker's, so the editor reaches exactly what
 * the worker's shell reaches, whatever symlinks it meets.
 */
export class Errands {
  private session: Session | undefined;
  private queue: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly launcher: Launcher,
    private readonly root: string,
  ) {}

  async read(path: string, maxBytes: number): ReturnType<View['read']> {
    const file = this.resolve(path);
    const { exitCode, output } = await this.run(
      `if [[ -f ${file} ]]; then head -c ${maxBytes + 1} ${file}
       elif [[ -d ${file} ]]; then (exit ${FOLDER}); elif [[ -e ${file} ]]; then (exit ${SPECIAL})
       else (exit ${MISSING}); fi`,
      maxBytes + 1024,
    );
    if (exitCode === FOLDER) return { kind: 'folder', listing: await this.list(path) };
    if (exitCode === MISSING) throw new Error(`${path} does not exist.`);
    if (exitCode === SPECIAL) throw new Error(`${path} is not a regular file.`);
    if (exitCode !== 0) throw new Error(`${path} cannot be read: ${causeIn(output)}.`);
    if (output.length > maxBytes) {
      throw new Error(`${path} is larger than ${maxBytes} bytes. Use the shell to work on a part of it.`);
    }
    return { kind: 'file', bytes: output };
  }

  async write(path: string, bytes: Buffer): Promise<void> {
    const [file, name] = [this.resolve(path), randomUUID()];
    const { inbox } = this.launcher;
    const parent = this.resolve(posix.dirname(path));
    writeFileSync(join(inbox.path, name), bytes);
    const { exitCode, output } = await this.run(
      `if [[ -e ${file} && ! -f ${file} ]]; then (exit ${SPECIAL})
       else { [[ -d ${parent} ]] || mkdir -p ${parent}; } && cat ${quote(`${inbox.inView}/${name}`)} >${file}; fi`,
    ).finally(() => rmSync(join(inbox.path, name)));
    if (exitCode === SPECIAL) throw new Error(`${path} is not a regular file.`);
    if (exitCode !== 0) throw new Error(`${path} cannot be written: ${causeIn(output)}.`);
  }

  /** The processes below `pid`, leaving out its children up to `spared` and all below those. */
  async descendants(pid: number, spared: number): Promise<number[]> {
    const children = new Map<number, number[]>();
    for (const line of (await this.run(PROCESSES)).output.toString().trim().split('\n')) {
      const [child = 0, parent = 0] = line.trim().split(/\s+/).map(Number);
      children
        .set(parent, children.get(parent) ?? [])
        .get(parent)
        ?.push(child);
    }
    const found = new Set(children.get(pid)?.filter((child) => child > spared));
    for (const parent of found) for (const child of children.get(parent) ?? []) found.add(child);
    return [...found];
  }

  async signal(name: 'INT' | 'KILL' | 'URG', pids: number[]): Promise<void> {
    // To `kill`, 0 and negative numbers mean whole groups.
    const single = pids.filter((pid) => pid > 1);
    if (single.length > 0) await this.run(`kill -${name} ${single.join(' ')}`);
  }

  private async list(path: string): Promise<string> {
    const { output } = await this.run(
      `(cd ${this.resolve(path)} && find . -mindepth 1 -maxdepth 2 -name .git -prune -o \\
        -type d \\( -name node_modules -o -name '.*' \\) -prune -exec printf '%s/\\n' {} + -o \\
        -type d -exec printf '%s/\\n' {} + -o -print)`,
    );
    const entries = output.toString().replace(/^\.\//gm, '').split('\n').filter(Boolean).sort();
    const first = entries.filter((entry) => !entry.slice(0, -1).includes('/'));
    const listed = (entries.length > LISTED_ENTRIES ? first : entries).slice(0, LISTED_ENTRIES);
    const more = entries.length - listed.length;
    return [...listed, ...(more > 0 ? [`[${more} more entries are not listed]`] : [])].join('\n');
  }

  private resolve(path: string): string {
    if (path.includes('\0')) throw new Error('A path cannot hold a NUL character.');
    return quote(posix.isAbsolute(path) || path.startsWith(this.root) ? path : `${this.root}/${path}`);
  }

  private run(script: string, maxBytes = 1 << 22): Promise<{ exitCode: number | null; output: Buffer }> {
    const result = this.queue.then(async () => {
      const first = await this.attempt(script, maxBytes);
      // The worker may have killed this shell since its last job.
      return first.ended ? this.attempt(script, maxBytes) : first;
    });
    this.queue = result.catch(() => {});
    return result;
  }

  private async attempt(script: string, maxBytes: number) {
    if (!this.session || this.session.ended) {
      this.session = await Session.start(this.launcher, { env: { PATH: SYSTEM_PATH }, cwd: '/' });
    }
    const chunks: Buffer[] = [];
    let size = 0;
    this.session.output = (bytes) => {
      if (size < maxBytes) chunks.push(Buffer.from(bytes));
      size += bytes.length;
    };
    const reply = await within(this.session.run(script), TIMEOUT_MS);
    this.session.output = () => {};
    if (!reply) await this.session.kill();
    return { exitCode: null, ended: false, ...reply, output: Buffer.concat(chunks) };
  }
}
