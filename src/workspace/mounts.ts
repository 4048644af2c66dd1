import * as fs from 'node:fs';
import { dirname, isAbsolute, join, relative } from 'node:path';
import { Fault } from '../goal/errors.ts';
import { execute, HOLDER } from './bubblewrap.ts';
import { find, SYSTEM_PATH } from './credentials.ts';
import { CERTIFICATE_VARIABLES } from './environment.ts';
import { shown, statOf } from './folder.ts';
import type { Env } from './git.ts';
import { installFolders, isWithin, toolFolders } from './toolchains.ts';

/** A folder that commands can write, without the writes reaching its layers. */
export interface Volume {
  target: string;
  /** Topmost first. Without an overlay there is one, and each view gets a copy of it. */
  layers: string[];
  overlay: boolean;
}

/** A file or folder of this machine, read-only. Without a source it is an empty folder that hides what is there. */
export interface Bind {
  target: string;
  source?: string;
}

/** What a sandbox sees. Whatever is not named here does not exist in it. */
export interface Mounts {
  volumes: Volume[];
  binds: Bind[];
}

export interface Machine {
  bwrap: string;
  root: string;
  home: string;
  scratch: string;
  /** The job's variables, and those that commands get. */
  env: Env;
  commandEnv: Env;
  /** More folders that must stay out of sight. */
  hidden: string[];
  /** Settings files, as the sandbox is to see them. */
  files: Map<string, string>;
}

export const OVERLAY_OPTIONS = 'userxattr,volatile';

const SYSTEM = ['/bin', '/sbin', '/lib', '/lib32', '/lib64', '/libx32', '/etc', '/sys', '/nix/store', '/snap'];
const INSTALLED = ['/usr', '/usr/local', '/opt', '/home/linuxbrew/.linuxbrew'];
const SYSTEM_DATA = ['/var/lib/dpkg', '/var/cache/fontconfig', '/run/current-system'];
const SYSTEM_SECRETS = ['/etc/environment', '/etc/gitconfig', '/etc/apt/auth.conf.d', '/etc/apt/apt.conf.d'];

async function overlaysWork({ bwrap, scratch }: Machine): Promise<boolean> {
  const cwd = join(scratch, 'probe');
  for (const name of ['lower', 'upper', 'work', 'merged']) fs.mkdirSync(join(cwd, name), { recursive: true });
  const options = `lowerdir=lower,upperdir=upper,workdir=work,${OVERLAY_OPTIONS}`;
  const script = `mount -t overlay overlay -o ${options} merged && mkdir merged/written`;
  return execute(bwrap, [...HOLDER, '/bin/sh', '-c', script], { cwd, env: { PATH: SYSTEM_PATH } }).then(
    () => true,
    () => false,
  );
}

function mountPoints(): string[] {
  const lines = fs.readFileSync('/proc/self/mountinfo', 'utf8').trim().split('\n');
  const unescaped = (path = '') =>
    path.replace(/\\(\d{3})/g, (_, code) => String.fromCharCode(Number.parseInt(code, 8)));
  return lines.map((line) => unescaped(line.split(' ')[4]));
}

/** Folders that hold the job's secrets, other jobs' files, or the harness's own. */
function privateFolders({ env, home, root, scratch, hidden }: Machine): string[] {
  const work = env.RUNNER_WORKSPACE && dirname(env.RUNNER_WORKSPACE);
  const runners = [work && dirname(work), process.execPath.split('/externals/')[0]].filter(
    (dir) => dir && fs.existsSync(join(dir, '.runner')),
  );
  const folders = [home, root, scratch, ...hidden, env.RUNNER_TEMP, work, ...runners, '/tmp', '/var/tmp', '/run'];
  return folders.flatMap((dir) => (dir && dir !== '/' && fs.existsSync(dir) ? [dir, fs.realpathSync(dir)] : []));
}

/** Files that only their owner may read, and others that hold logins. The sandbox's user may well be that owner. */
async function secretFiles({ env, home }: Machine): Promise<string[]> {
  const closed = await find('/', ['/etc', '!', '-perm', '-o=r', '-prune', '-readable', '-print0']);
  const cargo = ['credentials', 'credentials.toml'].map((name) => join(env.CARGO_HOME ?? join(home, '.cargo'), name));
  const named = [
    'GOOGLE_APPLICATION_CREDENTIALS',
    'AWS_WEB_IDENTITY_TOKEN_FILE',
    'AWS_SHARED_CREDENTIALS_FILE',
    'KUBECONFIG',
  ];
  return [...closed.map(shown), ...SYSTEM_SECRETS, ...cargo, ...named.flatMap((name) => env[name] ?? [])];
}

/**
 * An overlay cannot write into a folder of another owner, even one that is open to all, as toolchains on hosted runners
 * are. A layer with our own empty copies of those folders makes them ours.
 */
function ownFolders(machine: Machine, target: string, folders: string[]): string[] {
  const inside = folders.filter((dir) => isWithin(dir, target) && fs.realpathSync(dir) === dir);
  if (inside.length === 0) return [];
  const layer = fs.mkdtempSync(join(machine.scratch, 'owned-'));
  for (const dir of inside) fs.mkdirSync(join(layer, relative(target, dir)), { recursive: true });
  return [layer];
}

