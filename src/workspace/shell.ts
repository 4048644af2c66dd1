import { Errands } from './errands.ts';
import { capturingExports } from './exports.ts';
import type { Env } from './git.ts';
import { OutputFile, Tail } from './output.ts';
import { type Launcher, quote, type Reply, Session, within } from './session.ts';
import type { Execution, RunOptions, View, Workspace } from './view.ts';

const GRACE_MS = 700;
const BETWEEN_COMMANDS_BYTES = 16 * 1024;
const NEW_SHELL = 'a new shell at the root of the checkout, without the variables set so far.';

export interface Place {
  launcher: Launcher;
  root: string;
  env: Env;
  logs: Workspace['logs'];
  /** A name for the next log, unique in the workspace. */
  nextLog(): string;
}

/** Runs commands and edits files in one view. */
export class Shell {
  env: Env;
  private readonly errands: Errands;
  private session: Session | undefined;
  /** What background jobs print between two commands. It opens the next one's log. */
  private readonly meanwhile = new Tail(BETWEEN_COMMANDS_BYTES);
  private queue: Promise<unknown> = Promise.resolve();

  constructor(private readonly place: Place) {
    this.env = place.env;
    this.errands = new Errands(place.launcher, place.root);
  }

  /** The part of a view that is the same with and without a sandbox. */
  commands(): Omit<View, 'snapshot' | 'freeze' | 'close'> {
    return {
      shell: (command, options) => this.inTurn(() => this.run(command, options)),
      restartShell: () => this.inTurn(() => this.restart()),
      exec: (command, options) => this.exec(command, options),
      read: (path, maxBytes) => this.errands.read(path, maxBytes),
      write: (path, bytes) => this.errands.write(path, bytes),
    };
  }

  private inTurn<T>(job: () => Promise<T>): Promise<T> {
    const result = this.queue.then(job);
    this.queue = result.catch(() => {});
    return result;
  }

  private start(interactive: boolean): Promise<Session> {
    return Session.start(this.place.launcher, { env: this.env, cwd: this.place.root, interactive });
  }

  private async restart(): Promise<void> {
    await this.session?.kill();
    this.session = undefined;
  }

  private async run(command: string, options: RunOptions): Promise<Execution> {
    const lost = this.session?.ended;
    if (!this.session || lost) {
      this.session = await this.start(true);
      // Bash ignores an interrupt that its child survives, and goes on with the line. A trap runs after the child.
      await this.session.run("trap 'kill -INT $$' URG");
    }
    const session = this.session;
    try {
      const execution = await this.record(session, command, options, {
        earlier: this.meanwhile.take(),
        stop: (reply) => this.interrupt(session, reply),
      });
      if (lost) execution.notes.push(`The shell was killed after the last command. This one ran in ${NEW_SHELL}`);
      if (session.ended) execution.notes.push(`The shell has ended. The next command runs in ${NEW_SHELL}`);
      return execution;
    } finally {
      session.output = (bytes) => this.meanwhile.add(bytes);
      if (session.ended) this.session = undefined;
    }
  }

  private async exec(command: string, options: RunOptions & { exports?: boolean }): Promise<Execution> {
    const capture = options.exports ? capturingExports(command, this.place.launcher.temp) : undefined;
    const session = await this.start(false);
    try {
      const script = `"$BASH" --noprofile --norc -o pipefail -c -- ${quote(capture?.command ?? command)} bash`;
      const execution = await this.record(session, script, options, { earlier: [], stop: () => this.kill(session, 0) });
      if (capture) this.env = await capture.read(this.errands, this.env);
      return execution;
    } finally {
      session.end();
    }
  }

  private async record(
    session: Session,
    script: string,
    { timeoutMs, signal }: RunOptions,
    { earlier, stop }: { earlier: Buffer[]; stop: (reply: Promise<Reply>) => Promise<void> },
  ): Promise<Execution> {
    signal.throwIfAborted();
    const started = performance.now();
    const file = new OutputFile(this.place.logs, this.place.nextLog());
    for (const bytes of earlier) file.add(bytes);
    session.output = (bytes) => file.add(bytes);
    const refusal = "echo 'The command was not run: it holds a NUL character.'; (exit 2)";
    const pending = session.run(script.includes('\0') ? refusal : script);
    const reply = await within(pending, timeoutMs, signal);
    if (!reply) await stop(pending).catch(() => session.kill());
    session.output = () => {};
    const { log, notes } = file.close();
    signal.throwIfAborted();
    const seconds = (performance.now() - started) / 1000;
    notes.push(...this.place.launcher.takeNotes());
    return { exitCode: reply?.exitCode ?? null, timedOut: !reply, seconds, log, notes };
  }

  /** Stops the running command as Ctrl+C would, so the shell keeps its directory, variables and earlier jobs. */
  private async interrupt(session: Session, reply: Promise<Reply>): Promise<void> {
    const { pid, lastJob } = session;
    const started = await this.errands.descendants(pid, lastJob);
    await this.errands.signal('URG', [pid]);
    await this.errands.signal('INT', started);
    session.askAgain();
    const stopped = await within(reply, GRACE_MS);
    await this.errands.signal('KILL', [...started, ...(await this.errands.descendants(pid, lastJob))]);
    if (!stopped && !(await within(reply, GRACE_MS))) await this.kill(session, lastJob);
  }

  private async kill(session: Session, spared: number): Promise<void> {
    await this.errands.signal(
      'KILL',
      await this.errands.descendants(session.pid, spared).then((pids) => [session.pid, ...pids]),
    );
    await session.kill();
  }
}
