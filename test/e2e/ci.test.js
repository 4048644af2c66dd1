import { describe, test } from 'vitest';
import { bash } from '../support/model.js';
import { until } from '../support/world.js';
import { BRANCH, FILES, FIX, FIXED, scene, script } from './delivery-scene.js';

const workflow = (on) =>
  `name: CI\non: ${on}\njobs:\n  test:\n    steps:\n      - run: grep -q fixed a.txt\n      - run: ./lint.sh\n`;
const withCi = (on = '[pull_request, workflow_dispatch]') => ({ ...FILES, '.github/workflows/ci.yml': workflow(on) });
const red = (why) => ({ conclusion: 'failure', log: `FAIL: ${why}\n##[error]Process completed with exit code 1.\n` });
/** CI that passes when `file` says "fixed". */
const wants =
  (file) =>
  ({ event, read }) =>
    event === 'push' ? [] : [read(file)?.includes('fixed') ? {} : red(`${file} is not mended`)];
/** A personal token's pull requests start CI at once. */
const unheld = (w, inputs) => ({
  inputs: { 'github-token': w.gh.token({ kind: 'personal', login: 'admin' }), ...inputs },
});
const MEND_B = bash('echo fixed > b.txt');
const ONLY_IN_CI = { checks: ['test -f a.txt'], needs_ci: true };
const GREEN = '/goal CI is green';
const openRed = (w) => w.gh.maintainer.openPull({ files: { 'feature.txt': 'new\n' } });
const waiting = (job) => until(() => job.output().includes('waiting for CI'), { seconds: 240 });

