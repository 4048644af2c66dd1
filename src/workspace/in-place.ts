import * as fs from 'node:fs';
import { delimiter, join } from 'node:path';
import { isCredentialFile } from './credentials.ts';
import { Folder, parentOf, type RawPath, shown } from './folder.ts';
import type { Env } from './git.ts';
import { discard } from './layers.ts';
import { LocalLauncher, redirectGit } from './local.ts';
import { scanFolder, untrackedIn, type Watched, watch } from './scan.ts';
import { Shell } from './shell.ts';
import { stateAfter, takeSnapshot } from './snapshot.ts';
import { switchFiles } from './switch.ts';
import type { Image, View, Workspace } from './view.ts';
import { writeGitDir } from './view-git.ts';
import type { Site } from './workspace.ts';

const BACKUP_BYTES = 10 * 1024 ** 2;
const PROXY_VARIABLE = /^((https?|all|no)_proxy|TMPDIR)$/i;

/** One state of the checkout's files. Each open view adds one, and takes it away again when it closes. */
interface Frame {
  watched: Watched;
  /** Untracked folders that were there at the start. */
  folders: Set<RawPath>;
  /** The tree to go back to. */
  previous: string;
  /** Untracked files to put back, by the path of their copy. */
  kept: Map<RawPath, string>;
  stop?: () => Promise<void>;
}

/** The checkout itself, switched from tree to tree. Its index and HEAD are never touched. */
class Frames {
  private readonly stack: Frame[] = [];
  private readonly folder: Folder;
  /** What frozen views left behind. It stays until the last frame goes. */
  private readonly installed = new Set<RawPath>();
  private queue: Promise<unknown> = Promise.resolve();

  constructor(private readonly site: Site) {
    this.folder = new Folder(site.root);
  }

  /** One switch at a time. */
  inTurn<T>(job: () => Promise<T>): Promise<T> {
    const result = this.queue.then(job);
    this.queue = result.catch(() => {});
    return result;
  }

  async push(head: string, tree: string): Promise<Frame> {
    const { repository } = this.site;
    const { folder } = this;
    const top = this.stack.at(-1)?.watched;
    const from = top
      ? await stateAfter(repository, top, await scanFolder(repository, top), 'tracked')
      : repository.checkout.files;
    const kept = new Map<RawPath, string>();
    const displace = (path: RawPath) => {
      kept.set(path, this.copy(path));
      folder.remove(path);
    };
    const state = await switchFiles(repository, { folder, from, tree, displace });
    const watched = await watch(repository, { folder, upper: undefined, head, state });
    const scan = await scanFolder(repository, watched);
    for (const path of untrackedIn(scan)) state.untracked.add(path);
    const frame = { watched, folders: new Set(scan.folders), previous: from.tree, kept };
    this.stack.push(frame);
    return frame;
  }

  /** Undoes a frame and those above it. With `keepNew`, the untracked files that it gained stay. */
  async pop(frame: Frame, keepNew = false): Promise<void> {
    const { repository } = this.site;
    const { folder } = this;
    if (!this.stack.includes(frame)) return;
    while (this.stack.at(-1) !== frame) await this.pop(this.stack.at(-1) as Frame);
    await frame.stop?.();
    const { watched } = frame;
    const scan = await scanFolder(repository, watched);
    const from = await stateAfter(repository, watched, scan, 'untracked');
    const gained = untrackedIn(scan).filter((path) => !watched.state.untracked.has(path) && !frame.folders.has(path));
    this.stack.pop();
    if (keepNew) {
      for (const path of gained) this.installed.add(path);
      for (const below of this.stack) for (const path of gained) below.watched.state.untracked.add(path);
    } else {
      for (const path of [...gained, ...(this.stack.length === 0 ? this.installed : [])]) folder.remove(path);
      for (const path of scan.folders.reverse()) if (!frame.folders.has(path)) this.removeIfEmpty(path);
    }
    await switchFiles(repository, { folder, from, tree: frame.previous });
    for (const [path, copy] of frame.kept) this.restore(path, copy);
  }

