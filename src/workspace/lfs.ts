import { createHash, randomUUID } from 'node:crypto';
import { existsSync, lstatSync, mkdirSync, type PathLike, readFileSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { copyOut } from './folder.ts';
import type { Repository } from './staging.ts';

// git-lfs itself is not run on a view's files: it would take a server's address from their `.lfsconfig`.
const VERSION = 'version https://git-lfs.github.com/spec/v1\n';
const POINTER_BYTES = 1024;

const objectPath = (gitDir: string, oid: string) => join(gitDir, 'lfs/objects', oid.slice(0, 2), oid.slice(2, 4), oid);

function oidIn(text: string): string | undefined {
  return text.startsWith(VERSION) ? /^oid sha256:([0-9a-f]{64})$/m.exec(text)?.[1] : undefined;
}

/** The file that holds what a pointer file stands for, if it is one and its content is on this machine. */
export function lfsContent({ git, checkout }: Repository, pointer: PathLike): string | undefined {
  const stat = lstatSync(pointer);
  const oid = stat.isFile() && stat.size < POINTER_BYTES && oidIn(readFileSync(pointer, 'latin1'));
  if (!oid) return undefined;
  return [git.dir, ...checkout.objectFolders.map(dirname)].map((dir) => objectPath(dir, oid)).find(existsSync);
}

/** Stores an open file as an LFS object in the harness's repository, and returns what goes into the tree. */
export function lfsPointer({ git }: Repository, fd: number, size: number): Buffer {
  const incoming = join(git.dir, `lfs-${randomUUID()}`);
  const hash = createHash('sha256');
  copyOut(fd, size, incoming, (bytes) => hash.update(bytes));
  const stored = lstatSync(incoming).size;
  const small = stored < POINTER_BYTES ? readFileSync(incoming) : undefined;
  if (small && (stored === 0 || oidIn(small.toString('latin1')))) {
    rmSync(incoming);
    return small;
  }
  const oid = hash.digest('hex');
  mkdirSync(dirname(objectPath(git.dir, oid)), { recursive: true });
  renameSync(incoming, objectPath(git.dir, oid));
  return Buffer.from(`${VERSION}oid sha256:${oid}\nsize ${stored}\n`);
}
