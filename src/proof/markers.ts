import type { Failure } from '../goal/evidence.ts';
import type { Git } from '../workspace/git.ts';
import { textsAt } from './blobs.ts';
import { list } from './wording.ts';

const MARKER = '^(<{7}|>{7}|[|]{7})( |$)';

/** Fails a tree in which any file, moved or not, has more conflict markers than it has on the base. */
export async function leftMarkers(git: Git, base: string, tree: string): Promise<Failure | undefined> {
  const paths = await git.list(['diff-tree', '-r', '-z', '--name-only', `-G${MARKER}`, base, tree]);
  const [before, after] = await Promise.all([textsAt(git, base, paths), textsAt(git, tree, paths)]);
  const count = (text = ''): number => text.match(new RegExp(MARKER, 'gm'))?.length ?? 0;
  const marked = paths.filter((_, index) => count(after[index]) > count(before[index]));
  if (marked.length === 0) return undefined;
  return {
    kind: 'checks',
    reason: `Conflict markers are left in ${list(marked)}.`,
    detail: `Your work was carried onto a newer base. Resolve each conflict so that the intent of both sides is kept, and remove the markers: ${list(marked, 200)}.`,
  };
}
