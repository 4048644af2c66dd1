import { test } from 'vitest';
import { bash, hang } from '../support/model.js';
import { SAMPLE } from '../support/sample.js';
import { scene } from '../support/scene.js';
import { until } from '../support/world.js';

const working = (...steps) => ({ ...SAMPLE.script, worker: [[SAMPLE.fix, ...steps]] });
const HANGS = working(hang());

/** A goal that has made its edit, and waits for a model call that never ends. */
async function running(context, options) {
  const s = await scene(context, { script: HANGS, ...options });
  const event = s.label();
  const job = await s.start(event);
  await s.asked('worker', 2);
  return { s, job, event };
}

function expectStopped({ expect }, s, result, reason) {
  expect(result.outputs.outcome, result.log).toBe('cleared');
  expect(result.code).toBe(0);
  expect(s.gh.branches()).toEqual(['main']);
  expect(s.saved('src/median.js')).toContain('a - b');
  expect(s.own('closing').map(({ body }) => body)).toEqual([expect.stringContaining(reason)]);
  expect(s.own('closing')[0].body).toContain(`/commit/${s.state().work}`);
  expect(s.active()).toEqual([]);
  expect(s.state().holder).toBeUndefined();
  expect(s.violations()).toEqual([]);
}

test.concurrent('a stop ends a long command, and its own job adds no second answer', async (context) => {
  const s = await scene(context, { script: working(bash('sleep 600')) });
  const job = await s.start(s.label());
  await s.asked('worker', 2);
  const stop = await s.say('/GOAL Stop\r\n');
  context.expect(stop.outputs.outcome, stop.log).toBe('cleared');
  expectStopped(context, s, await job.done, 'Stopped by `maintainer`');
  context.expect(s.own()).toHaveLength(2);
  context.expect(s.last()).toContain('/goal resume');
});

test.concurrent.for([
  ['a stop', (s) => s.write('/goal cancel'), 'Stopped by'],
  ['removing the label', (s) => s.gh.maintainer.unlabel(s.number), 'The label was removed'],
  ['closing', (s) => s.gh.maintainer.close(s.number), 'The issue was closed'],
  [
    'a stop behind a poll that hangs',
    (s) => {
      s.gh.delay(/GET .*issues\/1\/comments/, 600_000);
      s.write('/goal stop');
    },
    'Stopped by',
  ],
  [
    'a label that came off, and was put back by a triager',
    (s) => {
      s.gh.maintainer.unlabel(s.number);
      s.gh.as('triager').label(s.number);
    },
    'The label was removed',
  ],
])('%s ends a hanging model call', async ([, act, reason], context) => {
  const { s, job } = await running(context);
  act(s);
  expectStopped(context, s, await job.done, reason);
});

test.concurrent('a stop ends a proof', async (context) => {
  const planner = { checks: ['npm test && sleep 600'] };
  const s = await scene(context, { script: { ...SAMPLE.script, planner } });
  const job = await s.start(s.label());
  await until(() => job.output().includes('◎ proving'), { seconds: 600 });
  s.write('/goal stop');
  expectStopped(context, s, await job.done, 'Stopped by');
});

test.concurrent('nothing is delivered after a stop that comes with the verdict', async (context) => {
  const s = await scene(context);
  const evaluator = () => void s.write('/goal stop');
  expectStopped(context, s, await s.run(s.label(), { script: { ...SAMPLE.script, evaluator } }), 'Stopped by');
});

test.concurrent('a stop that starts a new page of comments is seen', async (context) => {
  const { s, job } = await running(context);
  await until(() => s.own('status').length > 0);
  for (let count = 1; count < 100; count++) s.gh.stranger.comment(s.number, `Any news? ${count}`);
  const polls = () => s.gh.find(/GET .*issues\/1\/comments/).length;
  const before = polls();
  await until(() => polls() > before + 1);
  s.write('/goal stop');
  expectStopped(context, s, await job.done, 'Stopped by');
});

test.concurrent("a stranger's stop, an edited comment and a blank condition stop nothing", async (context) => {
  const s = await scene(context);
  const noise = () => {
    s.gh.stranger.comment(s.number, '/goal stop');
    s.gh.as('triager').comment(s.number, '/goal do something else');
    s.gh.maintainer.editComment(s.write('Thanks'), '/goal do something else');
    s.write('/goal <!-- nothing -->');
  };
  const result = await s.run(s.label(), { script: working(noise) });
  context.expect(result.outputs.outcome, result.log).toBe('met');
});