function sharedFolders(machine: Machine, canOverlay: (dir: string) => boolean): Mounts {
  const { toolchains, caches } = toolFolders(machine.commandEnv, machine.home);
  const hidden = privateFolders(machine);
  const holdsPrivate = (dir: string) =>
    hidden.some((each) => isWithin(each, dir) || isWithin(each, fs.realpathSync(dir)));
  const isReal = (dir: string) => statOf(dir)?.isDirectory();
  const binds: Bind[] = [...SYSTEM, ...SYSTEM_DATA]
    .filter((dir) => (SYSTEM.includes(dir) ? isReal(dir) : fs.existsSync(dir)))
    .map((dir) => ({ target: dir, source: dir }));
  const volumes: Volume[] = [];
  const installs = installFolders(machine.commandEnv);
  const isSystem = (dir: string) => [...INSTALLED, ...SYSTEM].some((each) => isWithin(dir, each));
  const tools = [...toolchains, ...caches]
    // A link inside a shared folder is visible already, and cannot be mounted on.
    .map((dir) => (isSystem(dir) ? fs.realpathSync(dir) : dir))
    .filter((dir) => fs.statSync(dir).isDirectory() && !holdsPrivate(dir) && !isWithin(dir, machine.root));
  for (const target of new Set([...INSTALLED.filter(isReal), ...tools].sort())) {
    if (volumes.some((volume) => isWithin(target, volume.target))) continue;
    const source = fs.realpathSync(target);
    const overlay = !holdsPrivate(target) && canOverlay(source);
    if (overlay) volumes.push({ target, layers: [...ownFolders(machine, target, installs), source], overlay });
    else if (caches.includes(target)) volumes.push({ target, layers: [source], overlay });
    else if (source === target || !binds.some((bind) => isWithin(target, bind.target))) binds.push({ target, source });
  }
  const exposed = hidden.filter((dir) => dir !== machine.root && binds.some(({ target }) => isWithin(dir, target)));
  return { volumes, binds: [...binds, ...[...new Set(exposed)].map((target) => ({ target }))] };
}

/** The sandbox's `/`: empty but for the home folder's settings, and writable, as in a container. */
function seedRoot(machine: Machine, files: [string, string][]): string {
  const seed = join(machine.scratch, 'seed');
  for (const dir of [machine.home, '/tmp', '/var/tmp']) fs.mkdirSync(join(seed, dir), { recursive: true });
  for (const dir of ['/tmp', '/var/tmp']) fs.chmodSync(join(seed, dir), 0o1777);
  for (const dir of SYSTEM) if (statOf(dir)?.isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(dir), join(seed, dir));
  for (const [path, text] of files) {
    fs.mkdirSync(dirname(join(seed, path)), { recursive: true });
    fs.writeFileSync(join(seed, path), text);
  }
  return seed;
}

/** Everything that a sandbox sees of this machine, apart from the checkout. */
export async function planMounts(machine: Machine): Promise<Mounts & { canOverlay(dir: string): boolean }> {
  const { root, home, scratch, commandEnv } = machine;
  for (const [name, dir] of [
    ['home', home],
    ['temporary', scratch],
  ] as const) {
    if (!isWithin(dir, root)) continue;
    const remedy = name === 'home' ? 'Run in a repository below it' : 'Point `TMPDIR` at a folder outside it';
    throw new Fault(`The checkout holds the ${name} folder, ${dir}, which the sandbox must hide. ${remedy}.`, {
      shared: true,
    });
  }
  const [overlays, secrets] = await Promise.all([overlaysWork(machine), secretFiles(machine)]);
  const points = mountPoints();
  // The kernel refuses a layer that has a mount below it.
  const canOverlay = (dir: string) => overlays && !points.some((point) => point !== dir && isWithin(point, dir));
  const { volumes, binds } = sharedFolders(machine, canOverlay);
  const isVisible = (path: string) =>
    [...volumes, ...binds].some((mount) => isWithin(path, mount.target) && ('layers' in mount || mount.source));

  const replaced = [...secrets.map((path): [string, string] => [path, '']), ...machine.files];
  const covers = replaced.flatMap(([path, text], i): Bind[] => {
    const target = isVisible(path) && fs.existsSync(path) ? fs.realpathSync(path) : undefined;
    if (!target || !isVisible(target)) return [];
    if (fs.statSync(target).isDirectory()) return [{ target }];
    fs.writeFileSync(join(scratch, `cover-${i}`), text);
    return [{ target, source: join(scratch, `cover-${i}`) }];
  });
  const certificates = Object.entries(commandEnv)
    .flatMap(([name, path = '']) => (CERTIFICATE_VARIABLES.includes(name.toUpperCase()) ? [path] : []))
    .filter((path) => isAbsolute(path) && fs.existsSync(path) && !isVisible(path) && !isWithin(path, root))
    .filter((path) => !privateFolders(machine).some((dir) => isWithin(dir, path)));
  const seed = seedRoot(
    machine,
    [...machine.files].filter(([path]) => !isVisible(path)),
  );
  return {
    canOverlay,
    volumes: [{ target: '/', layers: [seed], overlay: overlays }, ...volumes],
    binds: [...binds, ...covers, ...[...new Set(certificates)].map((path) => ({ target: path, source: path }))],
  };
}