  /** Keeps copies of the user's small untracked files, which no tree holds. */
  backUp(frame: Frame): void {
    const { loose, files } = this.site.repository.checkout;
    for (const path of new Set([...loose, ...[...files.untracked].filter(isCredentialFile)])) {
      const stat = this.folder.stat(path);
      if (stat?.isFile() && stat.size <= BACKUP_BYTES) frame.kept.set(path, this.copy(path));
    }
  }

  private removeIfEmpty(dir: RawPath): void {
    if (this.folder.at(dir, (entry) => fs.readdirSync(entry).length) === 0) this.folder.remove(dir);
  }

  private copy(path: RawPath): string {
    const copy = join(fs.mkdtempSync(join(this.site.repository.scratch, 'kept-')), 'entry');
    fs.cpSync(join(this.site.root, shown(path)), copy, EXACTLY);
    return copy;
  }

  private restore(path: RawPath, copy: string): void {
    const target = join(this.site.root, shown(path));
    const bothFiles = this.folder.stat(path)?.isFile() && fs.lstatSync(copy).isFile();
    if (bothFiles && fs.readFileSync(copy).equals(fs.readFileSync(target))) return;
    this.folder.make(parentOf(path));
    this.folder.remove(path);
    fs.cpSync(copy, target, EXACTLY);
  }
}

const EXACTLY = { recursive: true, preserveTimestamps: true, verbatimSymlinks: true };

async function openView(site: Site, frames: Frames, env: Env, at: Parameters<Image['open']>[0]): Promise<View> {
  const { repository, root, logs, nextLog } = site;
  const frame = await frames.push(at.head, await repository.git.treeOf(at.tree ?? at.head));
  const dir = fs.mkdtempSync(join(repository.scratch, 'view-'));
  await writeGitDir(repository, join(dir, 'git'), frame.watched, [join(repository.git.dir, 'objects')]);
  const bin = redirectGit(join(dir, 'bin'), {
    env: site.env,
    root,
    from: repository.checkout.gitDir,
    to: join(dir, 'git'),
  });
  const launcher = new LocalLauncher(dir, site.env);
  frame.stop = () => launcher.stop();
  const PATH = [bin, env.PATH].join(delimiter);
  const shell = new Shell({ launcher, root, env: { ...env, PATH }, logs: { path: logs, inView: logs }, nextLog });
  return {
    ...shell.commands(),
    snapshot: () => frames.inTurn(() => takeSnapshot(repository, frame.watched)),
    async freeze() {
      await frames.inTurn(() => frames.pop(frame, true));
      const path = shell.env.PATH?.split(delimiter).filter((entry) => entry !== bin);
      return imageOf(site, frames, { ...shell.env, PATH: path?.join(delimiter) });
    },
    close: () => frames.inTurn(() => frames.pop(frame)),
  };
}

const imageOf = (site: Site, frames: Frames, env: Env): Image => ({
  open: (at) => frames.inTurn(() => openView(site, frames, env, at)),
});

export async function openInPlace(site: Site): Promise<Workspace> {
  const { checkout, scratch } = site.repository;
  const frames = new Frames(site);
  const start = await frames.push(checkout.head, checkout.files.tree);
  frames.backUp(start);
  const local = Object.entries(site.options.env).filter(
    ([name, value]) => value && PROXY_VARIABLE.test(name) && !site.options.secrets(value),
  );
  return {
    root: site.root,
    image: imageOf(site, frames, { ...Object.fromEntries(local), ...site.env }),
    logs: { path: site.logs, inView: site.logs },
    sandboxed: false,
    refusedHosts: () => [],
    async close() {
      await frames.inTurn(() => frames.pop(start));
      await discard(scratch);
    },
  };
}
