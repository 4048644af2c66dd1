import { describe, test } from 'vitest';
import { bash, create, hang, withFields } from '../support/model.js';
import { CHECK, oneGoal, WAIT } from '../support/one-goal.js';

const fix = create('value.txt', 'right\n');
const attempt = (n) => [create('value.txt', `try ${n}\n`)];
const costly = (step, tokens) => withFields(step, { usage: { output_tokens: tokens } });
const checksRun = ({ events }) => events.filter(({ type }) => type === 'run').length;

test.concurrent.for([
  ['max-turns', '0'],
  ['max-minutes', '-5'],
  ['max-cost', 'ten'],
])('%s: %s is refused by name', async ([name, value], t) => {
  const s = await oneGoal(t);
  const { reason } = await s.goal('error', { inputs: { [name]: value } });
  t.expect(reason).toContain(`\`${name}\` must be`);
  t.expect(s.model.requests).toEqual([]);
});

describe.concurrent('turns', () => {
  test('met on the last turn is met, and limits past any timer are no trouble', async (t) => {
    const s = await oneGoal(t, { planner: { checks: [`sleep 0.1; ${CHECK}`] }, worker: [attempt(1), [fix]] });
    t.expect((await s.goal('met', { inputs: { 'max-turns': 2, 'max-minutes': 9_999_999 } })).turns).toBe('2');
  });

  test('are counted over runs: resume ends at once, and extend goes on', async (t) => {
    const s = await oneGoal(t, { worker: [attempt(1), attempt(2), [fix]] }, { job: { inputs: { 'max-turns': 2 } } });
    t.expect((await s.goal('limit')).reason).toMatch(/max-turns.*Last verdict/);
    const calls = s.model.requests.length;
    const resumed = await s.command('/goal resume', 'limit');
    t.expect(resumed.reason).toMatch(/max-turns.*Last verdict/);
    t.expect([checksRun(resumed), s.model.requests.length]).toEqual([0, calls]);
    t.expect((await s.command('/goal extend', 'met')).turns).toBe('3');
  });

  test('a spent goal still sees that someone else has met it', async (t) => {
    const s = await oneGoal(t, { worker: [[]] }, { job: { inputs: { 'max-turns': 1 } } });
    await s.goal('limit');
    s.gh.maintainer.push({ files: { 'value.txt': 'right\n' } });
    await s.command('/goal resume', 'already-met');
  });

  test.for([
    [1, 5],
    [5, 1],
  ])('the lower counts: %i in the condition, %i in the workflow', async ([named, ceiling], t) => {
    const s = await oneGoal(t, { planner: { checks: [CHECK], max_turns: named }, worker: [attempt(1), [fix]] });
    t.expect((await s.goal('limit', { inputs: { 'max-turns': ceiling } })).turns).toBe('1');
  });

  test('are counted when a gateway reports no usage', async (t) => {
    const usage = { input_tokens: 0, output_tokens: 0, cache_creation_input_tokens: 0, cache_read_input_tokens: 0 };
    const worker = (_, n) => withFields(attempt(n)[0], { usage, ...(n % 2 && { stop: 'end_turn' }) });
    const s = await oneGoal(t, { worker });
    t.expect((await s.goal('limit', { inputs: { 'max-turns': 2 } })).turns).toBe('2');
  });
});

describe.concurrent('money', () => {
  test('a worker that never stops is held under the cap, and a resume spends nothing', async (t) => {
    const worker = (_, n) => costly(attempt(n)[0], 7000);
    const s = await oneGoal(t, { worker }, { job: { inputs: { 'max-cost': '$0.50' } } });
    t.expect((await s.goal('limit')).reason).toContain('max-cost');
    const { usd, calls } = s.model.bill();
    t.expect(usd).toBeGreaterThan(0.4);
    t.expect(usd).toBeLessThanOrEqual(0.5);
    t.expect(s.closing()).toContain('Saved work');
    const resumed = await s.command('/goal resume', 'limit');
    t.expect([checksRun(resumed), s.model.bill().calls]).toEqual([0, calls]);
  });

  test.for(['claude-haiku-5-5', 'claude-fable-5-1'])('%s judges a green tree as it runs out', async (model, t) => {
    const worker = (_, n) => (n === 0 ? fix : costly(bash('true'), 30_000));
    const evaluator = ({ body }) => costly({ verdict: 'met' }, body.max_tokens);
    const s = await oneGoal(t, { worker, evaluator });
    await s.goal('met', { inputs: { 'max-cost': 0.3, 'evaluator-model': model } });
    t.expect(s.model.bill().usd).toBeLessThanOrEqual(0.3 + s.model.requests.at(-1).inputUsd);
  });

  test('a cap that cannot pay for a plan makes no call', async (t) => {
    const s = await oneGoal(t);
    await s.goal('limit', { inputs: { 'max-cost': 0.001 } });
    t.expect(s.model.requests).toEqual([]);
  });

  test('a model with no known price is billed at the highest, and the report says so', async (t) => {
    const models = { 'claude-next': { prices: [10, 50, 12.5, 20, 0.5] } };
    const s = await oneGoal(t, { worker: [[fix]] }, { model: { models } });
    const result = await s.goal('met', { inputs: { model: 'claude-next' } });
    t.expect(Number(result['cost-usd'])).toBeCloseTo(s.model.bill().usd, 5);
    for (const text of [s.closing(), s.gh.pulls()[0].body]) t.expect(text).toContain('highest known price');
  });
});

describe.concurrent('time', () => {
  test('a call that never ends is cut short', async (t) => {
    const s = await oneGoal(t, { planner: hang() });
    t.expect((await s.goal('limit', { inputs: { 'max-minutes': 0.1 } })).reason).toContain('max-minutes');
  });

  test('a green tree is judged as it runs out', async (t) => {
    const s = await oneGoal(t, { worker: [[fix, WAIT, hang()]] });
    await s.goalWithWait(3600, 'met');
  });

  test('a resume with none left ends as a limit, even on a new base with a slow check', async (t) => {
    const planner = { checks: [`sleep 2; ${CHECK}`] };
    const s = await oneGoal(t, { planner, worker: [[WAIT, hang()]] });
    t.expect((await s.goalWithWait(3600, 'limit')).reason).toContain('max-minutes');
    t.expect(checksRun(await s.command('/goal resume', 'limit'))).toBe(0);
    s.gh.maintainer.push({ files: { 'README.md': '# Moved\n' } });
    const { reason } = await s.command('/goal resume', 'limit');
    t.expect(reason).toContain('time limit');
  });

  test('saved work that was never judged is judged with none left', async (t) => {
    const planner = { checks: [`sleep 2; ${CHECK}`] };
    const s = await oneGoal(t, { planner, worker: [[fix]], evaluator: withFields({}, { stop: 'refusal' }) });
    await s.goal('error');
    await s.command('/goal resume', 'met', { inputs: { 'max-minutes': 0.01 }, script: {} });
  });

  test("a suite that the condition's limit cannot fit is named before turn 1, and run once", async (t) => {
    const s = await oneGoal(t, { planner: { checks: ['sleep 600'], max_minutes: 1 } });
    const result = await s.goal('needs-input');
    t.expect(result.reason).toMatch(/sleep 600.*cannot fit.*max-minutes/);
    t.expect([result.turns, checksRun(result)]).toEqual(['0', 1]);
  });
});
