import { describe, test } from 'vitest';
import {
  apiError,
  broken,
  create,
  noCredit,
  overloaded,
  rateLimited,
  spendCap,
  spendLimit,
  withFields,
} from '../support/model.js';
import { CHECK, oneGoal } from '../support/one-goal.js';

const fix = create('value.txt', 'right\n');

describe.concurrent('ends at once, with the remedy in the thread', () => {
  test.for([
    ['a bad key', { 'anthropic-api-key': 'sk-ant-wrong-dummy-key' }, /refused the credentials.*anthropic-api-key/s],
    ['an unknown model', { model: 'claude-none' }, /claude-none.*is unknown.*Set `model`/s],
  ])('%s', async ([, inputs, remedy], t) => {
    const s = await oneGoal(t);
    await s.goal('error', { inputs });
    t.expect(s.closing()).toMatch(remedy);
    t.expect(s.model.requests).toHaveLength(1);
  });

  test.for([
    ['no credit', noCredit(), /Add credit/],
    ['a billing error', apiError(402), /Add credit/],
    ['an own spend limit', spendLimit(), /Raise the limit/],
    ["a tier's cap", spendCap(), /Raise the limit/],
    ['no access', apiError(403), /may not use/],
    ['data retention', apiError(400, 'This model requires 30-day data retention.'), /claude-opus-5-5/],
    ['a refusal', withFields(fix, { stop: 'refusal', category: 'cyber' }), /refused to answer.*cyber.*Reword/],
  ])('%s, and the work is kept', async ([, trouble, remedy], t) => {
    const s = await oneGoal(t, { worker: [[fix, trouble]] });
    await s.goal('error');
    t.expect(s.closing()).toMatch(remedy);
    t.expect(s.closing()).toContain('Saved work');
    t.expect(s.calls('worker')).toBe(2);
  });

  test('an unknown evaluator, after which a resume needs no turn', async (t) => {
    const s = await oneGoal(t, { worker: [[fix]] });
    await s.goal('error', { inputs: { 'evaluator-model': 'claude-none' } });
    t.expect(s.closing()).toContain('Set `evaluator-model`');
    t.expect((await s.command('/goal resume', 'met')).turns).toBe('1');
  });
});

describe.concurrent('is retried', () => {
  test('overloads, rate limits and server errors, in every role', async (t) => {
    const s = await oneGoal(t, {
      planner: [overloaded(), { checks: [CHECK] }],
      worker: [[rateLimited(2), apiError(500), fix, apiError(504)]],
      evaluator: [overloaded(), 'met'],
    });
    t.expect((await s.goal('met')).turns).toBe('1');
    const [limited, next] = s.model.by('worker');
    t.expect(next.time - limited.time).toBeGreaterThanOrEqual(1900);
  });

  test('broken streams, which are billed and leave nothing in the history', async (t) => {
    const worker = [[broken('cut'), broken('error'), fix, broken('unfinished')]];
    const s = await oneGoal(t, { worker, evaluator: [broken('unfinished'), 'met'] });
    const result = await s.goal('met');
    t.expect(s.model.by('worker').at(-1).text).not.toContain('does not arrive whole');
    t.expect(Number(result['cost-usd'])).toBeCloseTo(s.model.bill().usd, 5);
  });

  test('only within the time limit', async (t) => {
    const s = await oneGoal(t, { worker: () => rateLimited(7200) });
    const result = await s.goal('error');
    t.expect(result.reason).toContain('stayed unavailable');
    t.expect(result.turns).toBe('0');
  });
});
