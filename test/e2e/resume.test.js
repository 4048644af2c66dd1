import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'vitest';
import { bash, hang, noCredit } from '../support/model.js';
import { SAMPLE } from '../support/sample.js';
import { scene, scribbles } from '../support/scene.js';
import { until } from '../support/world.js';

const script = (worker) => ({ ...SAMPLE.script, worker });
const turns = (count) => ({ inputs: { 'max-turns': count } });

/** A goal with one finished turn, in the middle of its second. */
async function midTurn(context, options) {
  const s = await scene(context, {
    script: script([...scribbles(1), [bash('echo late > late.txt'), hang()]]),
    ...options,
  });
  const job = await s.start(s.label());
  await s.asked('worker', 4);
  await until(() => s.state().statusComment);
  return { s, job };
}

test.concurrent('resumes and re-runs buy no turns, and `extend` buys them once', async (context) => {
  const { expect } = context;
  const s = await scene(context, { script: script(scribbles(20)), job: turns(2) });
  const first = await s.run(s.label());
  expect(first.outputs, first.log).toMatchObject({ outcome: 'limit', turns: '2' });
  expect(first.code).toBe(1);
  expect(s.last()).toContain('/goal extend');
  const calls = s.model.requests.length;
  for (let round = 0; round < 3; round++) {
    for (const result of [await s.say('/goal resume'), await s.rerun(first)])
      expect(result.outputs).toMatchObject({ outcome: 'limit', turns: '2', 'cost-usd': first.outputs['cost-usd'] });
  }
  expect(s.model.requests).toHaveLength(calls);

  const extended = await s.say('/goal extend');
  for (const result of [extended, await s.rerun(extended)])
    expect(result.outputs).toMatchObject({ outcome: 'limit', turns: '4' });
  expect(s.saved('notes.txt')).toBe('0\n1\n2\n3\n');
  expect(s.model.by('planner')).toHaveLength(1);
  expect(s.own('status')).toHaveLength(1);
  expect(s.violations()).toEqual([]);
});

test.concurrent('saved work moves onto a new base, and is dropped once it is delivered', async (context) => {
  const { expect } = context;
  const s = await scene(context, { script: script([[bash('echo kept > kept.txt'), noCredit()]]) });
  const broke = await s.run(s.label());
  expect(broke.outputs.outcome, broke.log).toBe('error');
  expect(s.last()).toContain(`/commit/${s.state().work}`);
  const tip = s.gh.maintainer.push({ files: { 'README.md': '# Moved on\n' } });
  const resumed = await s.say('/goal resume', { script: SAMPLE.script });
  expect(resumed.outputs, resumed.log).toMatchObject({ outcome: 'met', turns: '2' });
  expect(Number(resumed.outputs['cost-usd'])).toBeCloseTo(s.model.bill().usd, 4);
  expect(s.gh.repo.sha(`${resumed.outputs.branch}^`)).toBe(tip);
  expect(s.gh.repo.read(resumed.outputs.branch, 'kept.txt')).toBe('kept\n');
  expect(Object.keys(s.gh.repo.refs('refs/goalpost/'))).toEqual(['refs/goalpost/1/state']);
  expect(JSON.stringify(s.state())).not.toContain('sorted as text');
  expect((await s.say('/goal resume')).outputs.reason).toContain('nothing to resume');
  expect(s.violations()).toEqual([]);
});

test.concurrent('lines under `resume` reach the planner once, and a re-run takes nothing back', async (context) => {
  const { expect } = context;
  const s = await scene(context, { script: { planner: { question: 'Which order?' } } });
  expect((await s.run(s.label())).outputs.outcome).toBe('needs-input');
  const answered = await s.say('/goal resume\r\nAscending.');
  s.gh.maintainer.edit(s.number, 'A better description.');
  await s.say('/goal resume');
  const { request, approvedAt } = s.state();
  await s.rerun(answered);
  expect(s.state()).toMatchObject({ request, approvedAt });
  const { text } = s.model.by('planner').at(-1);
  expect(text.match(/Ascending\./g)).toHaveLength(1);
  expect(text).toContain('A better description.');
  expect(s.own('status')[0].body).toContain('Amended: Ascending.');
});

test.concurrent('a cancelled job saves the turn that it was in', async (context) => {
  const { expect } = context;
  const { s, job } = await midTurn(context);
  await job.cancel();
  expect(s.saved('late.txt')).toBe('late\n');
  expect(s.own('closing').map(({ body }) => body)).toEqual([expect.stringContaining('cancelled')]);
  expect(s.state()).toMatchObject({ ending: { outcome: 'error' }, spent: { turns: 2 } });
  expect(s.active()).toEqual([]);
  expect(s.state().holder).toBeUndefined();
  expect(s.violations()).toEqual([]);
});