// A verdict other than red takes 30 s of real time, and little else.
describe.concurrent('hosted CI', () => {
  test('"/goal CI is green" on a red pull request, from end to end', async (context) => {
    const { expect } = context;
    const w = await scene(context, { files: withCi(), ci: wants('a.txt') });
    openRed(w);
    const cla = { statuses: [{ context: 'license/cla', state: 'failure' }] };
    w.gh.addCi('feature', cla);
    await w.ends('met', w.say(GREEN), unheld(w));
    expect(w.model.by('planner')[0].text).toMatch(/lint\.sh[\s\S]*a\.txt is not mended/);
    expect(w.model.by('worker')[0].text).toContain('a.txt is not mended');
    const { body, head } = w.pull();
    expect(w.gh.repo.read(head.ref, 'a.txt')).toBe(FIXED);
    expect(body).toMatch(/\| CI: CI \/ test \| \[❌ failed\]\(http\S+\) \| \[✅ passed\]\(http\S+\) \|/);
    expect(body).toContain('CI also runs what was not run here: `./lint.sh`');
    expect(body).not.toMatch(/local proof|Not proven/);
    expect(w.gh.counts().counted).toBeLessThan(80);
  });

  test("red CI is the next turn's evidence, and what the base or a person owes is not chased", async (context) => {
    const { expect } = context;
    const old = { name: 'Docs', workflow: 'docs.yml', ...red('old trouble') };
    const ci = (run) => ({
      runs: [old, ...wants('b.txt')(run)],
      statuses: run.event === 'push' ? [] : [{ context: 'license/cla', state: 'failure' }],
    });
    const w = await scene(context, { files: withCi(), ci, script: script([[FIX], [MEND_B]]) });
    const { outputs } = await w.ends('met', w.label(), unheld(w));
    expect(outputs.turns).toBe('2');
    expect(w.model.by('worker').some(({ last }) => last.includes('b.txt is not mended'))).toBe(true);
    expect(w.parents(`${BRANCH}^`)).toEqual([w.gh.repo.sha('main')]);
    expect(w.gh.pulls()).toHaveLength(1);
    expect(w.last()).toMatch(/No code can fix `license\/cla`[\s\S]*The base fails `Docs \/ test` too/);
    expect(w.pull().body).not.toContain('Hosted CI failed');
  });

  test('a linked run is evidence, and held runs leave the goal met on local proof', async (context) => {
    const { expect } = context;
    const w = await scene(context, { files: withCi(), ci: wants('a.txt') });
    w.gh.maintainer.push({ branch: 'other', files: { 'x.txt': 'x\n' } });
    const [run] = w.gh.addCi('other', [red('seen last night')], { branch: 'other' });
    const body = `See ${w.gh.serverUrl}/acme/widgets/actions/runs/${run.id}`;
    await w.ends('met', w.labelled({ title: 'It is broken', body }));
    expect(w.model.by('worker')[0].text).toContain('seen last night');
    for (const text of [w.last(), w.pull().body])
      expect(text).toMatch(/local proof alone[\s\S]*Approve workflows to run/);
  });

  test('held runs stop a goal that needs CI, and resuming picks up their result', async (context) => {
    const { expect } = context;
    const w = await scene(context, { files: withCi(), ci: wants('b.txt'), script: script([[MEND_B]], ONLY_IN_CI) });
    openRed(w);
    await w.ends('needs-input', w.say(GREEN));
    const { sha } = w.pull().head;
    expect(w.pull().body).toContain('Not proven yet');
    await w.ends('status', w.say('/goal pr'));
    expect(w.pull().title).toBe('Mend the first line');
    w.gh.approveRuns();
    const calls = w.model.requests.length;
    await w.ends('met', w.say('/goal resume'));
    expect(w.model.requests).toHaveLength(calls);
    expect(w.pull().head.sha).toBe(sha);
    expect(w.pull().body).not.toContain('Not proven');
  });

  test('with `deliver: push`, held runs that then fail are worked on after a resume', async (context) => {
    const { expect } = context;
    const options = { files: withCi(), ci: wants('b.txt'), job: { inputs: { deliver: 'push' } } };
    const w = await scene(context, { ...options, script: script([[bash('echo guess > b.txt')]], ONLY_IN_CI) });
    openRed(w);
    await w.ends('needs-input', w.say(GREEN));
    const guess = w.gh.repo.sha('feature');
    w.gh.approveRuns();
    await w.ends('met', w.say('/goal resume'), { ...unheld(w), script: script([[MEND_B]]) });
    expect(w.parents('feature')).toEqual([guess]);
  });

  test("a stacked pull request that no workflow runs on is merged, and resuming reads the parent's head", async (context) => {
    const { expect } = context;
    const ci = (run) => (run.base === 'main' ? wants('b.txt')(run) : []);
    const files = withCi('{pull_request: {branches: [main]}}');
    const w = await scene(context, { files, ci, script: script([[MEND_B]], ONLY_IN_CI) });
    openRed(w);
    await w.ends('needs-input', w.say(GREEN));
    expect(w.last()).toContain("Merge Goalpost's pull request");
    w.gh.maintainer.merge(2);
    w.gh.maintainer.deleteBranch(w.pull().head.ref);
    await w.ends('met', w.say('/goal resume'));
    expect(w.last()).toContain('hosted CI passes there');
    expect(w.gh.pulls()).toHaveLength(2);
  });

  test('green does not count while the job that failed has not run again', async (context) => {
    const lint = { name: 'Lint', workflow: 'lint.yml' };
    const ci = (run) => [lint, ...(run.base === 'main' ? wants('b.txt')(run) : [])];
    const w = await scene(context, { files: withCi(), ci, script: script([[bash('echo guess > b.txt')]], ONLY_IN_CI) });
    openRed(w);
    await w.ends('needs-input', w.say(GREEN), unheld(w));
    context.expect(w.last()).toContain('did not run on the pushed commit: `CI / test`');

    w.gh.maintainer.merge(2);
    await w.ends('needs-input', w.say('/goal resume'), {
      script: script([[MEND_B]]),
      inputs: { 'wait-for-ci': 'off' },
    });
    context.expect(w.gh.pulls()).toHaveLength(3);
    context.expect(w.parents(w.pull().head.sha)).toEqual([w.gh.repo.sha('feature')]);
  });

  test('named workflows are dispatched, and the pull request opens once they pass', async (context) => {
    const { expect } = context;
    const w = await scene(context, {
      files: withCi(),
      ci: wants('b.txt'),
      job: { inputs: { 'wait-for-ci': 'ci.yml' } },
    });
    await w.ends('error', w.label());
    expect(w.last()).toContain('`actions: write`');
    const permissions = { actions: 'write' };
    await w.ends('limit', w.say('/goal resume'), { permissions, inputs: { 'max-turns': 1 } });
    expect(w.gh.pulls()).toEqual([]);
    await w.ends('met', w.say('/goal resume'), { permissions, script: script([[MEND_B]]) });
    const dispatched = w.gh.runs.filter(({ event }) => event === 'workflow_dispatch').map(({ sha }) => sha);
    expect(dispatched).toEqual([w.gh.repo.sha(`${BRANCH}^`), w.gh.repo.sha(BRANCH)]);
    expect(w.pull().body).toMatch(/CI: CI \/ test .*✅ passed/);
  });

  const endless = { files: withCi(), ci: ({ event }) => (event === 'push' ? [] : [{ pending: true, ...red('late') }]) };

  test('Goalpost stands down when a person pushes, and a resume does not undo what they did', async (context) => {
    const { expect } = context;
    const w = await scene(context, { ...endless, script: script([[FIX, bash('echo > unwanted.txt')]]) });
    const job = await w.start(w.label(), unheld(w));
    await waiting(job);
    const theirs = w.gh.maintainer.push({ branch: BRANCH, files: { 'unwanted.txt': null } });
    expect((await job.done).outputs).toMatchObject({
      outcome: 'cleared',
      reason: expect.stringContaining('stood down'),
    });
    expect(w.gh.repo.sha(BRANCH)).toBe(theirs);
    await w.ends('met', w.say('/goal resume'), { script: script([[MEND_B]]), inputs: { 'wait-for-ci': 'off' } });
    expect(w.parents(BRANCH)).toEqual([theirs]);
    expect(w.gh.repo.paths(BRANCH)).not.toContain('unwanted.txt');
  });

  test('nothing more is pushed to a pull request that was merged during the wait', async (context) => {
    const w = await scene(context, { ...endless, script: script([[FIX], [MEND_B]]) });
    const job = await w.start(w.label(), unheld(w));
    await waiting(job);
    const pushed = w.gh.repo.sha(BRANCH);
    w.gh.maintainer.edit(2, 'No longer closes the issue.');
    w.gh.maintainer.merge(2);
    w.gh.finishRuns();
    context.expect((await job.done).outputs.outcome).toBe('cleared');
    context.expect(w.gh.repo.sha(BRANCH)).toBe(pushed);
  });

  test('a stop ends the wait, and the pull request does not claim what CI has not shown', async (context) => {
    const w = await scene(context, { ...endless, script: script([[MEND_B]], ONLY_IN_CI) });
    const job = await w.start(w.label(), unheld(w));
    await waiting(job);
    w.say('/goal stop');
    context.expect((await job.done).outputs.outcome).toBe('cleared');
    context.expect(w.pull().body).toContain('Not proven yet');
  });
});
