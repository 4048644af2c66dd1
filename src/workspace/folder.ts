import * as fs from 'node:fs';
import { posix } from 'node:path';

const { O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK, O_RDONLY } = fs.constants;

/**
 * A path from the checkout's root, one character to a byte, because a file name need not be UTF-8.
 * The root itself is the empty path.
 */
export type RawPath = string;

export const bytesOf = (path: RawPath): Buffer => Buffer.from(path, 'latin1');
export const shown = (path: RawPath): string => bytesOf(path).toString();
export const childOf = (dir: RawPath, name: RawPath): RawPath => (dir ? `${dir}/${name}` : name);
export const parentOf = (path: RawPath): RawPath => path.slice(0, Math.max(0, path.lastIndexOf('/')));
export const nameOf = (path: RawPath): RawPath => posix.basename(path);
export const under = (dir: string, path: RawPath): Buffer => Buffer.concat([Buffer.from(`${dir}/`), bytesOf(path)]);
export const splitPaths = (list: Buffer): RawPath[] => list.toString('latin1').split('\0').slice(0, -1);
export const joinPaths = (paths: Iterable<RawPath>): Buffer => bytesOf([...paths].map((path) => `${path}\0`).join(''));

/** `under`, with the folders above the path made. For the harness's own folders only. */
export function makeWay(dir: string, path: RawPath): Buffer {
  fs.mkdirSync(under(dir, parentOf(path)), { recursive: true });
  return under(dir, path);
}

export function isMissing(error: unknown): boolean {
  return ['ENOENT', 'ENOTDIR', 'ELOOP'].includes((error as NodeJS.ErrnoException).code ?? '');
}

export const statOf = (path: fs.PathLike): fs.Stats | undefined => fs.lstatSync(path, { throwIfNoEntry: false });

/** Files that untrusted code has written, or is still writing. No symlink among them is ever followed. */
export class Folder {
  constructor(readonly path: string) {}

  /** Calls `use` with a path to `dir` that stays true even if a process swaps its parts for symlinks meanwhile. */
  within<T>(dir: RawPath, use: (pinned: string) => T): T {
    if (process.platform !== 'linux') return use(this.checked(dir));
    let fd = fs.openSync(this.path, O_RDONLY | O_DIRECTORY);
    try {
      for (const name of dir ? dir.split('/') : []) {
        const next = fs.openSync(under(`/proc/self/fd/${fd}`, name), O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
        fs.closeSync(fd);
        fd = next;
      }
      return use(`/proc/self/fd/${fd}`);
    } finally {
      fs.closeSync(fd);
    }
  }

  /** As `within`, for one entry. Undefined if it, or a folder above it, is not there. */
  at<T>(path: RawPath, use: (entry: Buffer) => T): T | undefined {
    try {
      return this.within(parentOf(path), (pinned) => use(under(pinned, nameOf(path))));
    } catch (error) {
      if (isMissing(error)) return undefined;
      throw error;
    }
  }

  stat(path: RawPath): fs.Stats | undefined {
    return this.at(path, statOf);
  }

  /** Opens a regular file for reading. */
  open(path: RawPath): number | undefined {
    const fd = this.at(path, (entry) => fs.openSync(entry, O_RDONLY | O_NOFOLLOW | O_NONBLOCK));
    if (fd === undefined || fs.fstatSync(fd).isFile()) return fd;
    fs.closeSync(fd);
    return undefined;
  }

  /** Only while nothing runs in the folder: `rmSync` walks by name. */
  remove(path: RawPath): void {
    this.at(path, (entry) => fs.rmSync(entry, { recursive: true, force: true }));
  }

  /** Removes `dir` and the folders above it, for as long as they are empty. */
  prune(dir: RawPath): void {
    try {
      for (let path = dir; path; path = parentOf(path)) this.at(path, fs.rmdirSync);
    } catch {
      // It holds something, and so does every folder above it.
    }
  }

  /** Makes `dir` a real folder. Whatever else stands in its way goes to `clear`. */
  make(dir: RawPath, clear = (path: RawPath) => this.remove(path)): void {
    if (!dir || this.stat(dir)?.isDirectory()) return;
    this.make(parentOf(dir), clear);
    if (this.stat(dir)) clear(dir);
    this.at(dir, (entry) => fs.mkdirSync(entry));
  }

  /** Without /proc a folder cannot be pinned. No sandbox exists there either, so a plain check is enough. */
  private checked(dir: RawPath): string {
    for (let path = dir; path; path = parentOf(path)) {
      if (!fs.lstatSync(under(this.path, path)).isDirectory()) {
        throw Object.assign(new Error(`${shown(path)} is not a folder`), { code: 'ENOTDIR' });
      }
    }
    return `${this.path}/${shown(dir)}`;
  }
}

const chunk = Buffer.allocUnsafe(1 << 16);

/** Copies the first `size` bytes of an open file, however far it grows meanwhile. */
export function copyOut(fd: number, size: number, to: fs.PathLike, see?: (bytes: Buffer) => void): void {
  const out = fs.openSync(to, 'w');
  try {
    for (let at = 0; at < size; ) {
      const count = fs.readSync(fd, chunk, 0, Math.min(chunk.length, size - at), at);
      if (count === 0) break;
      see?.(chunk.subarray(0, count));
      fs.writeFileSync(out, chunk.subarray(0, count));
      at += count;
    }
  } finally {
    fs.closeSync(out);
  }
}
