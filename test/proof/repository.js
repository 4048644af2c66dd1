import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { Git } from '../../src/workspace/git.ts';

export const env = {
  PATH: process.env.PATH,
  HOME: process.env.HOME,
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_CONFIG_NOSYSTEM: '1',
};

export function scratch() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'proof-')));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function writeFiles(root, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
}

/** A checkout with one commit. Files that its .gitignore lists are there too, as after an earlier step. */
export async function repository(files) {
  const folder = scratch();
  const root = join(folder, 'checkout');
  const sh = (script) => execFileSync('bash', ['-ec', script], { cwd: root, env, encoding: 'utf8' }).trim();
  mkdirSync(root);
  writeFiles(root, files);
  const commit = sh(`git init -qb main; git add -A
    git -c user.name=maintainer -c user.email=maintainer@example.com commit -qm Start --allow-empty; git rev-parse HEAD`);
  const checkout = new Git(join(root, '.git'), env);
  const git = await Git.borrow(checkout, join(folder, 'harness.git'));
  return {
    folder,
    root,
    checkout,
    git,
    sh,
    base: { commit },
    baseTree: await git.treeOf(commit),
    /** The tree that writing these files, or running this script, makes of the base. */
    treeAfter(change) {
      if (typeof change === 'string') sh(change);
      else writeFiles(root, change);
      return sh('git add -Af; git write-tree; git reset -q --hard');
    },
    show: async (tree, path) => (await git.blobs([`${tree}:${path}`]))[0]?.toString(),
  };
}

export const check = (command, more) => ({ command, expect: 'success', static: false, ...more });
export const lint = (command, more) => check(command, { static: true, ...more });
export const search = (command) => lint(command, { expect: 'no-matches' });

export const contractWith = (parts) => ({
  checks: [],
  criteria: [],
  invariants: [],
  protected: [],
  setup: [],
  build: [],
  testsMayChange: false,
  definitionsMayChange: false,
  needsCi: false,
  aboutCi: false,
  mergeBase: false,
  limits: {},
  ...parts,
});
