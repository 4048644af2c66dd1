import { test } from 'vitest';
import { hang } from '../support/model.js';
import { SAMPLE } from '../support/sample.js';
import { scene, scribbles } from '../support/scene.js';

const ASKS = { planner: { question: 'Which function?' } };

test.concurrent('what is no command gets no request at all', async (context) => {
  const s = await scene(context);
  for (const text of ['/goals', '> /goal fix it', '```\n/goal fix it\n```', 'Try /goal fix it'])
    context.expect((await s.say(text)).outputs.outcome).toBe('skipped');
  context.expect(s.gh.counts().counted).toBe(0);
});

test.concurrent('with no goal, every command says so', async (context) => {
  const { expect } = context;
  const s = await scene(context, { job: { checkout: false } });
  for (const text of ['/goal', '/goal off', '/goal resume', '/goal extend', '/goal pr']) {
    const result = await s.say(text);
    expect(result.outputs.outcome, result.log).toBe('status');
    expect(s.last()).toMatch(/There is no (goal|saved work) in this thread/);
  }
  expect(s.own()).toHaveLength(5);
  expect(s.violations()).toEqual([]);
});

test.concurrent('the limit of a condition is 4,000 characters', async (context) => {
  const { expect } = context;
  const s = await scene(context, { script: ASKS });
  await s.say(`/goal ${'𠮷'.repeat(4001)}`);
  expect(s.last()).toContain('4001 characters');
  expect(s.model.requests).toEqual([]);
  await s.say(`  /Goal\u3000\r\n${'𠮷'.repeat(4000)}`);
  expect(s.prompts()).toContain('𠮷'.repeat(4000));
  expect(s.violations()).toEqual([]);
});

test.concurrent('a turn clause is counted and shown, and `/goal pr` opens what is saved', async (context) => {
  const { expect } = context;
  const script = { planner: { checks: ['npm test'], max_turns: 1 }, worker: scribbles(5) };
  const s = await scene(context, { script });
  const result = await s.say('/goal stop the failing test, или остановись после 1 хода');
  expect(result.outputs, result.log).toMatchObject({ outcome: 'limit', turns: '1' });
  expect(s.own('status')[0].body).toContain('turn 1 of 1');
  expect(s.gh.comments(s.number)[0].reactions).toEqual(['eyes']);
  const calls = s.model.requests.length;
  await s.say('/goal pr');
  expect(s.gh.pulls()).toMatchObject([{ draft: true, title: expect.stringMatching(/^Not proven/) }]);
  expect(s.model.requests).toHaveLength(calls);
  expect(s.violations()).toEqual([]);
});

test.concurrent('status answers while a goal runs, and after it at comment 500', async (context) => {
  const { expect } = context;
  const s = await scene(context, { script: { ...SAMPLE.script, worker: [...scribbles(1), [hang()]] } });
  const job = await s.start(s.write('/goal npm test passes'));
  await s.asked('worker', 3);
  const during = await s.say('/goal');
  expect(during.outputs).toMatchObject({ outcome: 'status', reason: expect.stringContaining('npm test') });
  expect(s.own('reply')[0].body).toMatch(/goal active[\s\S]*npm test passes[\s\S]*turn \d of 20/);
  await job.cancel();

  for (let count = 0; count < 500; count++) s.gh.stranger.comment(s.number, `Any news? ${count}`);
  const from = s.gh.requests.length;
  const { outputs } = await s.say('/goal');
  expect(outputs).toMatchObject({ outcome: 'status', turns: '1', reason: expect.stringContaining('cancelled') });
  expect(Number(outputs['cost-usd'])).toBeGreaterThan(0);
  expect(s.gh.counts(from).counted).toBe(3);
  expect(s.model.by('worker')).toHaveLength(3);
  expect(s.violations()).toEqual([]);
});

test.concurrent.for([
  ['a token that cannot push', { permissions: { contents: 'read' } }, '`contents: write`'],
  ['no checkout', { checkout: false }, 'actions/checkout'],
  ['a bad limit', { inputs: { 'max-turns': '0' } }, '`max-turns` must be'],
  ['no key', { inputs: { 'anthropic-api-key': '' } }, 'anthropic-api-key'],
  ['half an App', { inputs: { 'app-client-id': 'Iv1.example' } }, '`app-private-key` is empty'],
])('%s gets its remedy in the thread, and leaves no claim', async ([, job, remedy], context) => {
  const { expect } = context;
  const s = await scene(context, { script: ASKS });
  await s.run(s.label());
  for (const text of ['/goal resume', '/goal npm test passes']) {
    const before = s.own().length;
    const result = await s.say(text, job);
    expect([result.outputs.outcome, result.code], result.log).toEqual(['error', 1]);
    expect(s.own().length).toBeGreaterThan(before);
    expect(s.last()).toContain(remedy);
    expect(s.state().holder).toBeUndefined();
  }
  expect(s.active()).toEqual([]);
  expect(s.model.requests).toHaveLength(1);
});

test.concurrent('an inline comment on a fork is skipped, with advice in the summary', async (context) => {
  const s = await scene(context);
  const pull = s.gh.stranger.openPull({ files: { 'a.txt': 'a\n' }, fork: true });
  const result = await s.run(s.gh.maintainer.reviewComment(pull, { path: 'a.txt', body: '/goal fix this' }));
  context.expect(result.outputs.outcome).toBe('skipped');
  context.expect(result.summary).toContain('ordinary comment');
});
