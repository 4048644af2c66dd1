import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Budget } from '../../src/goal/budget.ts';
import { conditionRequest, newState } from '../../src/goal/state.ts';
import { Stop } from '../../src/goal/verdict.ts';

function budgetOf(ceilings, now = () => 0) {
  const limits = { turns: 20, minutes: 60, usd: 10, ...ceilings };
  const state = newState({ id: 'a', setAt: '', request: conditionRequest('done'), limits });
  return { state, limits, budget: new Budget(state, limits, now) };
}

/** Makes a call that uses `share` of its room, and whose input costs `surprise` times the estimate. */
function spend(budget, { share, surprise = 1, ...call }) {
  try {
    const outputTokens = Math.ceil(budget.allow(call) * share);
    const inputUsd = call.inputUsd * surprise;
    budget.charge({ usd: inputUsd + outputTokens * call.usdPerOutputToken, inputTokens: 0, outputTokens });
    return { inputUsd, outputTokens };
  } catch (error) {
    if (error instanceof Stop) return undefined;
    throw error;
  }
}

const between = (min, max) => fc.double({ min, max, noNaN: true });
const rate = fc.constantFrom(0.5e-6, 20e-6, 50e-6);
const calls = (surprise) =>
  fc.array(fc.record({ inputUsd: between(0, 0.1), share: between(0, 1), judging: fc.boolean(), surprise }), {
    maxLength: 60,
    size: 'max',
  });

function* play(usd, workerRate, verdictRate, list) {
  const { state, budget } = budgetOf({ usd });
  budget.holdBack({ proofMs: 0, verdict: { usd: 10_000 * verdictRate, usdPerOutputToken: verdictRate } });
  for (const call of list) {
    const before = state.spent.usd;
    const usdPerOutputToken = call.judging ? verdictRate : workerRate;
    const made = spend(budget, { ...call, usdPerOutputToken, wantedTokens: 32_000 });
    if (made) yield { ...call, ...made, before, after: state.spent.usd };
  }
}

test('no call passes the cap by more than its input, but for one least verdict once the reserve is gone', () => {
  const property = fc.property(between(0.01, 3), rate, rate, calls(between(0, 25)), (usd, a, b, list) => {
    const over = [...play(usd, a, b, list)].filter(({ after, inputUsd }) => after > usd + inputUsd + 1e-9);
    expect(over.length).toBeLessThanOrEqual(1);
    for (const { judging, outputTokens } of over) expect(judging && outputTokens <= 2048).toBe(true);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test('with inputs as foreseen, the worker always leaves room for a verdict', () => {
  const property = fc.property(between(0.01, 3), rate, rate, calls(between(0, 1)), (usd, a, b, list) => {
    const worked = [...play(usd, a, b, list)].filter(({ judging }) => !judging);
    for (const { after } of worked) expect(after + 2048 * b).toBeLessThanOrEqual(usd + 1e-9);
  });
  fc.assert(property, { seed: 2, numRuns: 300 });
});

test('the time of a whole proof is held back, even when that is most of what is left', () => {
  let now = 0;
  const { budget } = budgetOf({ minutes: 60 }, () => now);
  now = 25 * 60_000;
  budget.holdBack({ proofMs: now, verdict: { usd: 0, usdPerOutputToken: 0 } });
  expect(budget.workMsLeft()).toBe(9 * 60_000);
  now += 9 * 60_000;
  expect(budget.reached().ending.reason).toContain('max-minutes');
});

test('a limit that was reached holds in later runs, until it is raised', () => {
  const { state, limits, budget } = budgetOf({ usd: 1 });
  expect(spend(budget, { inputUsd: 2, usdPerOutputToken: 20e-6, wantedTokens: 2000, share: 1 })).toBeUndefined();
  expect(new Budget(state, limits).reached().ending.outcome).toBe('limit');
  expect(new Budget(state, { ...limits, usd: 2 }).reached()).toBeUndefined();
  state.allowances = 2;
  expect(new Budget(state, limits).reached()).toBeUndefined();
});
