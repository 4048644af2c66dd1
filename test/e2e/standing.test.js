import { test } from 'vitest';
import { call, create } from '../support/model.js';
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
  const inputs = { goal: 'npm test passes', issue: w.gh.maintainer.openIssue(SAMPLE.issue).number, 'max-turns': 1 };
  expect(await night({ inputs })).toMatchObject({ outcome: 'limit' });
  const comments = w.gh.comments(1).length;
  expect(await night({ inputs })).toMatchObject({ outcome: 'limit', calls: [] });
  expect(w.gh.comments(1)).toHaveLength(comments);

  const asked = await w.run(w.gh.maintainer.dispatch(), { inputs, script: { ...SAMPLE.script, planner } });
  expect(asked.outputs, asked.log).toMatchObject({ outcome: 'met', turns: '1' });
});

test.concurrent("with no writer behind the run, no outsider's text reaches a model", async (context) => {
  const { expect } = context;
  const reads = ['issues', 'issues/2/comments'].map((path) => call('github_read', { path }));
  const { w, night } = await standing(context, { script: { planner, worker: [reads] } });
  const { stranger, maintainer } = w.gh;
  const theirs = stranger.at('2020-01-01T00:00:00Z').openIssue({ title: 'UNSEEN title', body: 'UNSEEN body' }).number;
  const ours = maintainer.openIssue(SAMPLE.issue).number;
  stranger.at('2020-01-02T00:00:00Z').comment(ours, 'UNSEEN comment');
  const limited = async (issue) => night({ inputs: { issue, 'max-turns': 1 } });

  expect(await limited(theirs)).toMatchObject({ outcome: 'skipped', calls: [] });
  for (const issue of [ours, '']) {
    w.model.play({ planner, worker: [reads] });
    expect((await limited(issue)).outcome).toBe('limit');
  }
  const prompts = w.model.requests.map(({ text }) => text).join('\n');
  expect(prompts).toContain('withheld');
  expect(prompts).not.toContain('UNSEEN');

  maintainer.at('2020-01-03T00:00:00Z').label(theirs);
  expect((await limited(theirs)).outcome).toBe('limit');
  expect(w.violations()).toEqual([]);
});

test.concurrent('`goal` with `issue` is checked again on a new commit, and replaces no goal of a person', async (context) => {
  const { expect } = context;
  const { w, night } = await standing(context, { files: { ...SAMPLE.files, ...SAMPLE.fixed }, script: { planner } });
  const { maintainer } = w.gh;
  const inputs = { issue: maintainer.openIssue(SAMPLE.issue).number };
  expect(await night({ inputs })).toMatchObject({ outcome: 'already-met', calls: ['planner'] });
  expect(await night({ inputs })).toMatchObject({ outcome: 'already-met', calls: [] });

  maintainer.push({ files: SAMPLE.files });
  expect(await night({ inputs, script: { ...SAMPLE.script, planner } })).toMatchObject({ outcome: 'met' });
  maintainer.push({ files: { 'NEWS.md': 'News.\n' } });
  expect(await night({ inputs })).toMatchObject({ outcome: 'met', calls: [] });

  const other = maintainer.openIssue(SAMPLE.issue).number;
  await w.run(maintainer.comment(other, '/goal make it good'), { script: { planner: { question: 'How?' } } });
  expect(await night({ inputs: { issue: other } })).toMatchObject({ outcome: 'skipped', calls: [] });
  expect(w.violations()).toEqual([]);
});

test.concurrent("a push starts one, unless it is to a bot's branch or to Goalpost's own", async (context) => {
  const { w } = await standing(context, { script: { planner: { question: 'Which tests?' } } });
  const pushed = async (login, branch) => {
    const person = w.gh.as(login);
    person.push({ branch, files: { 'NEWS.md': `${branch}\n` } });
    const event = { ...person.dispatch({ branch }), name: 'push' };
    return (await w.run(event, { inputs: { goal: 'npm test passes' } })).outputs.outcome;
  };

  context.expect(await pushed('updater[bot]', 'updates')).toBe('skipped');
  context.expect(await pushed('maintainer', 'goalpost/standing-1-lint')).toBe('skipped');
  context.expect(await pushed('queue[bot]', 'main')).toBe('needs-input');
});

test.concurrent("on a pull request's event, the result is proposed onto its branch", async (context) => {
  const { w } = await standing(context, { script: { ...SAMPLE.script, planner } });
  const opened = w.gh.maintainer.openPull({ files: { 'NEWS.md': 'News.\n' } });
  const result = await w.run(opened, { inputs: { goal: 'npm test passes' } });

  context.expect(result.outputs.outcome, result.log).toBe('met');
  context.expect(w.gh.pulls().map(({ base }) => base.ref)).toContain('feature');
  context.expect(w.violations()).toEqual([]);
});
