import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { Fault } from '../goal/errors.ts';
import { SYSTEM_PATH } from './credentials.ts';
import type { Env } from './git.ts';
import { which } from './toolchains.ts';

export const execute = promisify(execFile);

/** The outer of a view's two layers: trusted, and able to mount, in namespaces that end with it. */
export const HOLDER = [
  ...['--unshare-user', '--uid', '0', '--gid', '0', '--cap-add', 'ALL', '--unshare-net', '--unshare-pid'],
  ...['--die-with-parent', '--dev-bind', '/', '/'],
  // Bubblewrap's own `--proc` covers parts of it for root, and the kernel then allows no further one in the inner layer.
  ...['/bin/sh', '-c', 'mount --no-mtab -t proc proc /proc && exec "$@"', 'holder'],
];

/** The inner layer, which commands run in. It shares the holder's network, where there is only a loopback. */
export const confinement = (): string[] => [
  ...['--unshare-all', '--share-net', '--unshare-user', '--cap-drop', 'ALL', '--die-with-parent', '--new-session'],
  ...['--uid', String(process.getuid?.()), '--gid', String(process.getgid?.()), '--clearenv'],
];

const OFF = 'set `sandbox: off` (`--sandbox off` on the command line)';
const WEAKER = 'Code that a model wrote then runs with all of your access, and the proof is weaker.';
const SYSCTLS = ['kernel.apparmor_restrict_unprivileged_userns=0', 'kernel.unprivileged_userns_clone=1'];
const APT_MS = 180_000;

interface Options {
  /** Whether it may be installed with apt, as root or through sudo without a password. */
  mayInstall: boolean;
  signal?: AbortSignal;
}

/** What went wrong, or undefined. */
async function failureOf(program: string, args: string[], options: { env: Env; signal?: AbortSignal }) {
  try {
    await execute(program, args, { ...options, timeout: APT_MS });
    return undefined;
  } catch (error) {
    options.signal?.throwIfAborted();
    const { stderr, message } = error as Error & { stderr?: string };
    return (stderr?.trim() || message).split('\n').at(-1);
  }
}

function asRoot(command: string[], env: Env, signal?: AbortSignal): Promise<string | undefined> {
  const proxies = Object.entries(env).filter(([name, value]) => value && /^(https?|no)_proxy$/.test(name));
  const [program = '', ...args] = process.getuid?.() === 0 ? command : ['sudo', '-n', ...command];
  return failureOf(program, args, { env: { ...Object.fromEntries(proxies), PATH: env.PATH }, signal });
}

async function install(env: Env, signal?: AbortSignal): Promise<string | undefined> {
  const apt = (...args: string[]) => asRoot(['apt-get', '-qq', '-o', 'DPkg::Lock::Timeout=60', ...args], env, signal);
  const add = () => apt('install', '-y', '--no-install-recommends', 'bubblewrap');
  // The machine's package lists are usually fresh enough, and updating them takes longer than the rest.
  if (!(await add())) return undefined;
  await apt('update');
  return add();
}

/** Returns the path of a bubblewrap that works here. System settings are changed on GitHub's own runners only. */
export async function ensureBubblewrap(env: Env, { mayInstall, signal }: Options): Promise<string> {
  const refusal = (text: string) => new Fault(`${text} ${WEAKER}`, { shared: true });
  if (process.platform !== 'linux') {
    throw refusal(
      `The sandbox is built on Linux namespaces, which this system does not have. Run on Linux, or ${OFF}.`,
    );
  }
  const failed = mayInstall && !which('bwrap', env) ? await install(env, signal) : undefined;
  const bwrap = which('bwrap', env);
  if (!bwrap) {
    const state = failed ? `could not be installed (${failed})` : 'is not installed';
    throw refusal(
      `The sandbox needs bubblewrap, which ${state}. Run \`sudo apt-get install bubblewrap\`, or your system's equivalent, or ${OFF}.`,
    );
  }
  const inner = [
    bwrap,
    ...confinement(),
    '--ro-bind',
    '/',
    '/',
    '--proc',
    '/proc',
    '--dev',
    '/dev',
    '/bin/sh',
    '-c',
    ':',
  ];
  // Never aborted: bubblewrap that is killed as it starts leaves a child that waits for ever.
  const probe = () => failureOf(bwrap, [...HOLDER, ...inner], { env: { PATH: SYSTEM_PATH } });
  let failure = await probe();
  if (failure && env.RUNNER_ENVIRONMENT === 'github-hosted') {
    await asRoot(['sysctl', '--ignore', '-w', ...SYSCTLS], env, signal);
    failure = await probe();
  }
  if (!failure) return bwrap;
  throw refusal(
    `Bubblewrap cannot make a sandbox on this machine (${failure}). It needs user namespaces: on Ubuntu run \`sudo sysctl -w ${SYSCTLS[0]}\`, give a job's container \`options: --privileged\`, and use \`ubuntu-latest\` in place of \`ubuntu-slim\`. Or ${OFF}.`,
  );
}
