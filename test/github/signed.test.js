import { join } from 'node:path';
import { Octokit } from '@octokit/rest';
import { expect, onTestFinished, test } from 'vitest';
import { createSignedCommit } from '../../src/github/signed.ts';
import { Git } from '../../src/workspace/git.ts';
import { startGitHub } from '../support/github/index.js';
import { scratch } from '../support/scratch.js';

const BINARY = Buffer.from([0, 255, 254, 1]);
const FILES = { keep: 'keep', gone: 'gone', 'run.sh': 'true', file: 'f', 'folder/a': 'a', 'old.bin': BINARY };

async function repository({ token, prepare } = {}) {
  const gh = await startGitHub({ files: FILES });
  onTestFinished(() => gh.close());
  prepare?.(gh);
  const git = new Git(join(scratch(), 'git'), { PATH: process.env.PATH });
  await git.run(['init', '--quiet', '--bare']);
  await git.run(['fetch', '--quiet', gh.repo.git(['rev-parse', '--absolute-git-dir']), 'refs/heads/*:refs/heads/*']);
  const github = {
    api: new Octokit({ baseUrl: gh.apiUrl, auth: gh.token(token) }),
    repo: { owner: gh.owner, repo: gh.name },
  };
  const base = gh.repo.sha('main');

  /** Each change is `[path, content, mode]`, and no content deletes. */
  async function sign(changes, parents = [base]) {
    const entries = [];
    for (const [path, content, mode = '100644'] of changes) {
      const oid = content === undefined || mode === '160000' ? base : await git.writeBlob(content);
      entries.push({ path, mode: content === undefined ? '000000' : mode, oid });
    }
    const tree = await git.edit(base, entries);
    const sha = await createSignedCommit(github, git, { tree, parents, message: 'Change it' });
    expect(gh.repo.git(['log', '-1', '--format=%T %P %s', sha])).toBe(`${tree} ${parents.join(' ')} Change it`);
    expect([gh.repo.sha('main'), gh.violations]).toEqual([base, []]);
  }
  return { gh, github, base, sign };
}

test('every kind of change arrives, and only bytes that are new and not text cost a request', async () => {
  const { gh, sign } = await repository();
  await sign([
    ['gone'],
    ['run.sh', 'true', '100755'],
    ['old.bin'],
    ['moved.bin', BINARY],
    ['link', 'keep', '120000'],
    ['module', '', '160000'],
    ['名 前/"odd".txt', '\uFEFFé\r\nno final newline'],
    ['latin1.txt', Buffer.from([0xe9])],
    ['empty', ''],
  ]);
  expect([gh.find('git/blobs').length, gh.find('git/trees').length]).toEqual([2, 1]);
});

test('a file becomes a folder, and a folder a file', async () => {
  await (await repository()).sign([['file'], ['folder/a'], ['file/a', 'x'], ['folder', 'y']]);
});

test('many files go in chunks', async () => {
  const { gh, sign } = await repository();
  await sign(Array.from({ length: 120 }, (_, i) => [`many/${i}`, 'same']));
  expect(gh.requests).toHaveLength(3);
});

test('a merge has both parents, and uploads nothing that they hold', async () => {
  const theirs = Buffer.from([0, 1, 2]);
  const prepare = (gh) => gh.maintainer.push({ branch: 'other', from: 'main', files: { 'new.bin': theirs } });
  const { gh, base, sign } = await repository({ prepare });
  await sign([['new.bin', theirs]], [base, gh.repo.sha('other')]);
  expect(gh.find('git/blobs')).toEqual([]);
});

test('a personal token gets the remedy', async () => {
  const { sign } = await repository({ token: { kind: 'personal', login: 'maintainer' } });
  await expect(sign([['a', 'a']])).rejects.toThrow('`app-client-id`');
});

test('a tree that differs is never committed', async () => {
  const { gh, github, sign } = await repository();
  github.api.hook.before('request', (request) => request.tree.pop());
  await expect(
    sign([
      ['a', 'a'],
      ['b', 'b'],
    ]),
  ).rejects.toThrow('in place of the proven tree');
  expect(gh.find('git/commits')).toEqual([]);
});
