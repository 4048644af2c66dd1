import { type ChildProcessByStdio, spawn } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { Fault } from '../goal/errors.ts';
import type { Env } from './git.ts';
import { type Bash, type Launcher, quote } from './session.ts';
import { which } from './toolchains.ts';

/** Node gives a child sockets, which `>/dev/stderr` cannot open. `cat` puts a pipe in between. */
const THROUGH_PIPE = 'exec > >(exec cat) 2>&1; "$BASH" "$@"; exit';
/** The harness holds the other end of descriptor 3, so however it dies, the commands end with it. */
const LIFELINE = '{ cat <&3 && kill -KILL 0; } >/dev/null 2>&1 & exec 3<&-';
const LAST_OUTPUT_MS = 100;

/** Runs commands on this machine, with nothing around them. */
export class LocalLauncher implements Launcher {
  readonly inbox: Launcher['inbox'];
  readonly temp: string;
  private readonly shells = new Set<Bash>();
  private stopped = false;

  constructor(
    dir: string,
    private readonly env: Env,
  ) {
    this.inbox = { path: dir, inView: dir };
    this.temp = dir;
  }

  takeNotes(): string[] {
    return [];
  }

  async start(flags: string[], output: (bytes: Buffer) => void): Promise<Bash> {
    if (this.stopped) throw new Error('The view is closed.');
    const args = ['--noprofile', '--norc', '-c', `${LIFELINE}; ${THROUGH_PIPE}`, 'bash', ...flags];
    const child = spawn('bash', args, {
      env: { PATH: this.env.PATH },
      detached: true,
      stdio: ['pipe', 'pipe', 'ignore', 'pipe'],
    }) as ChildProcessByStdio<Writable, Readable, null>;
    await new Promise((resolve, reject) => {
      const missing = (cause: Error) =>
        reject(new Fault('Commands run in bash, which was not found. Put it on the PATH.', { cause }));
      child.on('spawn', resolve).on('error', missing);
    });
    child.stdin.on('error', () => {});
    const drained = new Promise((resolve) => child.stdout.on('data', output).on('close', resolve));
    const exited = new Promise<number | null>((resolve) => child.on('exit', resolve)).then(async (exitCode) => {
      // A background job may hold the pipe open.
      await Promise.race([drained, sleep(LAST_OUTPUT_MS)]);
      return exitCode === 128 + 9 ? null : exitCode;
    });
    const bash = {
      exited,
      write: (text: string) => void child.stdin.write(text),
      kill: () => killGroup(child.pid as number),
    };
    this.shells.add(bash);
    return bash;
  }

  async stop(): Promise<void> {
    this.stopped = true;
    const shells = [...this.shells];
    this.shells.clear();
    for (const shell of shells) shell.kill();
    await Promise.all(shells.map(({ exited }) => exited));
  }
}

function killGroup(pid: number): void {
  try {
    if (process.platform === 'win32') spawn('taskkill', ['/pid', String(pid), '/t', '/f']).on('error', () => {});
    else process.kill(-pid, 'SIGKILL');
  } catch {
    // The group has ended by itself.
  }
}

/**
 * Writes a `git` that uses the view's git directory wherever the real one would use the checkout's, and returns its
 * folder. Setting `GIT_DIR` for every command would also capture the repositories that tests make.
 */
export function redirectGit(dir: string, at: { env: Env; root: string; from: string; to: string }): string {
  if (dir.includes(delimiter)) {
    throw new Fault(
      `The temporary folder ${dir} cannot go on the PATH. Point \`TMPDIR\` at one without "${delimiter}".`,
    );
  }
  const git = quote(which('git', at.env) ?? which('git.exe', at.env) ?? '/usr/bin/git');
  const script = `#!/usr/bin/env bash
where=() rest=("$@")
while [[ \${rest[0]} == -* ]]; do
  count=1
  [[ \${rest[0]} == -[Cc] ]] && count=2
  [[ \${rest[0]} == -C || \${rest[0]} == --git-dir=* ]] && where+=("\${rest[@]:0:count}")
  rest=("\${rest[@]:count}")
done
if [[ \${rest[0]} != init && \${rest[0]} != clone && $(${git} "\${where[@]}" rev-parse --absolute-git-dir 2>/dev/null) == ${quote(at.from)} ]]; then
  exec ${git} --git-dir=${quote(at.to)} --work-tree=${quote(at.root)} "$@"
fi
exec ${git} "$@"
`;
  mkdirSync(dir, { recursive: true });
  writeFileSync(join(dir, 'git'), script, { mode: 0o755 });
  return dir;
}
