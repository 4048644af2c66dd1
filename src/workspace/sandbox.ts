import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { type Server, Socket, type SocketConstructorOpts } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { Fault } from '../goal/errors.ts';
import { confinement, execute, HOLDER } from './bubblewrap.ts';
import { SYSTEM_PATH } from './credentials.ts';
import type { Layers } from './layers.ts';
import { Network, type NetworkRules, PROXY_PORT } from './network.ts';
import { type Bash, type Launcher, quote, within } from './session.ts';

export const INBOX = '/run/goalpost/inbox';

const POLL_MS = 40;
const KILL_MS = 10_000;
/** Shared by all sandboxes: each read is dealt with before the next. */
const readBuffer = Buffer.allocUnsafe(1 << 16);

/** Opens the loopback's listeners from inside the network namespace, hands them to the harness, and ends. */
const LISTEN = `
const open = (port, host) => new Promise((done, fail) => {
  const server = require('net').createServer().on('error', host === '::1' ? done : fail);
  server.listen(port, host, () => process.send(port, server, () => done(server.close())));
});
process.channel.ref();
(async () => {
  for (const port of process.argv.slice(1)) for (const host of ['127.0.0.1', '::1']) await open(Number(port), host);
  process.send(0, () => process.exit());
})();`;

export interface SandboxOptions {
  bwrap: string;
  layers: Layers;
  /** Folders of this view's own that commands can write, by their path in the sandbox. */
  writable: Record<string, string>;
  network: NetworkRules;
}

function innerCommand({ bwrap, layers, writable }: SandboxOptions): string[] {
  const { volumes, binds } = layers.mounts;
  const mounts = [
    ...volumes.map(({ target }, i) => ['--bind', layers.merged(i), target]),
    ...binds.map(({ source, target }) => (source ? ['--ro-bind', source, target] : ['--tmpfs', target])),
    ...Object.entries(writable).map(([target, source]) => ['--bind', source, target]),
  ].sort((a, b) => (a.at(-1) as string).length - (b.at(-1) as string).length);
  // As process 1, the supervisor cannot be killed from inside, and everything inside dies with it.
  const supervisor = ['--as-pid-1', '--chdir', '/', '--setenv', 'PATH', SYSTEM_PATH, 'bash', '--noprofile', '--norc'];
  return [bwrap, ...confinement(), ...mounts.flat(), '--proc', '/proc', '--dev', '/dev', ...supervisor];
}

/** Passes on what a FIFO still holds, which is at most its capacity of 1 MB, however fast others refill it. */
function drain(fd: number, output: (bytes: Buffer) => void): void {
  try {
    for (let i = 0; i < 16; i++) output(readBuffer.subarray(0, fs.readSync(fd, readBuffer)));
  } catch {
    // EAGAIN: it is empty.
  }
}

/** The processes of one view. A bash at their root starts the others, each on two FIFOs that the harness holds. */
export class Sandbox implements Launcher {
  readonly temp = '/tmp';
  readonly inbox: Launcher['inbox'];

  private holder!: ChildProcess;
  private holderPid = 0;
  private gone!: Promise<unknown>;
  private stopped = false;
  private started = 0;
  private readonly network: Network;
  private readonly running = new Map<number, (exitCode: number | null) => void>();
  private readonly pipes = new Set<Socket>();

  private constructor(options: SandboxOptions) {
    this.inbox = { path: join(options.layers.dir, 'inbox'), inView: INBOX };
    this.network = new Network(options.network);
  }

  static async start(options: SandboxOptions): Promise<Sandbox> {
    const sandbox = new Sandbox(options);
    fs.writeFileSync(join(options.layers.dir, 'fstab'), await options.layers.prepare());
    try {
      await sandbox.boot(options);
    } catch (error) {
      await sandbox.stop();
      throw error;
    }
    return sandbox;
  }

  /** A path by which the harness reaches a folder as the holder sees it, overlays included. */
  reach(path: string): string {
    return `/proc/${this.holderPid}/root${path}`;
  }

  takeNotes(): string[] {
    return this.network.takeNotes();
  }

