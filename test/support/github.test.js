import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { createAppAuth } from '@octokit/auth-app';
import { Octokit } from '@octokit/rest';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startGitHub } from './github/index.js';
import { prepareJob } from './runner.js';

const log = { debug() {}, info() {}, warn() {}, error() {} };

async function scene(settings, tokenOptions) {
  const gh = await startGitHub(settings);
  onTestFinished(gh.close);
  const octokit = new Octokit({ baseUrl: gh.apiUrl, auth: gh.token(tokenOptions), log });
  const api = (route, options) => octokit.request(route.replace('~', `/repos/${gh.fullName}`), options);
  return { gh, octokit, api };
}

async function clone(gh, options) {
  const { env } = await prepareJob({ gh, event: gh.maintainer.dispatch(), ...options });
  const cwd = env.GITHUB_WORKSPACE;
  const shell = (script) =>
    promisify(execFile)('bash', ['-ec', script], { cwd, env }).then(
      ({ stdout }) => stdout,
      (error) => `FAILED ${error.stderr}`,
    );
  await shell('git config user.name worker; git config user.email worker@example.com');
  const commit = (path, text = 'text') =>
    shell(`mkdir -p "$(dirname ${path})"; echo ${text} > ${path}; git add .; git commit -m change`);
  return { shell, commit };
}

describe('git', () => {
  test.each([
    [
      'a workflow file',
      {},
      '.github/workflows/x.yml',
      'refs/goalpost/1',
      '(refusing to allow a GitHub App to create or update workflow `.github/workflows/x.yml` without `workflows` permission)',
    ],
    [
      'a protected branch',
      { protectedBranches: ['main'] },
      'a',
      'refs/heads/main',
      /GH006: Protected branch update failed for refs\/heads\/main\..*\(protected branch hook declined\)/s,
    ],
    [
      'an unsigned commit',
      { rules: [{ type: 'required_signatures' }] },
      'a',
      'refs/heads/b',
      /GH013.*verified signatures.*\(push declined due to repository rule violations\)/s,
    ],
    [
      'a secret',
      { pushProtection: ['text'] },
      'a',
      'refs/goalpost/1',
      /GITHUB PUSH PROTECTION.*Push cannot contain secrets/s,
    ],
    ["a pull request's ref", {}, 'a', 'refs/pull/1/head', 'deny updating a hidden ref'],
  ])('refuses %s', async (_, settings, path, ref, message) => {
    const { gh } = await scene(settings);
    const { shell, commit } = await clone(gh);
    await commit(path);
    const before = gh.repo.refs();
    expect(await shell(`git push origin HEAD:${ref}`)).toMatch(message);
    expect(gh.repo.refs()).toEqual(before);
    expect(gh.violations).toEqual([]);
  });

  test('needs a token that may write', async () => {
    const { gh } = await scene();
    const reader = await clone(gh, { permissions: { contents: 'read' }, checkout: { credentials: 'v4' } });
    expect(await reader.shell('git push origin HEAD:refs/heads/b')).toMatch(/denied to github-actions\[bot\].*403/s);
    const nobody = await clone(gh, { checkout: { credentials: false } });
    expect(await nobody.shell('GIT_TERMINAL_PROMPT=0 git fetch')).toMatch('could not read Username');
  });

  test('an atomic push is all or nothing, and a plain one is not', async () => {
    const { gh } = await scene({ protectedBranches: ['main'] });
    const { shell, commit } = await clone(gh);
    await commit('a');
    await shell('git push --atomic origin HEAD:main HEAD:refs/heads/b');
    expect(gh.branches()).toEqual(['main']);
    await shell('git push origin HEAD:main HEAD:refs/heads/b');
    expect(gh.branches()).toEqual(['b', 'main']);
    await shell('git push origin :b');
    expect(gh.branches()).toEqual(['main']);
  });

  test("serves submodules, and a fork's head by ref and by SHA", async () => {
    const { gh } = await scene({ submodules: { 'vendor/lib': { 'lib.txt': 'lib' } } });
    const { number } = gh.stranger.openPull({ fork: true, files: { a: 'one' } });
    const sha = gh.stranger.push({ fork: true, branch: 'feature', files: { a: 'two' } });
    const { shell } = await clone(gh, { checkout: { submodules: true } });
    const fetched = `git fetch -q origin ${sha}; git fetch -q origin refs/pull/${number}/head; git show FETCH_HEAD:a`;
    expect(await shell(`cat vendor/lib/lib.txt; ${fetched}`)).toBe('libtwo');
    expect(gh.branches()).toEqual(['main']);
  });
});

