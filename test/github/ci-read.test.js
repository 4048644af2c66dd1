import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { readHosted, runsLinkedIn } from '../../src/github/ci/read.ts';
import { needsPerson } from '../../src/github/ci/results.ts';
import { failing, SECRET, scene } from './ci-scene.js';

const read = ({ github, options }, more) => readHosted(github, { ...options, linkedRuns: [], ...more });
const states = ({ checks }) => Object.fromEntries(checks.map(({ name, state }) => [name, state]));

test('a green commit costs three requests', async () => {
  const s = await scene();
  s.gh.addCi('fix', { runs: [{}], checks: [{ name: 'scan' }], statuses: [{ context: 'deploy' }] });
  const hosted = await read(s);
  expect(states(hosted)).toEqual({ 'CI / test': 'passed', scan: 'passed', deploy: 'passed' });
  expect(hosted.notes).toEqual([]);
  expect(s.gh.counts().all).toBe(3);
});

test('jobs, check runs and statuses each bring their evidence, with secrets redacted', async () => {
  const s = await scene();
  const annotations = [{ path: 'src/a.js', start_line: 7, message: `unused ${SECRET}` }];
  const log = `${`key ${SECRET}\n`.repeat(20_000)}error: the sum is off\n`;
  s.gh.addCi('fix', {
    runs: [{ jobs: [failing('unit', log, { annotations })] }],
    checks: [{ name: 'scan', conclusion: 'failure', annotations }],
    statuses: [{ context: 'deploy', state: 'error', description: 'The image is too large' }],
  });
  const hosted = await read(s);
  const [job, scan, deploy] = hosted.checks;
  expect(job.output).toContain('error: the sum is off');
  for (const check of [job, scan]) expect(check.output).toContain('src/a.js:7: error: unused ***');
  expect(deploy).toMatchObject({ state: 'failed', output: 'The image is too large' });
  expect(job.log).toMatch(/^\/logs\//);
  const saved = readFileSync(join(s.options.logs.path, basename(job.log)), 'utf8');
  expect(saved.match(/key \*\*\*\n/g)).toHaveLength(20_000);
  expect(JSON.stringify(hosted)).not.toContain(SECRET);
});

test("Goalpost's own runs, replaced runs and runs about comments are left out", async () => {
  const s = await scene();
  s.gh.addCi('fix', [
    { workflow: 'goalpost.yml', name: 'Goalpost', pending: true },
    { workflow: 'greet.yml', name: 'Greet', event: 'issue_comment', conclusion: 'failure' },
    { conclusion: 'failure' },
    {},
    { event: 'pull_request', pending: true },
  ]);
  expect(states(await read(s))).toEqual({ 'CI / test (push)': 'passed', 'CI / test (pull_request)': 'pending' });
});

test('what the base fails too, and what needs a person, is marked', async () => {
  const s = await scene();
  s.gh.addCi('main', [{ jobs: [failing('old'), { name: 'new' }] }]);
  const runs = [{ jobs: [failing('old'), failing('new')] }];
  s.gh.addCi('fix', { runs, statuses: [{ context: 'license/cla', state: 'failure' }] }, { event: 'pull_request' });
  const { checks } = await read(s);
  expect(checks.filter((check) => check.onBase).map(({ name }) => name)).toEqual(['CI / old']);
  expect(checks.filter((check) => check.needsPerson).map(({ name }) => name)).toEqual(['license/cla']);
});

test.each([
  ...['DCO', 'EasyCLA', 'CLAAssistant', 'Validate PR title', 'semantic-pull-request', 'require-label'].map((n) => [
    n,
    true,
  ]),
  ...['clang', 'declarations', 'review app', 'labels', 'test-cla-parser', 'wipe cache'].map((n) => [n, false]),
])('%s needs a person: %s', (name, expected) => expect(needsPerson(name)).toBe(expected));

test('a matrix that fails in one way is shown once, and sampled', async () => {
  const s = await scene();
  const log = (n, value) =>
    `Runner ${n}\n--- FAIL: TestSum (0.${n}s)\n    /home/r${n}/shop/a_test.go:4: got ${value}\n`;
  const cells = Array.from({ length: 20 }, (_, n) => failing(`test (${n + 20})`, log(n, n === 2 ? 9 : 1)));
  s.gh.addCi('fix', [{ jobs: [...cells, failing('lint')] }]);
  const { checks, notes } = await read(s, { baseCommit: undefined });
  expect(checks.slice(0, 5).map(({ output }) => output)).toEqual([
    expect.stringContaining('got 1'),
    'Fails in the same way as "CI / test (20)".',
    expect.stringContaining('got 9'),
    'Fails in the same way as "CI / test (20)".',
    undefined,
  ]);
  expect(checks.at(-1).output).toContain('lint is wrong');
  expect(notes).toEqual([expect.stringContaining('16 more failed jobs')]);
  expect(s.gh.counts().counted).toBe(8);
});

test('many long failures share one budget', async () => {
  const s = await scene();
  const log = (job) => Array.from({ length: 900 }, (_, n) => `job${job}.c:${n}:1: error: no such name\n`).join('');
  s.gh.addCi('fix', [{ jobs: Array.from({ length: 6 }, (_, n) => failing(`job${n}`, log(n))) }]);
  const { checks } = await read(s);
  for (const [n, { output, log }] of checks.entries()) {
    expect(output).toContain(`job${n}.c:0:1: error`);
    expect(output).toContain(log);
  }
  expect(checks.map(({ output }) => output).join('').length).toBeLessThanOrEqual(24_000);
});

test('a failure beyond the first page is found', async () => {
  const s = await scene();
  s.gh.addCi('fix', { checks: Array.from({ length: 130 }, (_, n) => (n ? { name: `c${n}` } : failing('first'))) });
  expect(states(await read(s)).first).toBe('failed');
});

test('an expired log is a note', async () => {
  const s = await scene();
  s.gh.addCi('fix', [{ jobs: [failing('unit', '', { expired: true })] }]);
  const hosted = await read(s);
  expect(states(hosted)).toEqual({ 'CI / unit': 'failed' });
  expect(hosted.notes).toEqual([expect.stringMatching(/"CI \/ unit" has expired.*Re-run/)]);
});

test.each(['actions', 'checks', 'statuses'])(
  'without `%s: read`, a note names it and the failure is seen',
  async (name) => {
    const s = await scene({ private: true, permissions: { [name]: 'none' } });
    s.gh.addCi('fix', [{ jobs: [failing('unit')] }]);
    const { checks, notes } = await read(s);
    expect(checks).toMatchObject([{ name: expect.stringContaining('unit'), state: 'failed' }]);
    expect(notes).toEqual([expect.stringContaining(`Add \`${name}: read\``)]);
  },
);

test('a run that fails with no jobs points at its workflow file', async () => {
  const s = await scene();
  s.gh.addCi('fix', [{ jobs: [], conclusion: 'failure' }]);
  expect((await read(s)).checks).toMatchObject([{ state: 'failed', output: expect.stringContaining('ci.yml') }]);
});

test('a linked run adds its failures, and a missing one a note', async () => {
  const s = await scene();
  const [run] = s.gh.addCi('main', [{ jobs: [failing('nightly'), { name: 'fine' }] }]);
  const { checks, notes } = await read(s, { linkedRuns: [run.id, 424242], baseCommit: undefined });
  expect(checks).toMatchObject([
    { name: expect.stringContaining('linked run'), output: expect.stringContaining('nightly is wrong') },
  ]);
  expect(notes).toEqual([expect.stringContaining('Run 424242 was not found')]);
});

test("only links to this repository's runs count", () => {
  const github = { serverUrl: 'https://github.com', repo: { owner: 'acme', repo: 'a.js' } };
  const text = `See [this](https://github.com/Acme/A.js/actions/runs/12/job/34#step:5:6), https://github.com/acme/a.js/actions/runs/12
    and https://github.com/acme/a.js/actions/runs/56. Not https://github.com/acme/axjs/actions/runs/7,
    https://notgithub.com/acme/a.js/actions/runs/8 or https://github.com/acme/a.js/actions/runs/latest`;
  expect(runsLinkedIn(text, github)).toEqual([12, 56]);
});
