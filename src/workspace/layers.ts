import { linkSync, mkdirSync, realpathSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { Fault } from '../goal/errors.ts';
import { execute } from './bubblewrap.ts';
import { find, findCredentials, SYSTEM_PATH } from './credentials.ts';
import { Folder, makeWay, parentOf } from './folder.ts';
import { Listing } from './listing.ts';
import { type Mounts, OVERLAY_OPTIONS, type Volume } from './mounts.ts';
import type { Repository } from './staging.ts';
import { isWithin } from './toolchains.ts';

const system = { env: { PATH: SYSTEM_PATH, LC_ALL: 'C' } };

async function copyFolder(from: string, to: string, { skipGit = false } = {}): Promise<void> {
  mkdirSync(to, { recursive: true });
  const entries = ['.', '-mindepth', '1', '-maxdepth', '1', ...(skipGit ? ['!', '-name', '.git'] : [])];
  const copy = ['cp', '-a', '--no-preserve=ownership', '--reflink=auto', '-t', to];
  try {
    await execute('find', [...entries, '-exec', ...copy, '{}', '+'], { ...system, cwd: from });
  } catch (cause) {
    // A file that we may not read, or that has just gone, would not be there for a command either.
    const { stderr = '' } = cause as { stderr?: string };
    const failure = stderr.split('\n').find((line) => line && !/Permission denied|No such file/.test(line));
    if (stderr && !failure) return;
    throw new Fault(`${from} could not be copied for the sandbox (${failure}). Check that the disk has room.`, {
      cause,
    });
  }
}

/** Removes a folder that a sandbox wrote, whatever modes it left. Neither program follows a symlink inside it. */
export async function discard(dir: string): Promise<void> {
  const script = 'chmod -R u+rwX -- "$0"; rm -rf -- "$0"';
  await execute('sh', ['-c', script, dir], system).catch(() => {});
}

/** The sandbox has one user and one group, and an overlay cannot write to what belongs to another. A copy is ours. */
async function hasOtherOwners(dir: string): Promise<boolean> {
  const other = ['(', '!', '-uid', `${process.getuid?.()}`, '-o', '!', '-gid', `${process.getgid?.()}`, ')'];
  return (
    (await find(dir, ['.', '-name', '.git', '-prune', '-o', ...other, '-writable', '-print0', '-quit'])).length > 0
  );
}

/** The checkout as a volume, without its git directory and its untracked credential files. */
export async function checkoutVolume(
  repository: Repository,
  options: { root: string; copy: boolean; canOverlay(dir: string): boolean },
): Promise<Volume> {
  const { git, checkout, scratch } = repository;
  const real = realpathSync(options.root);
  const copied = options.copy || !options.canOverlay(real) || (await hasOtherOwners(real));
  const source = copied ? join(scratch, 'checkout') : real;
  if (copied) await copyFolder(real, source, { skipGit: true });
  const [found, tracked] = await Promise.all([findCredentials(source), Listing.of(git, checkout.files.tree)]);
  const credentials = found.filter((path) => !tracked.kindOf(path));
  if (copied) {
    for (const path of credentials) new Folder(source).remove(path);
    return { target: options.root, layers: [source], overlay: options.canOverlay(source) };
  }
  // To an overlay, the device 0:0 means that the layers below have no such file.
  const [mask, whiteout] = [join(scratch, 'mask'), join(scratch, 'whiteout')];
  await execute('mknod', [whiteout, 'c', '0', '0'], system);
  for (const path of credentials) linkSync(whiteout, makeWay(mask, path));
  return { target: options.root, layers: [mask, source], overlay: true };
}

/** One view's writable side of each volume, in folders named by the volume's number. */
export class Layers {
  constructor(
    readonly dir: string,
    readonly mounts: Mounts,
  ) {}

  /** Where a volume's writes go: an overlay's upper layer, or the whole copy. */
  written(i: number): string {
    return join(this.dir, `${i}`);
  }

  /** The volume with all of its layers, in the holder's mount namespace. */
  merged(i: number): string {
    return this.mounts.volumes[i]?.overlay ? join(this.dir, `${i}-merged`) : this.written(i);
  }

  /** Makes the folders and copies. Returns the overlays as an fstab, with paths from `dir`. */
  async prepare(): Promise<string> {
    const lines = await Promise.all(
      this.mounts.volumes.map(async ({ layers, overlay }, i) => {
        if (!overlay) return copyFolder(layers[0] as string, this.written(i)).then(() => '');
        for (const name of [`${i}`, `${i}-work`, `${i}-merged`]) mkdirSync(join(this.dir, name));
        // Links, because mount options have room neither for long paths nor for commas and colons.
        for (const [n, layer] of layers.entries()) symlinkSync(layer, join(this.dir, `${i}-${n}`));
        const lower = layers.map((_, n) => `${i}-${n}`).join(':');
        return `overlay ${i}-merged overlay lowerdir=${lower},upperdir=${i},workdir=${i}-work,${OVERLAY_OPTIONS}\n`;
      }),
    );
    this.secureMountPoints();
    return lines.join('');
  }

  /** The same mounts, with this view's writes as their top layer. */
  frozen(): Volume[] {
    return this.mounts.volumes.map((volume, i) => ({
      ...volume,
      layers: [this.written(i), ...(volume.overlay ? volume.layers : [])],
    }));
  }

  /** Bubblewrap follows a symlink that setup left on the way to a mount point, and could create it outside. */
  private secureMountPoints(): void {
    const { volumes, binds } = this.mounts;
    const all = [...volumes, ...binds].sort((a, b) => b.target.length - a.target.length);
    for (const mount of all) {
      const { target } = mount;
      const outer = all.find((other) => other.target !== target && isWithin(target, other.target));
      const i = volumes.indexOf(outer as Volume);
      if (!outer || i < 0 || (i > 0 && volumes[i]?.overlay)) continue;
      const folder = new Folder(this.written(i));
      const path = Buffer.from(relative(outer.target, target)).toString('latin1');
      const isFile = 'source' in mount && mount.source && statSync(mount.source).isFile();
      folder.make(isFile ? parentOf(path) : path);
      if (!isFile) continue;
      folder.remove(path);
      folder.at(path, (entry) => writeFileSync(entry, ''));
    }
  }
}