test.concurrent.for([
  ['its save', 'POST /acme/widgets.git/git-receive-pack'],
  ['its closing comment', /POST .*issues\/1\/comments/],
  ['its last edit', 'PATCH'],
])('the post step finishes a cancelled job that hangs in %s', async ([, match], context) => {
  const { expect } = context;
  const { s, job } = await midTurn(context);
  s.gh.delay(match, 600_000);
  const result = await job.cancel();
  expect(result.signal).toBe('SIGKILL');
  expect(s.saved('late.txt'), result.post.log).toBe('late\n');
  expect(s.own('closing')).toHaveLength(1);
  expect(s.active()).toEqual([]);
  expect(s.state().holder).toBeUndefined();
});

test.concurrent('after SIGKILL, the post step closes the goal with all that was spent', async (context) => {
  const { expect } = context;
  const { s, job } = await midTurn(context);
  const billed = s.model.requests.slice(0, -1).reduce((sum, { usd }) => sum + usd, 0);
  const result = await job.kill({ post: true });
  expect(s.last(), result.post.log).toContain('was killed');
  expect(s.saved('notes.txt')).toBe('0\n');
  expect(s.state().spent.usd).toBeCloseTo(billed, 5);
  expect(s.active()).toEqual([]);
  expect(existsSync(result.state.scratch)).toBe(false);
  expect(s.violations()).toEqual([]);
});

test.concurrent('a run that died blocks nothing, and its finished turns are kept', async (context) => {
  const { expect } = context;
  const { s, job } = await midTurn(context);
  await job.kill();
  expect((await s.say('/goal')).outputs.reason).toContain('The run died');
  expect(s.active()).toEqual([]);
  const resumed = await s.say('/goal resume', { script: SAMPLE.script });
  expect(resumed.outputs.outcome, resumed.log).toBe('met');
  expect(s.gh.repo.read(resumed.outputs.branch, 'notes.txt')).toBe('0\n');
  expect(s.violations()).toEqual([]);
});

test.concurrent('with no way to look up a run, five minutes of silence mean that it died', async (context) => {
  const { expect } = context;
  const { s, job } = await midTurn(context, { job: { permissions: { actions: 'none' } } });
  await job.kill();
  expect((await s.say('/goal resume')).outputs.reason).toContain('still running');
  const state = s.state();
  state.holder.at = new Date(Date.now() - 301_000).toISOString();
  s.store(state);
  const resumed = await s.say('/goal resume', { script: SAMPLE.script });
  expect(resumed.outputs.outcome, resumed.log).toBe('met');
});

test.concurrent('with the sandbox off, no command outlives a killed step', async (context) => {
  const command = 'sleep 100 & echo $! > job.pid; wait';
  const s = await scene(context, { script: script([[bash(command)]]) });
  const job = await s.start(s.label(), { inputs: { sandbox: 'off' } });
  const file = join(job.workspace, 'job.pid');
  const pid = await until(() => existsSync(file) && Number(readFileSync(file, 'utf8')), { seconds: 600 });
  await job.kill({ post: true });
  const isAlive = () => existsSync(`/proc/${pid}`) && !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  await until(() => !isAlive(), { seconds: 15 });
  context.expect(s.active()).toEqual([]);
});

test.concurrent('work that GitHub refuses becomes an artifact, and is not linked', async (context) => {
  const { expect } = context;
  const worker = [[bash('echo looks-like-$((6*7)) > key.txt')]];
  const s = await scene(context, { script: script(worker), artifacts: true, pushProtection: ['looks-like-42'] });
  const result = await s.run(s.label(), turns(1));
  expect(result.outputs.outcome, result.log).toBe('limit');
  expect(s.gh.artifacts).toHaveLength(1);
  expect(s.last()).toContain(`gh run download ${result.run.id} -n ${s.gh.artifacts[0].name}`);
  expect(s.last()).not.toMatch(/Saved work|\/goal pr/);
  expect(s.state()).toMatchObject({ spent: { turns: 1 } });
  expect(s.state().work).toBeUndefined();
});

test.concurrent('work whose push failed once is saved by a later one', async (context) => {
  const s = await scene(context);
  const outage = () => void s.gh.fail((entry) => entry.line.endsWith('git-receive-pack'), { status: 503, times: 4 });
  const result = await s.run(s.label(), { script: script([[bash('echo 0 > notes.txt'), outage]]), ...turns(1) });
  context.expect(s.saved('notes.txt'), result.log).toBe('0\n');
});
