import { childOf, nameOf, parentOf, type RawPath, splitPaths } from './folder.ts';
import type { Git } from './git.ts';

export type Kind = 'file' | 'folder' | 'submodule';

export const SUBMODULE = '160000';

/** The paths in a tree. They stay one text until a folder is asked for: 50,000 map entries would cost 20 MB. */
export class Listing {
  private readonly kinds = new Map<RawPath, Kind>([['', 'folder']]);
  /** Where each folder's entries start and end in the text. */
  private readonly spans = new Map<RawPath, [start: number, end: number]>();
  private readonly folders = new Map<RawPath, Map<RawPath, Kind>>();

  private constructor(
    private readonly paths: string,
    containers: string[],
  ) {
    for (const line of containers) {
      this.kinds.set(line.slice(line.indexOf('\t') + 1), line.startsWith(SUBMODULE) ? 'submodule' : 'folder');
    }
    this.measure('', 0);
  }

  static async of(git: Git, tree: string): Promise<Listing> {
    const list = (...flags: string[]) => git.bytes(['ls-tree', '-r', '-z', ...flags, tree]);
    const [paths, containers] = await Promise.all([list('-t', '--name-only'), list('-d')]);
    return new Listing(paths.toString('latin1'), splitPaths(containers));
  }

  /** The entries of a folder, by name. Undefined if the tree has no such folder. */
  entries(dir: RawPath): Map<RawPath, Kind> | undefined {
    const span = this.spans.get(dir);
    if (!span || this.folders.has(dir)) return this.folders.get(dir);
    const entries = new Map<RawPath, Kind>();
    for (let at = span[0]; at < span[1]; ) {
      const end = this.paths.indexOf('\0', at);
      const path = this.paths.slice(at, end);
      entries.set(nameOf(path), this.kinds.get(path) ?? 'file');
      at = this.spans.get(path)?.[1] ?? end + 1;
    }
    this.folders.set(dir, entries);
    return entries;
  }

  kindOf(path: RawPath): Kind | undefined {
    return this.kinds.get(path) ?? this.entries(parentOf(path))?.get(nameOf(path));
  }

  /** Git lists what is in a folder right after the folder. Returns where that ends. */
  private measure(dir: RawPath, start: number): number {
    const prefix = childOf(dir, '');
    let at = start;
    while (at < this.paths.length && this.paths.startsWith(prefix, at)) {
      const end = this.paths.indexOf('\0', at);
      const path = this.paths.slice(at, end);
      at = this.kinds.get(path) === 'folder' ? this.measure(path, end + 1) : end + 1;
    }
    this.spans.set(dir, [start, at]);
    return at;
  }
}