  async start(flags: string[], output: (bytes: Buffer) => void): Promise<Bash> {
    const id = ++this.started;
    const fifos = [`${id}.in`, `${id}.out`];
    if (!this.stopped) await execute('mkfifo', fifos, { cwd: this.inbox.path, env: { PATH: SYSTEM_PATH } });
    if (this.stopped) throw new Error('The sandbox has ended.');
    const { O_RDWR, O_NONBLOCK } = fs.constants;
    const [inFd, outFd] = fifos.map((name) => fs.openSync(join(this.inbox.path, name), O_RDWR | O_NONBLOCK)) as [
      number,
      number,
    ];
    const input = this.pipe({ fd: inFd, readable: false });
    const callback = (count: number) => output(readBuffer.subarray(0, count));
    // Read for as long as the view lives, so that a background job never blocks on its output.
    this.pipe({
      fd: outFd,
      writable: false,
      onread: { buffer: readBuffer, callback },
    } as SocketConstructorOpts).resume();
    this.tell(`bash ${flags.join(' ')} <${INBOX}/${id}.in >${INBOX}/${id}.out 2>&1 & pids[${id}]=$!`);
    const exited = new Promise<number | null>((resolve) => {
      this.running.set(id, (exitCode) => {
        this.running.delete(id);
        drain(outFd, output);
        input.destroy();
        resolve(exitCode);
      });
    });
    return {
      exited,
      write: (text) => void (input.destroyed || input.write(text)),
      kill: () => {
        if (!this.running.has(id)) return;
        this.tell(`kill -KILL -- -$((pids[${id}])); poll ${id}`);
        // A debugger can halt the supervisor. The files can still be read without it.
        void within(exited, KILL_MS).then((status) => (status === undefined ? this.stop() : undefined));
      },
    };
  }

  /** Returns once every process in it is dead. */
  async stop(): Promise<void> {
    if (!this.stopped) {
      // Bubblewrap outlives its namespace's first process, which in turn waits for all the others.
      try {
        if (this.holderPid) process.kill(this.holderPid, 'SIGKILL');
        else this.holder.kill('SIGKILL');
      } catch {
        // It has just ended by itself.
      }
      this.stopped = true;
    }
    await this.gone;
  }

  private pipe(options: SocketConstructorOpts): Socket {
    const socket = new Socket(options).on('error', () => {});
    this.pipes.add(socket);
    return socket.on('close', () => this.pipes.delete(socket));
  }

  private tell(line: string): void {
    if (!this.stopped) this.holder.stdin?.write(`${line}\n`);
  }

  private async boot(options: SandboxOptions): Promise<void> {
    const ports = [PROXY_PORT, ...options.network.policy.localPorts].map(String);
    const script = [
      `${[process.execPath, '-e', LISTEN, ...ports].map(quote).join(' ')} >&2 || kill $$ &`,
      'mount --all --no-mtab --fstab fstab || exit',
      `exec ${innerCommand(options).map(quote).join(' ')} 3>&- 4>&-`,
    ];
    fs.writeFileSync(join(options.layers.dir, 'holder.sh'), script.join('\n'));
    this.holder = spawn(options.bwrap, ['--info-fd', '4', ...HOLDER, '/bin/sh', 'holder.sh'], {
      cwd: options.layers.dir,
      env: { PATH: SYSTEM_PATH },
      stdio: ['pipe', 'pipe', 'pipe', 'ipc', 'pipe'],
      // Ctrl+C is for the harness, which still needs the view to save the work.
      detached: true,
    });
    let errors = '';
    this.holder.stdin?.on('error', () => {});
    this.holder.stderr?.on('data', (text) => {
      errors = `${errors}${text}`.slice(0, 1000);
    });
    const timer = setInterval(() => this.tell(`poll ${[...this.running.keys()].join(' ')}`), POLL_MS).unref();
    this.gone = once(this.holder, 'exit')
      .catch(() => {})
      .then(() => {
        this.stopped = true;
        clearInterval(timer);
        for (const end of this.running.values()) end(null);
        for (const pipe of this.pipes) pipe.destroy();
        this.network.close();
      });
    const ready = Promise.all([this.learnPid(), this.takeListeners(), this.supervise()]);
    if (await Promise.race([ready, this.gone])) return;
    throw new Fault(
      `The sandbox did not start (${errors.trim() || 'bubblewrap ended'}). Fix that, or set \`sandbox: off\` to work without one.`,
      { shared: true },
    );
  }

  private learnPid(): Promise<void> {
    return new Promise((resolve) => {
      createInterface({ input: this.holder.stdio[4] as Readable }).on('line', (line) => {
        this.holderPid ||= Number(/"child-pid": (\d+)/.exec(line)?.[1] ?? 0);
        if (this.holderPid) resolve();
      });
    });
  }

  private takeListeners(): Promise<void> {
    return new Promise((resolve) => {
      this.holder.on('message', (port: number, listener?: Server) => {
        if (listener) this.network.serve(listener, port);
        else resolve();
      });
    });
  }

  /** Bash cannot wait for input and for its children at once, so it is asked which of them have ended. */
  private supervise(): Promise<void> {
    this.tell('exec 2>/dev/null; set -m; trap : INT TERM HUP QUIT');
    this.tell('poll() { for id; do kill -0 $((pids[id])) || { wait $((pids[id])); echo "$id $?"; }; done; }; echo 0');
    return new Promise((resolve) => {
      createInterface({ input: this.holder.stdout as Readable }).on('line', (line) => {
        const [id = 0, status = 0] = line.split(' ').map(Number);
        this.running.get(id)?.(status === 128 + 9 ? null : status);
        resolve();
      });
    });
  }
}