test.concurrent('a stop whose job comes first still ends the goal, before any model call', async (context) => {
  const { expect } = context;
  const s = await scene(context, { script: { planner: { question: 'Which function?' } } });
  await s.say('/goal fix it');
  for (const text of ['/goal npm test passes', '/goal resume']) {
    const queued = s.write(text);
    await s.say('/goal stop');
    const result = await s.run(queued);
    expect(result.outputs.outcome, result.log).toBe('cleared');
  }
  expect(s.model.requests).toHaveLength(1);
  expect(s.active()).toEqual([]);
});

test.concurrent('a resume on the heels of a stop waits for the goal to let go', async (context) => {
  const { expect } = context;
  const { s, job } = await running(context);
  const early = await s.say('/goal resume');
  expect(early.outputs).toMatchObject({ outcome: 'status', reason: expect.stringContaining('still running') });
  s.gh.delay(/GET .*issues\/1\/comments/, 6000);
  s.write('/goal stop');
  const resumed = await s.say('/goal resume');
  expect((await job.done).outputs.outcome).toBe('cleared');
  expect(resumed.outputs.outcome, resumed.log).toBe('met');
  expect(s.active()).toEqual([]);
});

test.concurrent.for([
  ['a comment', (s) => s.write('/goal npm test passes')],
  ['the label applied again', (s) => s.gh.maintainer.unlabel(s.number) && s.label()],
])('%s replaces the running goal, and its re-run does not come back', async ([, act], context) => {
  const { expect } = context;
  const { s, job } = await running(context);
  const { id } = s.state();
  const next = await s.run(act(s), { script: SAMPLE.script });
  const old = await job.done;
  expect([old.outputs.outcome, next.outputs.outcome], old.log + next.log).toEqual(['cleared', 'met']);
  expect(next.outputs.turns).toBe('1');
  const [farewell] = s.own('closing');
  expect(farewell.body).toContain(`git fetch origin refs/goalpost/1/work/${id}`);
  expect(farewell.body).not.toContain('/goal resume');
  expect(s.gh.repo.read(`refs/goalpost/1/work/${id}`, 'src/median.js')).toContain('a - b');
  expect(s.model.by('planner')[1].text).toContain('Replaced');
  expect((await s.rerun(old)).outputs.outcome).toBe('skipped');
  expect(s.gh.pulls()).toHaveLength(1);
  expect(s.active()).toEqual([]);
  expect(s.violations()).toEqual([]);
});

test.concurrent('of two jobs for one event, one works', async (context) => {
  const { expect } = context;
  const s = await scene(context);
  const event = s.label();
  await Promise.all([s.run(event), s.run(event)]);
  expect(s.model.by('planner')).toHaveLength(1);
  expect(s.own().map(({ body }) => body)).toEqual([expect.stringContaining('met'), expect.stringContaining('met')]);
  expect(s.gh.pulls()).toHaveLength(1);
});

test.concurrent('of two goals set at once, the later one runs', async (context) => {
  const { expect } = context;
  const s = await scene(context);
  const events = [s.write('/goal the first wish'), s.write('/goal the second wish')];
  const [first, second] = await Promise.all(events.map((event) => s.run(event)));
  expect(['cleared', 'skipped']).toContain(first.outputs.outcome);
  expect(second.outputs.outcome, second.log).toBe('met');
  expect(s.model.by('planner')).toHaveLength(1);
  expect(s.active()).toEqual([]);
});

test.concurrent('a stop closes the goal of a run that died', async (context) => {
  const { expect } = context;
  const { s, job } = await running(context);
  await until(() => s.state().statusComment);
  await job.kill();
  expect((await s.say('/goal stop')).outputs.outcome).toBe('cleared');
  expect(s.last()).toContain('goal cleared');
  expect(s.active()).toEqual([]);
  expect(s.state().holder).toBeUndefined();
});

test.concurrent('a stop takes the claim from a goal that does not see it', async (context) => {
  const { expect } = context;
  const s = await scene(context);
  const stop = async () => {
    const event = s.write('/goal stop');
    s.gh.maintainer.deleteComment(event);
    expect((await s.run(event)).outputs.outcome).toBe('cleared');
  };
  const result = await s.run(s.label(), { script: working(stop) });
  expect(result.outputs.outcome, result.log).toBe('cleared');
  expect(s.gh.branches()).toEqual(['main']);
  expect(s.active()).toEqual([]);
});
