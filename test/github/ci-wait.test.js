import { expect, test } from 'vitest';
import { waitForHosted } from '../../src/github/ci/wait.ts';
import { failing, scene } from './ci-scene.js';

/** Waits for up to half an hour on a clock that jumps. `events` are `[second, what happens then]`, in order. */
async function wait({ gh, github, options }, { events = [], ...more } = {}) {
  let now = 0;
  const sleep = async (ms) => {
    now += ms;
    while (events[0]?.[0] * 1000 <= now) events.shift()[1]();
  };
  const result = await waitForHosted(github, {
    ...{ ...options, branch: 'fix', dispatched: [], chaseBase: false, deadline: 1800_000 },
    headOf: async () => gh.repo.sha('fix'),
    clock: { now: () => now, sleep },
    ...more,
  });
  return { ...result, ...result.hosted, seconds: now / 1000 };
}

const cla = (state) => [{ context: 'license/cla', state }];

test.each([
  ['everything passed', 'green', [{}]],
  ['only a status, which passed', 'green', { statuses: [{}] }],
  ['a pass and a failed CLA', 'green', { runs: [{}], statuses: cla('failure') }],
  ['a pass and a CLA that waits', 'green', { runs: [{}], statuses: cla('pending') }],
  ['a job that is allowed to fail', 'green', [{ conclusion: 'success', jobs: [{}, failing('canary')] }]],
  ['a failure', 'red', [{}, { workflow: 'lint.yml', jobs: [failing('lint')] }]],
  ['a job that timed out', 'red', [{ conclusion: 'timed_out' }]],
  ['a failure and a held run', 'red', { runs: [{ held: true }], statuses: [{ state: 'failure' }] }],
  ['nothing', 'none', []],
  ['only skipped jobs', 'none', [{ jobs: [{ conclusion: 'skipped' }] }]],
  ['only a CLA', 'none', { statuses: cla('success') }],
  ['a pass and a cancelled run', 'cancelled', [{}, { workflow: 'lint.yml', conclusion: 'cancelled' }]],
  ['a pass and a held run', 'held', { runs: [{ held: true }], statuses: [{}] }],
  ['a run that never ends', 'pending', [{}, { workflow: 'slow.yml', pending: true }]],
  ['a status that never ends', 'pending', { runs: [{}], statuses: [{ state: 'pending' }] }],
])('%s: %s', async (_, state, ci) => {
  const s = await scene();
  s.gh.addCi('fix', ci);
  const result = await wait(s, { deadline: 100_000 });
  expect(result.state).toBe(state);
  expect(result.seconds).toBeLessThanOrEqual(100);
});

test('results on another commit do not count, and CI gets 30 seconds to start', async () => {
  const s = await scene();
  s.gh.addCi('main', [{}]);
  expect(await wait(s)).toMatchObject({ state: 'none', checks: [], seconds: 30 });
  expect(s.gh.counts().counted).toBe(3);
});

test('a quick pass does not hide a workflow that registers late', async () => {
  const s = await scene();
  s.gh.addCi('fix', [{}]);
  const late = () => s.gh.addCi('fix', [{ workflow: 'e2e.yml', pending: true, jobs: [failing('browser')] }]);
  const { state, checks } = await wait(s, {
    events: [
      [25, late],
      [200, s.gh.finishRuns],
    ],
  });
  expect(state).toBe('red');
  expect(checks.at(-1).output).toContain('browser is wrong');
});

test('a failure does not wait for ever for a slow job', async () => {
  const s = await scene();
  s.gh.addCi('fix', [{ jobs: [failing('unit'), { name: 'slow', pending: true }] }]);
  expect(await wait(s)).toMatchObject({ state: 'red', seconds: 390 });
});

test("the base's failure is listed, and chased only on request", async () => {
  const s = await scene();
  for (const ref of ['main', 'fix']) s.gh.addCi(ref, [{ jobs: [failing('old')] }]);
  expect(await wait(s)).toMatchObject({ state: 'green', checks: [{ state: 'failed', onBase: true }] });
  expect(await wait(s, { chaseBase: true })).toMatchObject({ state: 'red', checks: [{ output: expect.any(String) }] });
});

test('a held run comes with the reason and the ways round it', async () => {
  const s = await scene();
  s.gh.addCi('fix', [{ held: true }], { event: 'pull_request' });
  expect((await wait(s)).notes).toEqual([expect.stringMatching(/Approve workflows.*App.*personal token.*dispatch/)]);
});

test('each dispatched workflow must appear, and stands in for its held run', async () => {
  const s = await scene();
  s.gh.addCi('fix', [{ held: true }], { event: 'pull_request' });
  s.gh.addCi('fix', [{}], { event: 'workflow_dispatch' });
  const dispatched = ['ci.yml', '.github/workflows/e2e.yml'];
  const absent = await wait(s, { dispatched });
  expect(absent.state).toBe('none');
  expect(absent.notes[0]).toContain('No run of e2e.yml appeared');
  const appears = () => s.gh.addCi('fix', [{ workflow: 'e2e.yml' }], { event: 'workflow_dispatch' });
  expect((await wait(s, { dispatched, events: [[70, appears]] })).state).toBe('green');
});

test('a push to the branch ends the wait', async () => {
  const s = await scene();
  s.gh.addCi('fix', [{ pending: true }]);
  const push = () => s.gh.maintainer.push({ branch: 'fix', files: { 'more.txt': 'more\n' } });
  expect(await wait(s, { events: [[40, push]] })).toMatchObject({ state: 'pushed', seconds: 40 });
});

test('nothing is green while runs cannot be read', async () => {
  const s = await scene({ private: true, permissions: { actions: 'none' } });
  s.gh.addCi('fix', { runs: [{ held: true }], statuses: [{}] });
  const { state, notes } = await wait(s);
  expect(state).toBe('none');
  expect(notes[0]).toContain('`actions: read`');
  expect(s.gh.find('/actions/runs')).toHaveLength(1);
});

test('a read that fails for a while is not taken for an empty list', async () => {
  const s = await scene();
  s.gh.addCi('fix', { runs: [{}], statuses: [{ state: 'failure' }] });
  // A status that the client does not retry by itself.
  s.gh.fail(`${s.options.commit}/status`, { status: 422, times: 4 });
  expect(await wait(s)).toMatchObject({ state: 'red', notes: [] });
});

test.each([
  ['its jobs end one by one', () => {}],
  ['its run changes at every poll too', (run, second) => Object.assign(run, { name: `CI at ${second}` })],
])('twenty minutes of a 20-job matrix take about 20 requests when %s', async (_, touch) => {
  const s = await scene();
  const [run] = s.gh.addCi('fix', [
    { jobs: Array.from({ length: 20 }, (_, n) => ({ name: `t (${n})`, pending: true })) },
  ]);
  const events = Array.from({ length: 1200 }, (_, n) => [
    n + 1,
    () => {
      touch(run, n);
      if (n % 60 === 59) run.jobs[(n - 59) / 60].pending = false;
    },
  ]);
  const { state, checks, seconds } = await wait(s, { events });
  expect([state, checks.length]).toEqual(['green', 20]);
  expect(seconds).toBeLessThan(1200 + 190);
  expect(s.gh.counts().counted).toBeLessThanOrEqual(20);
});

test('aborting rejects with the reason, even while git hangs', async () => {
  const s = await scene();
  const stop = new AbortController();
  const reason = new Error('stopped');
  const headOf = () => new Promise(() => stop.abort(reason));
  await expect(wait(s, { signal: stop.signal, headOf })).rejects.toBe(reason);
});
