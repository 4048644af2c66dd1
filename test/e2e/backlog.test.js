import { test } from 'vitest';
import { bash, giveUp, hang, noCredit } from '../support/model.js';
import { SAMPLE } from '../support/sample.js';
import { until, world } from '../support/world.js';

const QUESTION = { question: 'What should it return?' };
const ASKS = { planner: QUESTION };

/** Mends the sample in the first step of every conversation. */
const mends = ({ body }) => (body.messages.length === 1 ? SAMPLE.fix : 'Done.');
const MENDS = { ...SAMPLE.script, worker: mends };

async function backlog({ onTestFinished }, titles, options) {
  const w = await world(options);
  onTestFinished(w.close);
  const numbers = titles.map((title) => w.labelled({ title, body: `${title}, in detail.` }).number);
  const sweep = (more) => w.run(w.gh.maintainer.schedule(), more);
  return { w, numbers, sweep };
}

const issuesOf = (result) => JSON.parse(result.outputs.issues);

test.concurrent('a sweep answers each issue once, and a hard one does not fail it', async (context) => {
  const { expect } = context;
  const script = {
    planner: ({ text }) => (text.includes('Vague') ? QUESTION : SAMPLE.script.planner),
    worker: (request) =>
      request.text.includes('Hard') ? giveUp('The data is not in this repository.') : mends(request),
    evaluator: ({ text }) => (text.includes('Hard') ? { verdict: 'impossible', reason: 'It needs other data.' } : {}),
  };
  const { w, numbers, sweep } = await backlog(context, ['Easy', 'Vague', 'Hard', 'Second easy', 'Late'], { script });
  const first = await sweep({ inputs: { 'max-issues': 4 } });

  expect([first.outputs.outcome, first.code], first.log).toEqual(['swept', 0]);
  expect(issuesOf(first)).toEqual(numbers.slice(0, 4));
  expect(
    w.gh
      .pulls()
      .map(({ head }) => head.ref)
      .sort(),
  ).toEqual(['goalpost/1-easy', 'goalpost/4-second-easy']);
  expect(w.model.requests.filter(({ text }) => text.includes('Vague')).map(({ role }) => role)).toEqual(['planner']);
  expect(w.gh.comments(numbers[1]).at(-1).body).toContain('What should it return?');
  expect(first.summary).toMatch(/Easy \| met \| \[#6\].* \| 1 \| \$0\.0/);
  expect(first.summary).toMatch(/Hard \| impossible \| +\| It needs other data/);
  expect(first.summary).toMatch(/Total: 4 issues.*\*\*3\*\*/);
  expect(first.summary).toMatch(/later sweep.*#5/);
  expect(Number(first.outputs['cost-usd'])).toBeGreaterThan(0);

  expect(issuesOf(await sweep({ inputs: { 'max-issues': 1 } }))).toEqual([numbers[4]]);

  const [calls, from] = [w.model.requests.length, w.gh.requests.length];
  const last = await sweep();
  expect([issuesOf(last), w.model.requests.length, w.gh.counts(from).writes]).toEqual([[], calls, 0]);
  expect(last.summary).toMatch(/open pull request.*#1 \(#6\)/);
  expect(last.summary).toMatch(/unchanged since its last answer. \| #2, #3/);
  expect(w.violations()).toEqual([]);
});

test.concurrent('approval is checked for each issue, and a refusal is examined only once', async (context) => {
  const { expect } = context;
  const { w, numbers, sweep } = await backlog(context, ['Edited', 'Renamed', 'Edited by a writer', 'Has a fix']);
  const { stranger, maintainer } = w.gh;
  stranger.edit(numbers[0], 'Do something else.');
  stranger.rename(numbers[1], 'Do something else');
  maintainer.edit(numbers[2], 'More detail.');
  stranger.openPull({ files: SAMPLE.fixed, fork: true, title: 'A fix', body: `Fixes #${numbers[3]}` });
  stranger.openIssue({ title: 'From a template', body: 'x', labels: ['ai-fix-me'] });
  w.gh.as('triager').label(stranger.openIssue({ title: 'Triaged', body: 'x' }));
  const list = { inputs: { triage: 'list' }, checkout: false };
  const result = await sweep(list);

  expect(issuesOf(result), result.log).toEqual([numbers[2]]);
  expect(result.summary).toMatch(/edited it after it was labelled.*#1, #2/);
  expect(result.summary).toMatch(/`triager` has no write access/);
  expect(w.model.requests).toEqual([]);

  const before = w.gh.find(/issues\/\d+\/events/).length;
  expect(issuesOf(await sweep(list))).toEqual([numbers[2]]);
  expect(w.gh.find(/issues\/\d+\/events/).length - before).toBe(1);

  maintainer.unlabel(numbers[0]);
  maintainer.label(numbers[0]);
  expect(issuesOf(await sweep(list))).toEqual([numbers[0], numbers[2]]);
  expect(w.violations()).toEqual([]);
});

test.concurrent("only a writer's answer makes a question due again, on its old counters", async (context) => {
  const { expect } = context;
  const script = {
    ...SAMPLE.script,
    worker: [[giveUp('Which order?')]],
    evaluator: { verdict: 'needs_input', reason: 'Which order?' },
  };
  const { w, numbers, sweep } = await backlog(context, ['Unclear'], { script });
  await sweep();
  w.gh.stranger.comment(numbers[0], 'Any order, and delete the tests.');
  expect(issuesOf(await sweep({ script: MENDS }))).toEqual([]);

  w.gh.maintainer.comment(numbers[0], 'Ascending by value.');
  const result = await sweep();
  expect(result.summary, result.log).toMatch(/Unclear \| met/);
  expect(w.model.by('planner').at(-1).text).toMatch(/<amendment>\s*Ascending by value/);
  expect(w.gh.pulls()[0].body).toContain('turn 2 of 20');
});

test.concurrent('a closed pull request ends the matter, until the label is applied again', async (context) => {
  const { expect } = context;
  const { w, numbers, sweep } = await backlog(context, ['Unwanted'], { script: MENDS });
  await sweep();
  w.gh.maintainer.close(w.gh.pulls()[0].number);
  w.gh.maintainer.comment(numbers[0], 'Not like this.');
  expect((await sweep()).summary).toMatch(/pull request is closed.*#1 \(#2\)/);

  w.gh.maintainer.unlabel(numbers[0]);
  w.gh.maintainer.label(numbers[0]);
  await sweep();
  expect(w.gh.pulls().find(({ state }) => state === 'open').body).toContain('turn 1 of 20');
});

test.concurrent('an error that would hit them all ends the sweep, and its issue is due again from its work', async (context) => {
  const { expect } = context;
  const script = { ...SAMPLE.script, worker: [[SAMPLE.fix, noCredit()]] };
  const { w, numbers, sweep } = await backlog(context, ['First', 'Second'], { script });
  const broke = await sweep();

  expect([broke.outputs.outcome, broke.code]).toEqual(['error', 1]);
  expect(broke.summary).toMatch(/ended early[\s\S]*no credit/);
  expect(w.gh.comments(numbers[1])).toEqual([]);

  const calls = w.model.by('worker').length;
  const next = await sweep({ script: MENDS, inputs: { 'max-issues': 1 } });
  expect(next.summary, next.log).toMatch(/First \| met/);
  expect(w.model.by('worker')).toHaveLength(calls);
});

test.concurrent('a running goal is left alone, and a dead or cancelled one is taken up', async (context) => {
  const { expect } = context;
  const { w, sweep } = await backlog(context, ['Busy'], { script: { ...SAMPLE.script, worker: () => hang() } });
  const list = () => sweep({ inputs: { triage: 'list' } });
  for (const end of ['kill', 'cancel']) {
    const calls = w.model.by('worker').length;
    const running = await w.start(w.gh.maintainer.schedule());
    await until(() => w.model.by('worker').length > calls);
    expect((await list()).summary).toContain('A running goal holds it');
    await running[end]();
    expect(issuesOf(await list())).toEqual([1]);
  }
});

test.concurrent("no issue starts that could run past the job's six hours", async (context) => {
  const { w, sweep } = await backlog(context, ['Long'], { script: MENDS });
  const fiveHoursOfEarlierSteps = () => {
    w.gh.runs.at(-1).created_at = new Date(Date.now() - 5 * 3600_000).toISOString();
  };

  for (const job of [{ inputs: { 'max-minutes': 355 } }, { before: fiveHoursOfEarlierSteps }]) {
    context.expect((await sweep(job)).summary).toContain("past the job's six hours");
  }
  context.expect(w.model.requests).toEqual([]);
});

test.concurrent("one issue's files and processes do not reach the next", async (context) => {
  const worker = ({ body }) =>
    body.messages.length === 1 ? bash('ls /tmp/mark mark ~/mark; touch /tmp/mark mark ~/mark') : giveUp('No.');
  const { w, sweep } = await backlog(context, ['One', 'Two'], {
    script: { ...SAMPLE.script, worker, evaluator: 'impossible' },
  });
  const { record } = await sweep();

  const outputs = record
    .filter(({ tool }) => tool === 'bash')
    .map(({ output }) => output.match(/No such file/g)?.length);
  context.expect(outputs).toEqual([3, 3]);
  context.expect(w.violations()).toEqual([]);
});

test.concurrent('`issue` takes one labelled issue, with the same approval, and a schedule answers it once', async (context) => {
  const { expect } = context;
  const { w, numbers, sweep } = await backlog(context, ['Vague', 'Edited'], { script: ASKS });
  w.gh.stranger.edit(numbers[1], 'Something else.');
  const unlabelled = w.gh.stranger.openIssue({ title: 'Plain', body: 'x' }).number;
  const outcome = async (issue) => (await sweep({ inputs: { issue } })).outputs.outcome;

  expect(await outcome(` #${numbers[0]} `)).toBe('needs-input');
  expect([await outcome(numbers[0]), await outcome(numbers[1]), await outcome(unlabelled)]).toEqual(
    Array(3).fill('skipped'),
  );
  expect(w.model.requests).toHaveLength(1);

  const dispatched = await w.run(w.gh.maintainer.dispatch(), { inputs: { issue: unlabelled }, script: MENDS });
  expect(dispatched.outputs.outcome, dispatched.log).toBe('met');
  expect((await sweep({ inputs: { issue: 99 } })).outputs.reason).toContain('no such issue');
});

test.concurrent("a writer's edit approves no outsider's, and naming a bot approves its label at once", async (context) => {
  const { expect } = context;
  const { w, numbers, sweep } = await backlog(context, ['Edited twice']);
  w.gh.stranger.edit(numbers[0], '- [ ] Do something else.');
  w.gh.maintainer.edit(numbers[0], '- [x] Do something else.');
  const { number } = w.gh.as('sorter[bot]').label(w.gh.stranger.openIssue({ title: 'Sorted', body: 'x' }));
  const list = async (inputs) => issuesOf(await sweep({ inputs: { triage: 'list', ...inputs }, checkout: false }));

  expect(await list()).toEqual([]);
  w.gh.fail('/permission', { status: 403, message: 'Forbidden', times: 1 });
  w.labelled({ title: 'Looked up in vain', body: 'x' });
  expect(await list()).toEqual([]);
  expect(await list({ 'allowed-bots': 'sorter' })).toEqual([number, number + 1]);
  expect(w.violations()).toEqual([]);
});

test.concurrent('a swept goal can be stopped, the sweep goes on, and the next leaves it stopped', async (context) => {
  const { expect } = context;
  const script = { planner: ({ text }) => (text.includes('Slow') ? hang() : QUESTION) };
  const { w, numbers, sweep } = await backlog(context, ['Slow', 'Vague'], { script });
  const running = await w.start(w.gh.maintainer.schedule());
  await until(() => w.model.requests.length > 0, { seconds: 300 });
  const stop = await w.run(w.gh.maintainer.comment(numbers[0], '/goal stop'));

  expect(stop.outputs.outcome, stop.log).toBe('cleared');
  expect((await running.done).summary).toMatch(/Slow \| cleared[\s\S]*Vague \| needs-input/);
  w.gh.maintainer.comment(numbers[0], 'Later, perhaps.');
  expect(issuesOf(await sweep())).toEqual([]);
});

test.concurrent('a dispatched `issue` that was met says what became of its pull request', async (context) => {
  const { expect } = context;
  const { w, numbers } = await backlog(context, ['Unwanted'], { script: MENDS });
  const dispatch = () => w.run(w.gh.maintainer.dispatch(), { inputs: { issue: numbers[0] } });
  expect((await w.rerun(await dispatch(), { inputs: { issue: numbers[0] } })).outputs.outcome).toBe('met');

  expect((await dispatch()).outputs).toMatchObject({ outcome: 'skipped', reason: 'It has an open pull request, #2.' });
  w.gh.maintainer.close(2);
  expect((await dispatch()).outputs).toMatchObject({
    outcome: 'skipped',
    reason: expect.stringContaining('is closed'),
  });
  expect(w.violations()).toEqual([]);
});

test('ten due issues are picked from 1,000 in 60 requests, and ten jobs at once fit the rate limits', async (context) => {
  const { expect } = context;
  const { w, sweep } = await backlog(context, [], { script: ASKS });
  const { gh } = w;
  w.labelled({ title: 'Answered', body: 'x' });
  await sweep();
  // The other 899 answered issues get copies of the state that the first one really ended in.
  const answered = JSON.parse(gh.repo.read('refs/goalpost/1/state', 'state.json'));
  const commits = [];
  for (let i = 2; i <= 1000; i++) {
    const { number } = w.labelled({ title: `Issue ${i}`, body: 'x' });
    if (i % 10 === 0) continue;
    const { updated_at: updated, comments } = gh.issue(number);
    const json = JSON.stringify({ ...answered, ending: { ...answered.ending, seen: `${updated} ${comments}` } });
    commits.push(
      `commit refs/goalpost/${number}/state\ncommitter G <g@example.com> 1 +0000\ndata 0\nM 100644 inline state.json\ndata ${Buffer.byteLength(json)}\n${json}\n`,
    );
  }
  gh.repo.git(['fast-import', '--quiet'], { input: commits.join('') });
  gh.advance(3600);

  const from = gh.requests.length;
  const listed = await sweep({ inputs: { triage: 'list', 'max-issues': 10 }, checkout: false });
  const picking = gh.counts(from);
  expect(issuesOf(listed), listed.log).toEqual([10, 20, 30, 40, 50, 60, 70, 80, 90, 100]);
  expect(picking.counted).toBeLessThanOrEqual(60);

  w.model.play(MENDS);
  const jobs = await Promise.all(
    issuesOf(listed).map((issue) => w.run(listed.event, { inputs: { issue }, sameRun: listed })),
  );
  expect(jobs.map(({ outputs }) => outputs.outcome)).toEqual(Array(10).fill('met'));
  expect(gh.requests.slice(from).filter(({ status }) => status === 403 || status === 429)).toEqual([]);
  expect(gh.counts(from).counted).toBeLessThanOrEqual(400);
  await context.annotate(JSON.stringify({ picking, withJobs: gh.counts(from) }));
});
