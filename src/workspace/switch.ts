import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import type { FileState } from './checkout.ts';
import { childOf, type Folder, joinPaths, nameOf, parentOf, type RawPath, splitPaths, under } from './folder.ts';
import { lfsContent } from './lfs.ts';
import { SUBMODULE } from './listing.ts';
import { type Repository, Staging } from './staging.ts';

interface Change {
  path: RawPath;
  before: string;
  after: string;
  oid: string;
}

export interface Switch {
  folder: Folder;
  from: FileState;
  tree: string;
  /** Takes an untracked file out of the way of a tracked one. By default it is deleted. */
  displace?: (path: RawPath) => void;
}

const NOTHING = '000000';
const isFile = (mode: string) => mode !== NOTHING && mode !== SUBMODULE;

async function changesBetween(staging: Staging, from: string, to: string): Promise<Change[]> {
  const fields = splitPaths(await staging.run(['diff-tree', '-r', '-z', '--no-renames', from, to]));
  const changes: Change[] = [];
  for (let i = 0; i < fields.length; i += 2) {
    const [before = '', after = '', , oid = ''] = (fields[i] as string).slice(1).split(' ');
    changes.push({ path: fields[i + 1] as string, before, after, oid });
  }
  return changes;
}

/** A sparse checkout is also a partial clone: what lies outside it may never have been fetched. */
async function unfetched(staging: Staging, changes: Change[]): Promise<Set<string>> {
  const out = await staging.run(['cat-file', '--batch-check'], changes.map(({ oid }) => `${oid}\n`).join(''));
  return new Set(out.toString().match(/^\w+(?= missing$)/gm));
}

/** Python trusts compiled code whose source has the same size and was written in the same second. */
function forgetCompiled(folder: Folder, path: RawPath): void {
  if (!path.endsWith('.py')) return;
  const cache = childOf(parentOf(path), '__pycache__');
  if (!folder.stat(cache)?.isDirectory()) return;
  const prefix = nameOf(path).slice(0, -'py'.length);
  for (const name of folder.within(cache, (pinned) => fs.readdirSync(pinned, 'latin1'))) {
    if (name.startsWith(prefix)) folder.remove(childOf(cache, name));
  }
  folder.prune(cache);
}

function place(staged: Buffer, content: fs.PathLike, entry: Buffer): void {
  const stat = fs.lstatSync(staged);
  if (stat.isSymbolicLink()) {
    fs.symlinkSync(fs.readlinkSync(staged, 'buffer'), entry);
  } else {
    fs.copyFileSync(content, entry, fs.constants.COPYFILE_EXCL);
    fs.chmodSync(entry, stat.mode);
  }
  // The time that the index has for it. It is fresh, so build tools see the change.
  fs.lutimesSync(entry, stat.atimeMs / 1000, stat.mtimeMs / 1000);
}

async function writeFiles(repository: Repository, staging: Staging, { folder, displace }: Switch, files: Change[]) {
  const paths = files.map(({ path }) => path);
  await staging.run(['checkout-index', '--index', '--force', '-z', '--stdin'], joinPaths(paths));
  const filters = await staging.filters(paths);
  const clear = displace ?? ((path: RawPath) => folder.remove(path));
  for (const path of paths) {
    const staged = under(staging.files, path);
    const content = filters.get(path) === 'lfs' ? lfsContent(repository, staged) : undefined;
    folder.make(parentOf(path), clear);
    if (folder.stat(path)) clear(path);
    folder.at(path, (entry) => place(staged, content ?? staged, entry));
  }
  await staging.forgetSizes([...filters.keys()]);
}

/** Rewrites those files of a folder in which `tree` differs from what it holds. Nothing may be running in it. */
export async function switchFiles(repository: Repository, options: Switch): Promise<FileState> {
  const { folder, from, tree } = options;
  const to = { ...from, tree, untracked: new Set(from.untracked), absent: new Set(from.absent) };
  if (tree === from.tree) return to;
  return Staging.use(repository, from.index, async (staging) => {
    const [changes] = await Promise.all([
      changesBetween(staging, from.tree, tree),
      staging.run(['read-tree', '--reset', tree]),
    ]);
    const wanted = changes.filter(({ after }) => isFile(after));
    const missing = from.absent.size > 0 ? await unfetched(staging, wanted) : new Set();
    for (const { path, before, after, oid } of changes) {
      if (isFile(before)) folder.remove(path);
      forgetCompiled(folder, path);
      if (after === NOTHING) folder.prune(before === SUBMODULE ? path : parentOf(path));
      if (before === SUBMODULE && after === NOTHING) to.untracked.add(path);
      if (missing.has(oid)) to.absent.add(path);
      else to.absent.delete(path);
    }
    for (const { path, after } of changes) if (after === SUBMODULE) folder.make(path, options.displace);
    const files = wanted.filter(({ oid }) => !missing.has(oid));
    if (files.length > 0) await writeFiles(repository, staging, options, files);
    to.index = join(repository.scratch, `index-${randomUUID()}`);
    fs.renameSync(staging.index, to.index);
    return to;
  });
}
