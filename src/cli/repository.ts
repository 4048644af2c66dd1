import { join } from 'node:path';
import { Fault } from '../goal/errors.ts';
import { workingTree } from '../workspace/checkout.ts';
import { type Env, Git, GitError } from '../workspace/git.ts';

/** The working tree that the command was typed in. */
export interface Local {
  root: string;
  /** The folder that the command was typed in, from the root, with a closing slash. Empty at the root. */
  prefix: string;
  /** The user's repository. In a linked worktree its `dir` is that worktree's own part of it. */
  git: Git;
  commonDir: string;
}

/** The files as they are on disk, committed on top of HEAD in the harness's repository. */
export interface Files {
  commit: string;
  tree: string;
  /** Undefined before the first commit. */
  head: string | undefined;
}

export async function findLocal(env: Env, cwd: string): Promise<Local> {
  const args = ['--path-format=absolute', '--show-toplevel', '--show-prefix', '--git-dir', '--git-common-dir'];
  const found = await new Git('', env).run(['rev-parse', ...args], { cwd, env: { GIT_DIR: undefined } }).catch(refuse);
  const [root = '', prefix = '', gitDir = '', commonDir = ''] = found.split('\n');
  return { root: join(root), prefix, git: new Git(gitDir, env), commonDir };
}

function refuse(cause: unknown): never {
  if (!(cause instanceof GitError)) throw new Fault('Goalpost needs git, which is not on the PATH.', { cause });
  if (/not a git repository|must be run in a work tree/.test(cause.stderr)) {
    throw new Fault('This folder is not in a git working tree. Change to one, or run `git init` here.', { cause });
  }
  throw cause;
}

/** The object that a name stands for, if there is one. */
export function resolve(git: Git, name: string): Promise<string | undefined> {
  return git.run(['rev-parse', '--quiet', '--verify', name]).catch((error: unknown) => {
    if (error instanceof GitError && error.exitCode === 1) return undefined;
    throw error;
  });
}

export async function readFiles(local: Local, harness: Git): Promise<Files> {
  const [head, tree] = await Promise.all([
    resolve(local.git, 'HEAD'),
    workingTree(local.git, harness, local.root, { untracked: true }),
  ]);
  if (head && tree === (await harness.treeOf(head))) return { commit: head, tree, head };
  return { commit: await harness.commit(tree, head ? [head] : [], 'Uncommitted work'), tree, head };
}
