import { closeSync, existsSync, mkdirSync, mkdtempSync, openSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { ensureBubblewrap } from './bubblewrap.ts';
import type { FileState } from './checkout.ts';
import { Folder } from './folder.ts';
import type { Env } from './git.ts';
import { hostPolicy } from './hosts.ts';
import { checkoutVolume, discard, Layers } from './layers.ts';
import { type Bind, planMounts, type Volume } from './mounts.ts';
import { type NetworkRules, PROXY_ENV } from './network.ts';
import { INBOX, Sandbox } from './sandbox.ts';
import { scanFolder, watch } from './scan.ts';
import { Shell } from './shell.ts';
import { stateAfter, takeSnapshot } from './snapshot.ts';
import type { Repository } from './staging.ts';
import { switchFiles } from './switch.ts';
import { readToolSettings } from './tool-settings.ts';
import { which } from './toolchains.ts';
import type { Image, View, Workspace } from './view.ts';
import { packObjects, writeGitDir } from './view-git.ts';
import type { Site } from './workspace.ts';

const LOGS = '/run/goalpost/logs';

/** All that an image is. The checkout is the last of its volumes. */
interface Contents {
  volumes: Volume[];
  files: FileState;
  env: Env;
}

interface Host {
  site: Site;
  bwrap: string;
  binds: Bind[];
  /** The checkout's object folders, as views see them. */
  objectFolders: string[];
  network: NetworkRules;
  /** What `close` waits for: views being opened, and folders being discarded. */
  pending: Set<Promise<unknown>>;
  open: Set<() => Promise<void>>;
  closed: boolean;
}

function tracked<T>(host: Host, job: Promise<T>): Promise<T> {
  const settled: Promise<unknown> = job.catch(() => {}).then(() => host.pending.delete(settled));
  host.pending.add(settled);
  return job;
}

async function startSandbox(host: Host, volumes: Volume[], dir: string, role: 'worker' | 'proof') {
  const { root, logs } = host.site;
  for (const name of ['inbox', 'git']) mkdirSync(join(dir, name), { recursive: true });
  const own = [
    { source: join(dir, 'inbox'), target: INBOX },
    ...(role === 'worker' ? [{ source: logs, target: LOGS }] : []),
  ];
  const layers = new Layers(dir, { volumes, binds: [...host.binds, ...own] });
  const writable = { [join(root, '.git')]: join(dir, 'git') };
  const sandbox = await Sandbox.start({ bwrap: host.bwrap, layers, writable, network: host.network });
  // Held open, so that the files can still be read if the sandbox dies.
  const fd = openSync(sandbox.reach(layers.merged(volumes.length - 1)), 'r');
  let stopping: Promise<void> | undefined;
  const stop = () => {
    stopping ??= sandbox.stop().then(() => {
      closeSync(fd);
      host.open.delete(stop);
    });
    return stopping;
  };
  host.open.add(stop);
  const upper = volumes.at(-1)?.overlay ? layers.written(volumes.length - 1) : undefined;
  return { sandbox, layers, stop, folder: new Folder(`/proc/self/fd/${fd}`), upper };
}

async function openView(host: Host, contents: Contents, at: Parameters<Image['open']>[0]): Promise<View> {
  const { repository, root, logs, nextLog } = host.site;
  if (host.closed) throw new Error('The workspace is closed.');
  const dir = mkdtempSync(join(repository.scratch, 'view-'));
  const tree = await repository.git.treeOf(at.tree ?? at.head);
  const packed = tracked(host, packObjects(repository, join(dir, 'git'), [at.head]));
  const { sandbox, layers, stop, folder, upper } = await startSandbox(host, contents.volumes, dir, at.role);
  const state = await switchFiles(repository, { folder, from: contents.files, tree });
  const watched = await watch(repository, { folder, upper, head: at.head, state });
  await Promise.all([packed, writeGitDir(repository, join(dir, 'git'), watched, host.objectFolders)]);
  const shell = new Shell({ launcher: sandbox, root, env: contents.env, logs: { path: logs, inView: LOGS }, nextLog });
  let frozen = false;
  const whileOpen = async <T>(job: () => Promise<T>) => {
    if (!host.open.has(stop)) throw new Error('The view is closed.');
    return job();
  };
  return {
    ...shell.commands(),
    snapshot: () => whileOpen(() => takeSnapshot(repository, watched)),
    freeze: () =>
      whileOpen(async () => {
        frozen = true;
        await sandbox.stop();
        const files = await stateAfter(repository, watched, await scanFolder(repository, watched), 'untracked');
        await stop();
        return imageOf(host, { volumes: layers.frozen(), files, env: shell.env });
      }),
    async close() {
      await stop();
      if (frozen) return;
      if (state.index !== contents.files.index) rmSync(state.index, { force: true });
      void tracked(host, discard(dir));
    },
  };
}

const imageOf = (host: Host, contents: Contents): Image => ({
  open: (at) => tracked(host, openView(host, contents, at)),
});

/** Lends the checkout's objects, without the lists that point from one object folder to the next. */
function objectBinds({ checkout, git }: Repository): { binds: Bind[]; objectFolders: string[] } {
  const lent = (i: number) => `/run/goalpost/git/${i}`;
  mkdirSync(join(git.dir, 'lfs/objects'), { recursive: true });
  const binds = checkout.objectFolders.flatMap((source, i): Bind[] => {
    const lfs = join(source, '../lfs/objects');
    return [
      { source, target: `${lent(i)}/objects` },
      ...(existsSync(join(source, 'info/alternates')) ? [{ target: `${lent(i)}/objects/info` }] : []),
      ...(existsSync(lfs) ? [{ source: lfs, target: `${lent(i)}/lfs/objects` }] : []),
    ];
  });
  // git-lfs looks for its own objects beside each borrowed folder.
  const own = lent(checkout.objectFolders.length);
  binds.push({ target: `${own}/objects` }, { source: join(git.dir, 'lfs/objects'), target: `${own}/lfs/objects` });
  return { binds, objectFolders: [...checkout.objectFolders, own].map((_, i) => `${lent(i)}/objects`) };
}

export async function openSandboxed(site: Site): Promise<Workspace> {
  const { repository, root, options } = site;
  const { env, secrets, signal } = options;
  const home = resolve(env.HOME || homedir());
  const settings = readToolSettings({ home, env, secrets }, { lfs: which('git-lfs', env) !== undefined });
  const policy = hostPolicy({ ...options, mirrors: settings.mirrors });
  const bwrap = await ensureBubblewrap(env, { mayInstall: env.RUNNER_ENVIRONMENT === 'github-hosted', signal });
  // Java takes the home folder from the user database, not from HOME.
  const java = { MAVEN_OPTS: `-Duser.home=${home}`, GRADLE_USER_HOME: join(home, '.gradle') };
  // The sandbox has one user, so root cannot give an archive's files their owners.
  const commandEnv = { ...java, TAR_OPTIONS: '--no-same-owner', ...site.env, HOME: home, ...PROXY_ENV };
  const hidden = [repository.git.dir, repository.checkout.gitDir, options.scratch];
  const machine = { bwrap, root, home, scratch: repository.scratch, env, commandEnv, hidden, files: settings.files };
  const { volumes, binds, canOverlay } = await planMounts(machine);
  const checkout = await checkoutVolume(repository, { root, copy: options.copyCheckout, canOverlay });
  const objects = objectBinds(repository);
  const network = { policy, env: { ALL_PROXY: settings.proxy, ...env }, refused: new Set<string>() };
  const host: Host = {
    site,
    bwrap,
    binds: [...binds, ...objects.binds],
    objectFolders: objects.objectFolders,
    network,
    pending: new Set(),
    open: new Set(),
    closed: false,
  };
  return {
    root,
    image: imageOf(host, { volumes: [...volumes, checkout], files: repository.checkout.files, env: commandEnv }),
    logs: { path: site.logs, inView: LOGS },
    sandboxed: true,
    refusedHosts: () => [...network.refused],
    async close() {
      host.closed = true;
      await Promise.all(host.pending);
      await Promise.all([...host.open].map((stop) => stop()));
      await discard(repository.scratch);
    },
  };
}
