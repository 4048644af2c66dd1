import { closeSync, fstatSync, mkdirSync, writeFileSync } from 'node:fs';
import {
  childOf,
  copyOut,
  type Folder,
  joinPaths,
  makeWay,
  nameOf,
  parentOf,
  type RawPath,
  shown,
  splitPaths,
  under,
} from './folder.ts';
import { GitError } from './git.ts';
import { type Repository, Staging } from './staging.ts';

export interface Entry {
  path: RawPath;
  isFolder: boolean;
}

export type Ignored = (entries: Entry[]) => Promise<Set<RawPath>>;

const RULES_BYTES = 1 << 20;

async function matches(rules: Staging, entries: Entry[]): Promise<RawPath[]> {
  // Git looks on disk to learn whether a rule for folders applies.
  for (const { path, isFolder } of entries) {
    if (isFolder && nameOf(path) !== '.gitignore') mkdirSync(under(rules.files, path), { recursive: true });
  }
  const input = joinPaths(entries.map(({ path }) => `./${path}`));
  try {
    const out = await rules.run(['check-ignore', '--no-index', '-z', '--stdin'], input, { GIT_LITERAL_PATHSPECS: '0' });
    return splitPaths(out).map((path) => path.slice(2));
  } catch (error) {
    if (error instanceof GitError && error.exitCode === 1) return [];
    throw error;
  }
}

function copyRules(folder: Folder, path: RawPath, to: Staging): void {
  const stat = folder.stat(path);
  const fd = stat?.isFile() && stat.mode & 0o400 ? folder.open(path) : undefined;
  if (fd === undefined) return;
  copyOut(fd, Math.min(fstatSync(fd).size, RULES_BYTES), makeWay(to.files, path));
  closeSync(fd);
}

/** Tells what is ignored by the rules of `head` or by those now in the folder: new rules can only leave more out. */
export function withIgnoreRules<T>(
  repository: Repository,
  { folder, head }: { folder: Folder; head: string },
  use: (ignored: Ignored) => Promise<T>,
): Promise<T> {
  const loaded = new Set<RawPath>();
  async function load(entries: Entry[], committed: Staging, current: Staging) {
    const files: RawPath[] = [];
    for (const { path } of entries) {
      for (let dir = parentOf(path); !loaded.has(dir); dir = parentOf(dir)) {
        loaded.add(dir);
        files.push(childOf(dir, '.gitignore'));
      }
    }
    const blobs = await repository.git.blobs(files.map((path) => `${head}:${shown(path)}`));
    files.forEach((path, i) => {
      if (blobs[i]) writeFileSync(makeWay(committed.files, path), blobs[i]);
      copyRules(folder, path, current);
    });
  }
  return Staging.use(repository, undefined, (committed) =>
    Staging.use(repository, undefined, (current) =>
      use(async (entries) => {
        if (entries.length === 0) return new Set();
        await load(entries, committed, current);
        return new Set((await Promise.all([matches(committed, entries), matches(current, entries)])).flat());
      }),
    ),
  );
}
