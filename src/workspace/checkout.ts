import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { cp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { isCredentialFile } from './credentials.ts';
import { Folder, joinPaths, type RawPath, splitPaths } from './folder.ts';
import { Git, type GitOptions } from './git.ts';

/** What the files of an image or a view amount to. */
export interface FileState {
  tree: string;
  /** An index of `tree` that remembers the files' sizes and times, so that git need not read them all. */
  index: string;
  /** Files and whole folders that are there, but are nobody's change. */
  untracked: Set<RawPath>;
  /** Files of `tree` that a sparse checkout leaves out. */
  absent: Set<RawPath>;
}

/** What views need to know of the real checkout, read once. */
export interface Checkout {
  head: string;
  gitDir: string;
  files: FileState;
  /** Untracked files that no rule ignores. */
  loose: RawPath[];
  /** Branches and tags, in the format of `packed-refs`. */
  refs: Buffer;
  /** Those of its settings that decide how files are stored. */
  settings: [key: string, value: string][];
  origin: string | undefined;
  objectFolders: string[];
}

const STORAGE_SETTING = /^core\.(autocrlf|eol|filemode|symlinks|precomposeunicode)$/;

/** Runs the checkout's git with another index, and with what it writes going to the harness's repository. */
function aside(checkout: Git, git: Git, root: string, index: string) {
  const options: GitOptions = {
    cwd: root,
    env: { GIT_WORK_TREE: root, GIT_INDEX_FILE: index, GIT_OBJECT_DIRECTORY: join(git.dir, 'objects') },
    config: [
      ['core.splitIndex', 'false'],
      ['core.untrackedCache', 'false'],
      ['core.safecrlf', 'false'],
      ['core.sparseCheckout', 'false'],
      ['index.sparse', 'false'],
      ['lfs.storage', join(git.dir, 'lfs')],
    ],
  };
  return (args: string[], input?: Buffer) => checkout.bytes(args, { ...options, input });
}

type Run = ReturnType<typeof aside>;

/** Copies the checkout's index without the marks that make git overlook a file on disk. Returns the files left out. */
async function copyIndex(checkout: Git, run: Run, root: string, index: string): Promise<RawPath[]> {
  const source = await checkout.run(['rev-parse', '--path-format=absolute', '--git-path', 'index']);
  // Its time tells git which entries were written too recently to be trusted.
  if (existsSync(source)) await cp(source, index, { preserveTimestamps: true });
  const marked = (await run(['ls-files', '-v', '-z'])).toString('latin1').match(/(?<=^|\0)[Ssh] [^\0]+/g) ?? [];
  const folder = new Folder(root);
  const absent = new Set(marked.filter((line) => line[0] !== 'h' && !folder.stat(line.slice(2))));
  const present = marked.filter((line) => !absent.has(line)).map((line) => line.slice(2));
  for (const flag of present.length > 0 ? ['--no-skip-worktree', '--no-assume-unchanged'] : []) {
    await run(['update-index', flag, '-z', '--stdin'], joinPaths(present));
  }
  return [...absent].map((line) => line.slice(2));
}

/** The checkout's files as they are on disk, as a tree in the harness's repository. The checkout is left as it is. */
export async function workingTree(
  checkout: Git,
  git: Git,
  root: string,
  { untracked }: { untracked: boolean },
): Promise<string> {
  const index = join(git.dir, `index-${randomUUID()}`);
  const run = aside(checkout, git, root, index);
  try {
    await copyIndex(checkout, run, root, index);
    await run(['add', '--update']);
    if (untracked) {
      const others = splitPaths(await run(['ls-files', '--others', '--exclude-standard', '-z']));
      // A trailing slash marks a repository of its own.
      const files = others.filter((path) => !path.endsWith('/') && !isCredentialFile(path));
      await run(['update-index', '--add', '--replace', '-z', '--stdin'], joinPaths(files));
    }
    return (await run(['write-tree', '--missing-ok'])).toString().trim();
  } finally {
    await rm(index, { force: true });
  }
}

async function readFiles(checkout: Git, git: Git, at: { root: string; index: string; tree: string }) {
  const { root, index, tree } = at;
  const run = aside(checkout, git, root, index);
  const absent = await copyIndex(checkout, run, root, index);
  await run(['read-tree', '--reset', tree]);
  const flags = ['--porcelain', '-z', '--no-renames', '--untracked-files=all', '--ignore-submodules=all'];
  const status = splitPaths(await run(['status', ...flags, '--ignored=matching']));
  if (absent.length > 0) await run(['update-index', '--no-skip-worktree', '-z', '--stdin'], joinPaths(absent));
  const marked = (mark: string) =>
    status.filter((line) => line.startsWith(mark)).map((line) => line.slice(3).replace(/\/$/, ''));
  const loose = marked('??');
  return { loose, files: { tree, index, untracked: new Set([...loose, ...marked('!!')]), absent: new Set(absent) } };
}

export async function readCheckout(
  git: Git,
  at: { root: string; index: string; head: string; tree: string },
): Promise<Checkout> {
  const checkout = new Git(join(at.root, '.git'), git.env);
  const [files, gitDir, refs, config, counts] = await Promise.all([
    readFiles(checkout, git, at),
    checkout.run(['rev-parse', '--absolute-git-dir']),
    checkout.bytes(['for-each-ref', '--format=%(objectname) %(refname)', 'refs/heads', 'refs/remotes', 'refs/tags']),
    checkout.list(['config', '--list', '-z']),
    git.run(['count-objects', '-v']),
  ]);
  const settings = new Map(config.map((entry) => entry.split('\n', 2) as [string, string]));
  return {
    ...files,
    head: at.head,
    gitDir,
    refs,
    settings: [...settings].filter(([key, value]) => value && STORAGE_SETTING.test(key)),
    origin: settings.get('remote.origin.url'),
    objectFolders: [...counts.matchAll(/^alternate: (.*)$/gm)].map(([, path = '']) =>
      path.startsWith('"') ? JSON.parse(path) : path,
    ),
  };
}