describe('REST', () => {
  test.each(['2022-11-28', '2026-03-10'])('replies fit the description of %s', async (version) => {
    const ci = () => ({
      runs: [{ conclusion: 'failure', annotations: [{ message: 'no' }] }],
      checks: [{}],
      statuses: [{}],
    });
    const files = { '.github/workflows/ci.yml': 'on: [push, workflow_dispatch]' };
    const { gh, api } = await scene(
      { ci, files, rules: [{ type: 'deletion' }] },
      { permissions: { actions: 'write' } },
    );
    const issue = gh.stranger.openIssue({ labels: ['bug'] });
    const comment = gh.maintainer.comment(issue, 'Hello');
    gh.maintainer.rename(issue, 'Renamed');
    gh.maintainer.release({ tag: 'v1' });
    const pull = gh.maintainer.openPull({ files: { a: 'a\n' }, body: 'Fixes #1' });
    const inline = gh.maintainer.reviewComment(pull, { path: 'a', body: 'Why?' });
    gh.maintainer.review(pull, { body: 'Fine' });
    gh.maintainer.merge(pull);
    const run = gh.runs.find(({ event }) => event === 'pull_request');
    const [job] = run.jobs;
    const reads = `issues?state=all issues/events issues/comments issues/1 issues/2 issues/1/events issues/1/timeline issues/2/timeline
      issues/1/comments issues/comments/${comment.id} pulls?state=all pulls/2 pulls/2/files pulls/2/commits pulls/2/reviews
      pulls/2/comments pulls/comments/${inline.id} collaborators/triager/permission branches branches/main rules/branches/a/b commits
      commits/main commits/${run.sha}/pulls compare/v1...main tags releases labels milestones git/ref/heads/main git/matching-refs/heads
      git/trees/main git/commits/${run.sha} actions/runs actions/runs/${run.id} actions/runs/${run.id}/jobs actions/jobs/${job.id}
      actions/workflows actions/workflows/ci.yml/runs commits/main/check-runs commits/main/status check-runs/${job.id}/annotations`;
    const headers = { 'x-github-api-version': version };
    for (const path of reads.split(/\s+/)) await api(`GET ~/${path}`, { headers });
    for (const route of ['GET ~', 'GET /users/maintainer']) await api(route, { headers });
    await api('POST ~/issues/1/reactions', { headers, content: 'eyes' });
    await api(`PATCH ~/issues/comments/${comment.id}`, { headers, body: 'Edited' });
    await api(`POST ~/pulls/2/comments/${inline.id}/replies`, { headers, body: 'Because' });
    const dispatched = await api('POST ~/actions/workflows/ci.yml/dispatches', { headers, ref: 'main' });
    const { data } = await api('PATCH ~/pulls/2', { headers, title: 'New' });
    expect(gh.violations).toEqual([]);
    expect([dispatched.status, 'merge_commit_sha' in data]).toEqual(
      version === '2022-11-28' ? [204, true] : [200, false],
    );
    expect(gh.issue(1).state).toBe('closed');
  });

  test('refuses pull requests as GitHub does, and holds the runs of those it accepts', async () => {
    const { gh, api } = await scene({
      draftsAllowed: false,
      ci: ({ event }) => (event === 'pull_request' ? [{}] : []),
    });
    gh.maintainer.push({ branch: 'fix', files: { a: 'a' } });
    const open = (fields) => api('POST ~/pulls', { title: 'Fix', head: 'fix', base: 'main', ...fields });
    await expect(open({ draft: true })).rejects.toThrow('Draft pull requests are not supported');
    await expect(open({ head: 'main' })).rejects.toThrow('No commits between');
    await expect(open({ title: 'x'.repeat(257) })).rejects.toThrow('Title is too long');
    await expect(open({ body: 'x'.repeat(65537) })).rejects.toThrow('Body is too long');
    gh.fail(/POST .*pulls$/, { status: 502, after: true });
    await expect(open()).rejects.toMatchObject({ status: 502 });
    await expect(open()).rejects.toThrow('A pull request already exists for acme:fix');
    gh.settings.pullRequestsAllowed = false;
    await expect(open()).rejects.toThrow('not permitted to create or approve');
    expect((await api('GET ~/actions/runs')).data.workflow_runs).toMatchObject([{ conclusion: 'action_required' }]);
  });

  test('checks permissions, expiry and the shape of requests', async () => {
    const { gh, api } = await scene({}, { permissions: { 'pull-requests': 'read' }, seconds: 60 });
    gh.stranger.openIssue();
    gh.maintainer.openPull({ files: { a: 'a' } });
    await expect(api('POST ~/issues/2/comments', { body: 'Hi' })).rejects.toThrow('not accessible by integration');
    await expect(api('POST ~/issues/1/reactions', { content: 'wave' })).rejects.toMatchObject({ status: 422 });
    expect(gh.violations).toHaveLength(1);
    gh.advance(61);
    await expect(api('GET ~')).rejects.toThrow('Bad credentials');
  });

  test('pages lists, and limits the rate of all but 304s', async () => {
    const { gh, api, octokit } = await scene({ requestsPerHour: 5, writesPerMinute: 1 });
    for (let count = 0; count < 31; count++) gh.stranger.openIssue();
    expect(await octokit.paginate(`GET /repos/${gh.fullName}/issues`)).toHaveLength(31);
    const { etag } = (await api('GET ~/issues/1')).headers;
    await expect(api('GET ~/issues/1', { headers: { 'if-none-match': etag } })).rejects.toMatchObject({ status: 304 });
    await api('POST ~/issues/1/comments', { body: 'One' });
    await expect(api('POST ~/issues/1/comments', { body: 'Two' })).rejects.toThrow('secondary rate limit');
    await api('GET ~/issues/1', { headers: { 'if-none-match': etag } });
    await expect(api('GET ~')).rejects.toMatchObject({
      status: 403,
      response: { headers: { 'x-ratelimit-remaining': '0' } },
    });
  });

  test('serves logs and attachments only from their signed addresses', async () => {
    const { gh, api } = await scene();
    const [{ jobs }] = gh.addCi('main', [{ jobs: [{ log: 'boom\n' }, { pending: true }, { expired: true }] }]);
    const get = ({ id }) =>
      api(`GET ~/actions/jobs/${id}/logs`).then(
        ({ data }) => data,
        ({ status }) => status,
      );
    expect(await Promise.all(jobs.map(get))).toEqual([expect.stringMatching(/\.0000000Z boom\n$/), 404, 410]);
    const url = gh.attach(Buffer.from('image'));
    gh.stranger.openIssue({ body: `![shot](${url})` });
    const { data } = await api('GET ~/issues/1', { mediaType: { format: 'full' } });
    const signed = /src="(.+?)"/.exec(data.body_html)[1];
    expect(await (await fetch(signed)).text()).toBe('image');
    expect((await fetch(signed, { headers: { authorization: 'token x' } })).status).toBe(401);
    expect((await fetch(url)).status).toBe(404);
  });

  test("an App's commits through the Git Data API are verified, on Enterprise Server too", async () => {
    const { gh } = await scene({ enterprise: true, rules: [{ type: 'required_signatures' }] });
    const { clientId, privateKey, installationId } = gh.addApp();
    const app = new Octokit({
      baseUrl: gh.apiUrl,
      authStrategy: createAppAuth,
      auth: { appId: clientId, privateKey, installationId },
      log,
    });
    const send = async (route, body) => (await app.request(route.replace('~', `/repos/${gh.fullName}`), body)).data;
    expect([(await send('GET /app')).slug, (await send('GET ~/installation')).id]).toEqual([
      'goal-app',
      installationId,
    ]);
    const { sha } = await send('POST ~/git/blobs', { content: 'bmV3', encoding: 'base64' });
    const entries = [
      { path: 'a/b', mode: '100755', type: 'blob', sha },
      { path: 'README.md', mode: '100644', type: 'blob', sha: null },
    ];
    const tree = await send('POST ~/git/trees', {
      base_tree: gh.repo.git(['rev-parse', 'main^{tree}']),
      tree: entries,
    });
    const commit = (more) =>
      send('POST ~/git/commits', { message: 'Add', tree: tree.sha, parents: [gh.repo.sha('main')], ...more });
    const unsigned = await commit({ author: { name: 'worker', email: 'worker@example.com' } });
    await expect(send('POST ~/git/refs', { ref: 'refs/heads/b', sha: unsigned.sha })).rejects.toThrow(
      'verified signatures',
    );
    await send('POST ~/git/refs', { ref: 'refs/heads/b', sha: (await commit()).sha });
    expect(gh.repo.paths('b')).toEqual(['a/b']);
    await send('DELETE /installation/token');
    expect([...gh.site.tokens.values()].at(-1)).toMatchObject({ kind: 'app', revoked: true });
    expect(gh.violations).toEqual([]);
  });
});

