import { readdirSync, type Stats } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { FileState } from './checkout.ts';
import { childOf, type Folder, isMissing, nameOf, type RawPath, statOf, under } from './folder.ts';
import { type Entry, withIgnoreRules } from './ignore-rules.ts';
import { Listing } from './listing.ts';
import type { Repository } from './staging.ts';

/** A folder, and what it held when a view was opened on it. */
export interface Watched {
  folder: Folder;
  /** An overlay's upper layer. What it does not name has not changed, which saves a walk of the whole checkout. */
  upper: string | undefined;
  head: string;
  state: FileState;
  tracked: Listing;
  stamps: Map<RawPath, string>;
  since: number;
}

export interface Scan {
  /** Tracked files that may have changed. */
  touched: RawPath[];
  removed: RawPath[];
  added: RawPath[];
  /** Untracked folders that were searched for new files, each before those inside it. */
  folders: RawPath[];
  /** Files and whole folders that stay out of the tree, changed or not. */
  left: (Entry & { why: string })[];
}

const SUBMODULE_EDIT = 'inside a submodule';
const UNREADABLE = 'not readable';
const GENERATED =
  /^(__pycache__|\.(pytest|mypy|ruff)_cache|\.hypothesis|\.tox|\.nox|\.gradle|\.nyc_output|node_modules|.*\.egg-info)$/;
const GENERATED_FILE = /^(\.coverage|\.eslintcache|\.DS_Store|nohup\.out|.*\.pyc)$/;
/** At the root only: elsewhere such a file may be a fixture. */
const COVERAGE_REPORT = /^((c|cover|coverage)\.out|coverage\.xml|lcov\.info|\.coverage\..*)$/;
/** An entry that shows the folder around it to be a tool's. */
const GENERATED_MARK = /^(CACHEDIR\.TAG|pyvenv\.cfg|maven-status|lcov-report|bdist\.(linux|macosx|win).*)$/;
/** Git refuses these, because some file system reads each as `.git`. */
const RESERVED = /(^|\\)(\.git|git~1)[. ]*($|[:\\])/i;
const LONGEST_PATH = 1024;
/** File times advance in ticks of up to 10 ms. */
const CLOCK_TICK_MS = 12;
const NAMED_CHANGES = 10;

const stampOf = (stat: Stats) => `${stat.ino} ${stat.size} ${stat.ctimeMs}`;

function namesIn(path: Buffer): Set<RawPath> {
  try {
    return new Set(readdirSync(path, 'latin1'));
  } catch (error) {
    if (isMissing(error)) return new Set();
    throw error;
  }
}

/** The entries of a folder, with the status of those that may have changed. Undefined if it cannot be read. */
function entriesOf({ folder, upper }: Watched, dir: RawPath): Map<RawPath, Stats | undefined> | undefined {
  try {
    const written = upper === undefined ? undefined : namesIn(under(upper, dir));
    return folder.within(dir, (pinned) => {
      const status = (name: RawPath) => (written?.has(name) === false ? undefined : statOf(under(pinned, name)));
      return new Map(readdirSync(pinned, 'latin1').map((name) => [name, status(name)]));
    });
  } catch (error) {
    if (isMissing(error) || (error as NodeJS.ErrnoException).code === 'EACCES') return undefined;
    throw error;
  }
}

/** Walks the tracked folders. Returns the untracked entries that it meets, without entering them. */
function walkTracked(watched: Watched, scan: Scan, see: (path: RawPath, stat: Stats) => void): Entry[] {
  const { tracked, state } = watched;
  const others: Entry[] = [];
  function remove(path: RawPath): void {
    const inside = tracked.entries(path);
    if (!inside && !state.absent.has(path)) scan.removed.push(path);
    for (const [name, kind] of inside ?? []) if (kind !== 'submodule') remove(childOf(path, name));
  }
  const queue = [''];
  for (const dir of queue) {
    const entries = entriesOf(watched, dir);
    if (!entries) scan.left.push({ path: dir, isFolder: true, why: UNREADABLE });
    for (const [name, kind] of tracked.entries(dir) ?? []) {
      if (entries?.has(name) === false && kind !== 'submodule') remove(childOf(dir, name));
    }
    for (const [name, stat] of entries ?? []) {
      const path = childOf(dir, name);
      if (!stat || path === '.git') continue;
      const kind = tracked.kindOf(path);
      const isFolder = stat.isDirectory();
      if (kind === 'submodule') scan.left.push({ path, isFolder, why: SUBMODULE_EDIT });
      else if (kind === 'folder' && isFolder) queue.push(path);
      else if (kind === 'file' && !isFolder) see(path, stat);
      else {
        if (kind) remove(path);
        others.push({ path, isFolder });
      }
    }
  }
  return others;
}

