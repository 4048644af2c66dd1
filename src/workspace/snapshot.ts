import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import type { FileState } from './checkout.ts';
import { copyOut, type Folder, makeWay, nameOf, type RawPath, shown } from './folder.ts';
import { GitError } from './git.ts';
import { lfsPointer } from './lfs.ts';
import { type Scan, scanFolder, untrackedIn, type Watched, writtenIn } from './scan.ts';
import { type Repository, Staging } from './staging.ts';
import type { Snapshot } from './view.ts';

/** GitHub's limits for a file, and for an LFS object on its smallest plan. */
const FILE_BYTES = 100 * 1024 ** 2;
const LFS_BYTES = 2 * 1024 ** 3;

type Dropped = Snapshot['dropped'];

interface Source {
  folder: Folder;
  path: RawPath;
  filter: string | undefined;
}

/** Copies one file out of a view. Returns the reason if it cannot be stored. */
function stage(repository: Repository, staging: Staging, { folder, path, filter }: Source): string | undefined {
  const found = folder.stat(path);
  if (found?.isSymbolicLink()) {
    if (nameOf(path).toLowerCase() === '.gitmodules') return 'git allows no symlink of this name';
    const target = folder.at(path, (entry) => fs.readlinkSync(entry, 'buffer'));
    if (target) fs.symlinkSync(target, makeWay(staging.files, path));
    return target ? undefined : 'it changed while it was read';
  }
  if (filter && filter !== 'lfs') return `it needs the git filter "${filter}", which cannot run here`;
  const fd = found?.isFile() ? folder.open(path) : undefined;
  if (fd === undefined) return 'not a regular file';
  try {
    const { size, mode } = fs.fstatSync(fd);
    if (size > (filter ? LFS_BYTES : FILE_BYTES)) return `larger than ${filter ? '2 GB' : '100 MB'}`;
    const staged = makeWay(staging.files, path);
    if (filter) fs.writeFileSync(staged, lfsPointer(repository, fd, size));
    else copyOut(fd, size, staged);
    fs.chmodSync(staged, mode & 0o100 ? 0o755 : 0o644);
    // A time that no index entry has, so that git reads the file.
    fs.utimesSync(staged, 1, 1);
    return undefined;
  } finally {
    fs.closeSync(fd);
  }
}

async function addFiles(repository: Repository, staging: Staging, folder: Folder, paths: RawPath[]): Promise<Dropped> {
  if (paths.length === 0) return [];
  const filters = await staging.filters(paths);
  const dropped: Dropped = [];
  const staged = paths.filter((path) => {
    let why: string | undefined;
    try {
      why = stage(repository, staging, { folder, path, filter: filters.get(path) });
    } catch (error) {
      if (!['EACCES', 'EINVAL', 'ENXIO'].includes((error as NodeJS.ErrnoException).code ?? '')) throw error;
      why = 'not readable';
    }
    if (why) dropped.push({ path: shown(path), why });
    return !why;
  });
  const refused = await addToIndex(staging, staged);
  await staging.forgetSizes(staged.filter((path) => filters.has(path)));
  return [...dropped, ...refused];
}

/** Git refuses a whole batch for one file, such as text that is not in its declared encoding. Halving finds it. */
async function addToIndex(staging: Staging, paths: RawPath[]): Promise<Dropped> {
  try {
    await staging.updateIndex(['--add', '--replace'], paths);
    return [];
  } catch (error) {
    if (!(error instanceof GitError) || !/encod|BOM/.test(error.stderr)) throw error;
    if (paths.length === 1)
      return paths.map((path) => ({ path: shown(path), why: 'not in the encoding that .gitattributes names' }));
    const half = paths.length >> 1;
    return [...(await addToIndex(staging, paths.slice(0, half))), ...(await addToIndex(staging, paths.slice(half)))];
  }
}

/** The watched tree with these changes, and the files among them that could not be stored. */
async function store(repository: Repository, { folder, state }: Watched, files: RawPath[], removed: RawPath[]) {
  if (files.length + removed.length === 0) return { state, dropped: [] };
  return Staging.use(repository, state.index, async (staging) => {
    // Attribute files go last, so that an edit to one does not change how the other files are stored.
    const isAttributes = (path: RawPath) => nameOf(path) === '.gitattributes';
    const dropped: Dropped[] = [];
    for (const group of [files.filter((path) => !isAttributes(path)), files.filter(isAttributes)]) {
      dropped.push(await addFiles(repository, staging, folder, group));
    }
    await staging.updateIndex(['--force-remove'], removed);
    const tree = (await staging.run(['write-tree', '--missing-ok'])).toString().trim();
    const index = join(repository.scratch, `index-${randomUUID()}`);
    fs.renameSync(staging.index, index);
    return { state: { ...state, tree, index }, dropped: dropped.flat() };
  });
}

export async function takeSnapshot(repository: Repository, watched: Watched): Promise<Snapshot> {
  const scan = await scanFolder(repository, watched);
  const { state, dropped } = await store(repository, watched, [...scan.touched, ...scan.added], scan.removed);
  if (state !== watched.state) fs.rmSync(state.index);
  const left = scan.left.flatMap((entry) =>
    writtenIn(watched, entry).map((path) => ({ path: shown(path), why: entry.why })),
  );
  return { tree: state.tree, dropped: [...dropped, ...left], written: scan.touched.map(shown) };
}

/** What a scanned folder now amounts to, with its new files either in the tree or counted as untracked. */
export async function stateAfter(
  repository: Repository,
  watched: Watched,
  scan: Scan,
  added: 'tracked' | 'untracked',
): Promise<FileState> {
  const files = added === 'tracked' ? [...scan.touched, ...scan.added] : scan.touched;
  const { state } = await store(repository, watched, files, scan.removed);
  const absent = new Set(state.absent);
  for (const path of files) absent.delete(path);
  const others = untrackedIn(added === 'tracked' ? { ...scan, added: [] } : scan);
  return { ...state, absent, untracked: new Set([...state.untracked, ...others]) };
}
