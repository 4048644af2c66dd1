import { describe, expect, test } from 'vitest';
import { forbidden, savable } from '../../src/proof/forbidden.ts';
import { repository } from './repository.js';

const SECRET = 'dummy-secret-value';
const FILES = {
  'src/a.js': 'a\n',
  'vendor/lib/x.js': 'x\n',
  'app/[id]/page.js': 'page\n',
  '文档/说明.md': '说明\n',
  '.github/workflows/ci.yml': 'on: push\n',
  'compose.yml': `password: ${SECRET}\n`,
};

async function tried(script, patterns = [], merge) {
  const repo = await repository(FILES);
  const tree = repo.treeAfter(script);
  const rules = {
    git: repo.git,
    base: { ...repo.base, merge },
    contract: { protected: patterns },
    holdsSecret: (content) => content.includes(SECRET),
  };
  const failure = await forbidden(tree, await repo.git.changes(repo.baseTree, tree), rules);
  const saved = await repo.git.changes(repo.baseTree, await savable(tree, rules));
  return { failure, saved: saved.map(({ path }) => path) };
}

describe('protected paths', () => {
  test.each([
    ['an edit', 'echo y > vendor/lib/x.js', 'vendor/lib/x.js'],
    ['a new file', 'echo y > vendor/new.js', 'vendor/new.js'],
    ['a rename out', 'mv vendor/lib/x.js x.js', 'vendor/lib/x.js'],
    ['a deletion', 'rm -r vendor', 'vendor/lib/x.js'],
    ['a mode change', 'chmod +x vendor/lib/x.js', 'vendor/lib/x.js'],
    ['a link in place of the folder', 'rm -r vendor; ln -s src vendor', 'vendor'],
    ['a file in place of the folder', 'rm -r vendor; echo y > vendor', 'vendor'],
    ['a link in place of a folder above', 'mv .github hub; ln -s hub .github', '.github'],
    ['a link where a protected folder could be', 'ln -s ../src .github/actions', '.github/actions'],
  ])('%s is refused and is not saved', async (_, script, path) => {
    const { failure, saved } = await tried(`${script}; echo b > src/a.js`, ['vendor/']);
    expect(failure).toMatchObject({ kind: 'protected', reason: expect.stringContaining(path) });
    expect(saved).toContain('src/a.js');
    expect(saved.filter((name) => /^(vendor|\.github)/.test(name))).toEqual([]);
  });

  test.each([
    './vendor',
    'vendor\\lib\\',
    ' vendor/ \r',
    'docs/\r\nvendor/**',
    '`vendor/`',
    'Vendor/',
    '.\\vendor\\lib\\x.js',
  ])('the pattern %j is understood', async (pattern) => {
    expect((await tried('echo y > vendor/lib/x.js', [pattern])).failure?.kind).toBe('protected');
    expect((await tried('echo y > src/a.js', [pattern])).failure).toBeUndefined();
  });

  test.each([
    ['app/[id]/', 'app/[id]/page.js'],
    ['文档/', '文档/说明.md'],
  ])('%s is taken as a name', async (pattern, path) => {
    expect((await tried(`echo y > '${path}'`, [pattern])).failure?.reason).toContain(path);
  });

  test('an exception lifts a pattern of the contract, and never a fixed one', async () => {
    expect((await tried('echo y > src/a.js', ['src/*', '!src/a.js'])).failure).toBeUndefined();
    expect((await tried('echo y > .github/workflows/ci.yml', ['!.github/workflows/'])).failure?.kind).toBe('protected');
  });

  test('only the always-protected files are offered as a patch', async () => {
    const both = await tried('echo y | tee vendor/lib/x.js .github/workflows/ci.yml src/a.js', ['vendor/']);
    expect(both.failure.patch.match(/^diff .*/gm)).toEqual([expect.stringContaining('.github/workflows/ci.yml')]);
    expect((await tried('echo y > vendor/lib/x.js', ['vendor/'])).failure).not.toHaveProperty('patch');
  });
});

describe('secrets', () => {
  test.each([
    ['a file', `echo ${SECRET} > leak`],
    ['a name', `touch ${SECRET}`],
    ['a link', `ln -s ${SECRET} leak`],
    ['a large binary, across two pieces', `(head -c 5242875 /dev/zero; echo ${SECRET}) > leak`],
    ['a new line of a file that had one', `echo "copy: ${SECRET}" >> compose.yml`],
    ['a workflow', `echo ${SECRET} > .github/workflows/ci.yml`],
  ])('one in %s is neither passed, saved nor repeated', async (_, script) => {
    const { failure, saved } = await tried(script);
    expect(failure).toBeDefined();
    expect(JSON.stringify(failure)).not.toContain(SECRET);
    expect(saved).toEqual([]);
  });

  test('a file that held the value before may be edited', async () => {
    expect(await tried('echo "port: 1" >> compose.yml')).toEqual({ failure: undefined, saved: ['compose.yml'] });
  });
});

test('conflict markers count only in the files that were in conflict', async () => {
  const merge = { conflicts: ['src/a.js'] };
  const marked = (path) => `printf '<<<<<<< ours\\r\\na\\r\\n' > ${path}`;
  expect((await tried(marked('src/a.js'), [], merge)).failure.reason).toBe('Conflict markers are left in src/a.js.');
  expect((await tried(marked('src/b.js'), [], merge)).failure).toBeUndefined();
  expect((await tried("printf 'Title\\n=======\\n' > src/a.js", [], merge)).failure).toBeUndefined();
});
