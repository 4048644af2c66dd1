import { existsSync } from 'node:fs';
import { cp, mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { withoutLogins } from './environment.ts';
import { bytesOf, parentOf, type RawPath } from './folder.ts';
import type { Watched } from './scan.ts';
import { type Repository, Staging } from './staging.ts';

const BRANCH = 'refs/heads/goalpost-work';
/** Git tries every pattern on every untracked file. */
const EXCLUDED_BY_NAME = 500;

/** Patterns that keep files which are nobody's change out of `git status`. */
function excludes({ state, tracked }: Watched): Buffer {
  const outermost = (path: RawPath): RawPath => (tracked.kindOf(parentOf(path)) ? path : outermost(parentOf(path)));
  const paths = [...state.untracked].filter((path) => !tracked.kindOf(path));
  const patterns = new Set(paths.length > EXCLUDED_BY_NAME ? paths.map(outermost) : paths);
  const escaped = (path: RawPath) => path.replace(/[\\*?[ ]/g, '\\$&').replace(/[\r\n]/g, '?');
  return bytesOf([...patterns].map((path) => `/${escaped(path)}\n`).join(''));
}

function configOf({ checkout }: Repository, head: string): string {
  const sha256 = head.length === 64;
  const settings = [
    ['core.repositoryformatversion', sha256 ? '1' : '0'],
    ...(sha256 ? [['extensions.objectformat', 'sha256']] : []),
    ...checkout.settings,
    // A view's files are copies: only their sizes and times match the index.
    ['core.checkStat', 'minimal'],
    ['core.trustctime', 'false'],
    ['gc.auto', '0'],
    ...(checkout.origin ? [['remote "origin".url', withoutLogins(checkout.origin)]] : []),
  ];
  return settings.map(([key = '', value]) => `[${key.replace('.', ']\n\t')} = ${JSON.stringify(value)}\n`).join('');
}

/**
 * Copies in the objects that the checkout lacks. The harness's repository is not lent out whole: it also holds what
 * earlier steps wrote into tracked files, such as a token in `.npmrc`.
 */
export async function packObjects({ git, checkout }: Repository, dir: string, wanted: string[]): Promise<void> {
  await mkdir(join(dir, 'objects/pack'), { recursive: true });
  const input = [...wanted, `^${checkout.head}`, `^${checkout.head}^{tree}`, ''].join('\n');
  const flags = ['--quiet', '--revs', '--local', '--non-empty', '--window=0', '--missing=allow-any'];
  await git.run(['pack-objects', ...flags, join(dir, 'objects/pack/pack')], {
    input,
    config: [['core.fsync', 'none']],
  });
}

async function writeIndex(repository: Repository, dir: string, { head, state }: Watched): Promise<void> {
  const headTree = await repository.git.treeOf(head);
  if (headTree === state.tree && state.absent.size === 0) return cp(state.index, join(dir, 'index'));
  await Staging.use(repository, state.index, async (staging) => {
    await staging.updateIndex(['--skip-worktree'], [...state.absent]);
    await staging.run(['read-tree', '--reset', headTree]);
    await cp(staging.index, join(dir, 'index'));
  });
}

/** Fills a view's own git directory: the checkout's history, branches and tags, and none of its settings or hooks. */
export async function writeGitDir(repository: Repository, dir: string, watched: Watched, objectFolders: string[]) {
  const shallow = join(repository.git.dir, 'shallow');
  for (const name of ['objects/info', 'refs/heads', 'refs/tags', 'info', 'hooks']) {
    await mkdir(join(dir, name), { recursive: true });
  }
  const files = {
    HEAD: `ref: ${BRANCH}\n`,
    [BRANCH]: `${watched.head}\n`,
    config: configOf(repository, watched.head),
    'packed-refs': repository.checkout.refs,
    'info/exclude': excludes(watched),
    'objects/info/alternates': objectFolders.map((path) => `${path}\n`).join(''),
  };
  await Promise.all([
    ...Object.entries(files).map(([name, content]) => writeFile(join(dir, name), content)),
    existsSync(shallow) && cp(shallow, join(dir, 'shallow')),
    writeIndex(repository, dir, watched),
  ]);
}
