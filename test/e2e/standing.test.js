import { test } from 'vitest';
import { create } from '../support/model.js';
import { SAMPLE } from '../support/sample.js';
import { world } from '../support/world.js';

const planner = { checks: ['npm test'] };

async function standing({ onTestFinished }, options) {
  const w = await world(options);
  onTestFinished(w.close);
  const night = async ({ inputs, ...more } = {}) => {
    const before = w.model.requests.length;
    const result = await w.run(w.gh.maintainer.schedule(), { inputs: { goal: 'npm test passes', ...inputs }, ...more });
    return { ...result, ...result.outputs, calls: w.model.requests.slice(before).map(({ role }) => role) };
  };
  return { w, night };
}

test.concurrent('one that is already met is silent, and costs one planner call', async (context) => {
  const { w, night } = await standing(context, { files: { ...SAMPLE.files, ...SAMPLE.fixed }, script: { planner } });

  for (let i = 0; i < 2; i++)
    context.expect(await night()).toMatchObject({ outcome: 'already-met', calls: ['planner'], code: 0 });
  context.expect([w.gh.branches(), w.gh.pulls(), w.gh.counts(0).writes]).toEqual([['main'], [], 0]);
});

test.concurrent('it keeps one branch and one pull request, and never pays for the same work twice', async (context) => {
  const { expect } = context;
  const { w, night } = await standing(context, { script: { ...SAMPLE.script, planner } });
  const first = await night();
  expect(first.outcome, first.log).toBe('met');
  expect(first.summary).toContain(first['pull-request-url']);

  expect(await night({ inputs: { goal: ' npm  test passes\r\n' } })).toMatchObject({
    outcome: 'met',
    calls: [],
    branch: first.branch,
  });

  const moved = w.gh.maintainer.push({ files: { 'NEWS.md': 'News.\n' } });
  const third = await night();
  expect(third, third.log).toMatchObject({ outcome: 'met', calls: ['evaluator'], branch: first.branch });
  expect(w.gh.repo.sha(`${first.branch}^`)).toBe(moved);
  expect(w.gh.pulls()).toHaveLength(1);

  w.gh.maintainer.merge(w.gh.pulls()[0].number);
  expect(await night()).toMatchObject({ outcome: 'already-met', calls: ['planner'] });
  expect(w.violations()).toEqual([]);
});

test.concurrent('a pull request that was closed is not opened again', async (context) => {
  const { w, night } = await standing(context, { script: { ...SAMPLE.script, planner } });
  await night();
  w.gh.maintainer.close(w.gh.pulls()[0].number);
  w.gh.maintainer.push({ files: { 'NEWS.md': 'News.\n' } });
  const result = await night();

  context.expect(result).toMatchObject({ outcome: 'skipped', calls: [] });
  context.expect(result.summary).toContain('git push origin :refs/goalpost/standing-');
});

test.concurrent('a stuck one buys no new budget, and its summary says how to grant one', async (context) => {
  const { expect } = context;
  const { w, night } = await standing(context, {
    script: { planner, worker: [[create('notes.txt', 'Not a fix.\n')], [SAMPLE.fix]] },
  });
  const inputs = { 'max-turns': 1 };
  expect(await night({ inputs })).toMatchObject({ outcome: 'limit', turns: '1' });

  const second = await night({ inputs });
  expect(second).toMatchObject({ outcome: 'limit', turns: '1', calls: [] });
  expect(second.summary).toContain('raise `max-turns`');

  w.gh.maintainer.push({ files: { 'NEWS.md': 'News.\n' } });
  expect(await night({ inputs })).toMatchObject({ outcome: 'limit', turns: '1', calls: [] });
  expect(await night({ inputs: { 'max-turns': 2 } })).toMatchObject({ outcome: 'met', turns: '2' });
});

test.concurrent('a stall is not paid for again, even when the condition has lowered a limit', async (context) => {
  const { night } = await standing(context, { script: { planner: { ...planner, max_turns: 10 } } });

  context.expect(await night()).toMatchObject({ outcome: 'stalled', turns: '3' });
  context.expect(await night()).toMatchObject({ outcome: 'stalled', turns: '3', calls: [] });
});

test.concurrent('a question is not asked again while nothing changes', async (context) => {
  const { night } = await standing(context, { script: { planner: { question: 'Which tests?' } } });

  context.expect(await night()).toMatchObject({ outcome: 'needs-input', calls: ['planner'] });
  context.expect(await night()).toMatchObject({ outcome: 'needs-input', reason: 'Which tests?', calls: [] });
});

test.concurrent('an event that a stranger fired starts none', async (context) => {
  const { w } = await standing(context, { script: { planner } });
  const result = await w.run(w.gh.stranger.openIssue(SAMPLE.issue), { inputs: { goal: 'npm test passes' } });

  context.expect([result.outputs.outcome, w.model.requests]).toEqual(['skipped', []]);
});

test.concurrent('`goal` with `issue` reports in that thread, and only a dispatch starts it afresh', async (context) => {
  const { expect } = context;
  const { w, night } = await standing(context, { script: { planner } });
  const inputs = { goal: 'npm test passes', issue: w.gh.stranger.openIssue(SAMPLE.issue).number, 'max-turns': 1 };
  expect(await night({ inputs })).toMatchObject({ outcome: 'limit' });
  const comments = w.gh.comments(1).length;
  expect(await night({ inputs })).toMatchObject({ outcome: 'limit', calls: [] });
  expect(w.gh.comments(1)).toHaveLength(comments);

  const asked = await w.run(w.gh.maintainer.dispatch(), { inputs, script: { ...SAMPLE.script, planner } });
  expect(asked.outputs, asked.log).toMatchObject({ outcome: 'met', turns: '1' });
});
