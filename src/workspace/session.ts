import { randomBytes } from 'node:crypto';
import type { Env } from './git.ts';

/** A running bash that reads its commands from `write`, with stdout and stderr as one stream. */
export interface Bash {
  write(text: string): void;
  /** Settles once it has ended and its output has been passed on. Null when it was killed. */
  exited: Promise<number | null>;
  /** Kills it and its process group. */
  kill(): void;
}

/** Where commands run: in a sandbox, or in place. */
export interface Launcher {
  /** `output` must be done with its bytes when it returns: the buffer is used again. */
  start(flags: string[], output: (bytes: Buffer) => void): Promise<Bash>;
  /** A folder that the harness writes and commands can read. */
  inbox: { path: string; inView: string };
  /** A folder that commands can write. */
  temp: string;
  /** Notes on the hosts that were refused since the last call. */
  takeNotes(): string[];
}

export interface Reply {
  exitCode: number | null;
  /** The shell itself has ended. */
  ended: boolean;
}

export const quote = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

/** A descriptor that commands have no use for. It stays on our stream, whatever they do to theirs. */
const OUT = 217;
const NO_BYTES: Buffer = Buffer.alloc(0);
const REPLY_BYTES = 64;
const START_MS = 15_000;

/** Runs one script at a time in a bash. The end of each is marked in the output, so no byte is ever late. */
export class Session {
  /** The shell's process id, and that of its latest background job when the last script ended. */
  pid = 0;
  lastJob = 0;
  ended = false;
  output: (bytes: Buffer) => void = () => {};

  private bash!: Bash;
  private readonly mark = Buffer.from(`\x1e${randomBytes(12).toString('hex')}`);
  private held = NO_BYTES;
  private turn = 0;
  private settle: ((reply: Reply) => void) | undefined;

  static async start(launcher: Launcher, at: { env: Env; cwd: string; interactive?: boolean }): Promise<Session> {
    const session = new Session();
    // Only an interactive shell outlives an interrupt, a syntax error or an unset variable.
    const flags = ['--noprofile', '--norc', ...(at.interactive ? ['--noediting', '+H', '-i'] : [])];
    session.bash = await launcher.start(flags, (bytes) => session.receive(bytes));
    void session.bash.exited.then((exitCode) => {
      session.ended = true;
      session.output(session.held);
      session.settle?.({ exitCode, ended: true });
    });
    const variables = Object.entries(at.env).map(([name, value = '']) => `export ${name}=${quote(value)}`);
    const start = [`exec ${OUT}>&1 >/dev/null 2>&1`, 'set +o history', 'unset HISTFILE MAILCHECK', ...variables];
    session.bash.write(`${start.join('\n')}\n`);
    if (!(await within(session.run(`cd ${quote(at.cwd)}`), START_MS))) await session.kill();
    return session;
  }

  /** The script reads no input, and no quoting in it can swallow what we send next. */
  run(script: string): Promise<Reply> {
    if (this.ended) return this.bash.exited.then((exitCode) => ({ exitCode, ended: true }));
    this.turn++;
    this.bash.write(`\\builtin eval -- ${quote(script)} </dev/null >&${OUT} 2>&1 ${OUT}>&-\n${this.question()}`);
    return new Promise((resolve) => {
      this.settle = resolve;
    });
  }

  /** An interrupted shell forgets what it had read ahead. */
  askAgain(): void {
    this.bash.write(`\n${this.question()}`);
  }

  /** Lets the shell end, and leaves its background jobs running. */
  end(): void {
    this.bash.write('exit\n');
  }

  async kill(): Promise<void> {
    this.bash.kill();
    await this.bash.exited;
  }

  private question(): string {
    const format = `\\036${this.mark.subarray(1)}${this.turn} %s %s %s\\n`;
    return `\\builtin printf '${format}' "$?" "$$" "\${!:-0}" >&${OUT}; \\builtin set +e\n`;
  }

  private receive(chunk: Buffer): void {
    let bytes = this.held.length > 0 ? Buffer.concat([this.held, chunk]) : chunk;
    for (let at = bytes.indexOf(this.mark); at >= 0; at = bytes.indexOf(this.mark)) {
      const end = bytes.indexOf('\n', at);
      if (end < 0) break;
      this.output(bytes.subarray(0, at));
      this.answer(bytes.toString('latin1', at + this.mark.length, Math.min(end, at + REPLY_BYTES)));
      bytes = bytes.subarray(end + 1);
    }
    // A reply may be split between two reads.
    const tail = Math.max(0, bytes.length - REPLY_BYTES);
    const start = bytes.subarray(tail).lastIndexOf(this.mark[0] as number);
    this.held = start < 0 ? NO_BYTES : Buffer.from(bytes.subarray(tail + start));
    this.output(bytes.subarray(0, bytes.length - this.held.length));
  }

  private answer(line: string): void {
    const [turn, exitCode = 1, pid = 0, lastJob = 0] = line.split(' ').map(Number);
    if (turn !== this.turn) return;
    Object.assign(this, { pid, lastJob });
    this.settle?.({ exitCode, ended: false });
  }
}

/** The promise's value, or undefined once the time is up or the signal has fired. */
export function within<T>(promise: Promise<T>, ms: number, signal?: AbortSignal): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const giveUp = () => resolve(undefined);
    const timer = setTimeout(giveUp, Math.min(ms, 2 ** 31 - 1));
    if (signal?.aborted) giveUp();
    signal?.addEventListener('abort', giveUp, { once: true });
    promise.then(resolve, reject).finally(() => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', giveUp);
    });
  });
}