test('GraphQL tells of edits and review threads, and refuses what the schema lacks', async () => {
  const { gh, octokit } = await scene();
  const issue = gh.stranger.openIssue({ body: 'Old' });
  const labelled = gh.maintainer.label(issue).payload.issue.updated_at;
  gh.stranger.edit(issue, 'New');
  const pull = gh.maintainer.openPull({ files: { a: 'a\n' }, body: 'Closes #1' });
  const inline = gh.maintainer.reviewComment(pull, { path: 'a', body: 'Why?' });
  const { repository, nodes } = await octokit.graphql(`{
    nodes(ids: ["${inline.payload.comment.node_id}"]) { ... on Comment { lastEditedAt } }
    repository(owner: "acme", name: "widgets") {
      issue(number: 1) {
        lastEditedAt editor { login } userContentEdits(first: 5) { nodes { diff } }
        closedByPullRequestsReferences(first: 5) { nodes { number } }
        timelineItems(last: 1, itemTypes: [LABELED_EVENT]) { nodes { ... on LabeledEvent { actor { login } } } }
      }
      pullRequest(number: 2) { reviewThreads(first: 5) { nodes { isResolved comments(first: 5) { nodes { body } } } } }
    } }`);
  expect(nodes).toEqual([{ lastEditedAt: null }]);
  expect(repository.issue.lastEditedAt > labelled).toBe(true);
  expect(repository.issue).toMatchObject({
    editor: { login: 'stranger' },
    userContentEdits: { nodes: [{ diff: 'New' }, { diff: 'Old' }] },
    closedByPullRequestsReferences: { nodes: [{ number: 2 }] },
    timelineItems: { nodes: [{ actor: { login: 'maintainer' } }] },
  });
  expect(repository.pullRequest.reviewThreads.nodes).toEqual([
    { isResolved: false, comments: { nodes: [{ body: 'Why?' }] } },
  ]);
  await expect(octokit.graphql('{ viewer { shoeSize } }')).rejects.toThrow('Cannot query field');
});
