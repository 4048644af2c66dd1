import { expect, onTestFinished, test } from 'vitest';
import { connect } from '../../src/github/client.ts';
import { createReader } from '../../src/github/read.ts';
import { startGitHub } from '../support/github/index.js';

async function github() {
  const gh = await startGitHub({ files: { a: 'a' } });
  onTestFinished(() => gh.close());
  const { apiUrl, graphqlUrl, serverUrl, owner, name: repo } = gh;
  const token = gh.token();
  const client = connect({ apiUrl, graphqlUrl, serverUrl, repo: { owner, repo }, token: async () => token, warn() {} });
  const lookUps = [];
  const trusted = async (login) => lookUps.push(login) && login === 'maintainer';
  const approve = (approved) => {
    const approvedAt = gh.maintainer.openIssue({ title: 'The goal', body: '' }).payload.issue.created_at;
    return createReader(client, { trusted, approvedAt, approved });
  };
  return { gh, lookUps, approve };
}

const rows = (answer) => answer.match(/^\{.*/gm).map((line) => JSON.parse(line));

test('the listed routes answer', async () => {
  const { gh, approve } = await github();
  const pull = gh.maintainer.openPull({
    files: { b: 'new line\n' },
    branch: 'fix/b',
    title: 'Add b',
    body: 'Why<!-- hidden -->',
  });
  gh.maintainer.review(pull, { body: 'Fine', state: 'APPROVED' });
  gh.maintainer.reviewComment(pull, { body: 'Here', path: 'b', line: 1 });
  gh.maintainer.release({ tag: 'v1' });
  gh.addCi('main', [{ name: 'CI', jobs: [{ name: 'unit', conclusion: 'failure' }] }]);
  const { read, routes } = approve();
  const [run] = rows(await read('actions/runs'));
  const expected = {
    'pulls?state=all': '"body":"Why"',
    [`GET /repos/${gh.fullName.toUpperCase()}/issues/1`]: '"title":"Add b"',
    'pulls/1/reviews': 'APPROVED',
    'pulls/1/comments': '"line":1',
    'pulls/1/files': '+new line',
    'pulls/1/commits': gh.repo.sha('fix/b'),
    'compare/main...v1': '"ahead_by":0',
    'commits/main': gh.repo.sha('main'),
    'commits/main/check-runs': '"unit"',
    [`actions/runs/${run.id}/jobs`]: '"failure"',
    'releases/latest': '"v1"',
    tags: '"v1"',
    milestones: 'Nothing matches.',
    'issues?per_page=1': 'ask for page=2',
    'issues/99': 'Error: GitHub has no such thing',
  };
  for (const [path, text] of Object.entries(expected)) expect(await read(path), path).toContain(text);
  expect(routes.length).toBeLessThan(500);
  expect(gh.violations).toEqual([]);
});

test.each([
  '/repos/other/repo/issues',
  'commits/../../../other/repo/issues',
  'commits/%2e%2e/secrets',
  'commits/%252e%252e/secrets',
  'commits/%',
  'compare/main...stranger:branch',
  'commits/refs/pull/1/head',
  'commits?sha=pull/1/head',
  'actions/secrets',
  'issues?baseUrl=x',
  '/user',
  '',
])('%j is refused with no request', async (path) => {
  const { gh, approve } = await github();
  expect(await approve().read(path)).toMatch(/^Error: /);
  expect(gh.requests).toEqual([]);
});

test("a stranger's text is quoted if it was there at approval, and withheld if not", async () => {
  const { gh, approve, lookUps } = await github();
  const { stranger, maintainer } = gh;
  const [own, edited, renamed, quiet] = [1, 2, 3, 4].map(() => stranger.openIssue({ title: 'Old', body: 'Old' }));
  const [, changed] = [1, 2].map(() => stranger.comment(quiet, 'Old'));
  const pull = stranger.openPull({ files: { b: 'b' }, fork: true, title: 'Old', body: 'Old' });
  stranger.review(pull, { body: 'Old', state: 'COMMENTED' });
  const { read } = approve({ number: own.number, title: 'Approved', body: 'Approved' });
  stranger.edit(own, 'LATE');
  stranger.edit(edited, 'LATE');
  stranger.rename(renamed, 'LATE');
  stranger.editComment(changed, 'LATE');
  stranger.comment(quiet, 'LATE');
  maintainer.comment(quiet, 'New');
  stranger.review(pull, { body: 'LATE', state: 'COMMENTED' });
  stranger.reviewComment(pull, { body: 'LATE', path: 'b', line: 1 });
  stranger.openPull({ files: { c: 'LATE' }, fork: true, branch: 'LATE', title: 'LATE', body: 'LATE' });

  const standing = async (path) =>
    rows(await read(path)).map((row) => (row.withheld ? 'withheld' : row.quoted ? 'quoted' : row.body));
  expect(await standing('issues/4/comments')).toEqual(['quoted', 'withheld', 'withheld', 'New']);
  expect(await standing('pulls/5/reviews')).toEqual(expect.arrayContaining(['quoted', 'withheld']));
  expect([await standing('issues/1'), await standing('issues/4')]).toEqual([['Approved'], ['quoted']]);
  for (const path of ['issues', 'pulls', 'issues/comments', 'pulls/5/comments', 'pulls/7/files', 'pulls/7/commits']) {
    expect(await read(path), path).toMatch(/withheld/i);
    expect(await read(path), path).not.toContain('LATE');
  }
  expect(lookUps.sort()).toEqual(['maintainer', 'stranger']);

  gh.fail('graphql', { status: 403, times: 9 });
  expect(await standing('issues/4')).toEqual(['withheld']);
});

test('a merge approves a pull request as it stood', async () => {
  const { gh, approve, lookUps } = await github();
  const { read } = approve();
  const pull = gh.stranger.openPull({ files: { b: 'b' }, fork: true, title: 'Add b', body: 'Why' });
  gh.maintainer.merge(pull);
  expect(rows(await read('pulls?state=closed'))).toMatchObject([{ title: 'Add b', state: 'merged' }]);
  expect(lookUps).toEqual([]);
  gh.stranger.edit(pull, 'LATE');
  expect(await read('pulls?state=closed')).not.toContain('LATE');
});

test('an answer fits, and says what was cut', async () => {
  const { gh, approve } = await github();
  for (let i = 0; i < 99; i++) gh.maintainer.openIssue({ title: 'T'.repeat(250), body: '"quoted" '.repeat(300) });
  const { read } = approve();
  const [some, many] = [await read('issues'), await read('issues?per_page=100')];
  expect(Math.max(some.length, many.length)).toBeLessThanOrEqual(30_000);
  expect(rows(some)).toHaveLength(30);
  expect(some).toMatch(/was cut[\s\S]*page=2/);
  expect(many).toContain(`Only the first ${rows(many).length} of this page's 100 rows`);
});

test('a run has 40 reads', async () => {
  const { gh, approve } = await github();
  const { read } = approve();
  for (let i = 0; i < 40; i++) await read('labels');
  expect(await read('labels')).toContain('All 40 reads');
  expect(gh.requests).toHaveLength(40);
});