const emptyScan = (): Scan => ({ touched: [], removed: [], added: [], folders: [], left: [] });

export async function watch(
  { git }: Repository,
  at: Pick<Watched, 'folder' | 'upper' | 'head' | 'state'>,
): Promise<Watched> {
  const since = Date.now() + 1;
  const watched: Watched = { ...at, tracked: await Listing.of(git, at.state.tree), stamps: new Map(), since };
  walkTracked(watched, emptyScan(), (path, stat) => watched.stamps.set(path, stampOf(stat)));
  await sleep(Math.max(0, since + CLOCK_TICK_MS - Date.now()));
  return watched;
}

function whyLeftOut({ state }: Watched, { path, isFolder }: Entry, ignored: Set<RawPath>): string | undefined {
  if (ignored.has(path)) return 'ignored by git';
  if (state.untracked.has(path)) return 'untracked before the run, or written by setup';
  if (RESERVED.test(nameOf(path)) || (isFolder && nameOf(path) === '.gitignore')) return 'a name that git reserves';
  if (path.length > LONGEST_PATH) return 'its path is too long';
  if ((isFolder ? GENERATED : GENERATED_FILE).test(nameOf(path))) return 'generated by a tool';
  return !isFolder && COVERAGE_REPORT.test(path) ? 'generated by a tool' : undefined;
}

function whyNotEntered(entries: Map<RawPath, unknown> | undefined): string | undefined {
  if (!entries) return UNREADABLE;
  if (entries.has('.git')) return 'a git repository of its own';
  return [...entries.keys()].some((name) => GENERATED_MARK.test(name)) ? 'generated by a tool' : undefined;
}

/** What has changed in a folder since it was first watched. */
export async function scanFolder(repository: Repository, watched: Watched): Promise<Scan> {
  const scan = emptyScan();
  let level = walkTracked(watched, scan, (path, stat) => {
    if (watched.stamps.get(path) !== stampOf(stat)) scan.touched.push(path);
  });
  if (level.length === 0) return scan;
  // One level at a time, so that an ignored folder is never entered.
  await withIgnoreRules(repository, watched, async (ignoredAmong) => {
    while (level.length > 0) {
      const ignored = await ignoredAmong(level.filter(({ path }) => !RESERVED.test(nameOf(path))));
      level = level.flatMap((entry) => {
        let why = whyLeftOut(watched, entry, ignored);
        const entries = !why && entry.isFolder ? entriesOf(watched, entry.path) : new Map<RawPath, Stats>();
        why ??= whyNotEntered(entries);
        if (why) scan.left.push({ ...entry, why });
        else (entry.isFolder ? scan.folders : scan.added).push(entry.path);
        return [...(why ? [] : (entries ?? []))].flatMap(([name, stat]) =>
          stat ? [{ path: childOf(entry.path, name), isFolder: stat.isDirectory() }] : [],
        );
      });
    }
  });
  return scan;
}

/** The files written at or below an entry that is left out, or the folder itself if they are many. */
export function writtenIn(watched: Watched, { path, isFolder, why }: Scan['left'][number]): RawPath[] {
  if (why === UNREADABLE) return [`${path}/`];
  const isNew = (stat?: Stats) => stat !== undefined && stat.ctimeMs > watched.since;
  if (!isFolder) return isNew(watched.folder.stat(path)) ? [path] : [];
  const written: RawPath[] = [];
  const queue = [path];
  for (const dir of queue) {
    for (const [name, stat] of dir.length > LONGEST_PATH ? [] : (entriesOf(watched, dir) ?? [])) {
      if (stat?.isDirectory()) queue.push(childOf(dir, name));
      else if (isNew(stat) && written.push(childOf(dir, name)) > NAMED_CHANGES) return [`${path}/`];
    }
  }
  return written;
}

/** Everything untracked that a scan met. */
export function untrackedIn({ added, left }: Scan): RawPath[] {
  const untracked = left.filter(({ why }) => why !== SUBMODULE_EDIT && why !== UNREADABLE);
  return [...added, ...untracked.map(({ path }) => path)];
}
