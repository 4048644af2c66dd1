import { test } from 'vitest';
import { bash } from '../support/model.js';
import { SAMPLE } from '../support/sample.js';
import { scene } from '../support/scene.js';
import { until } from '../support/world.js';

const ASKS = { planner: { question: 'Which function?' } };
const PNG = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==',
  'base64',
);
const after = (act) => ({ ...SAMPLE.script, worker: [[act, SAMPLE.fix]] });
const imagesOf = ({ body }) => body.messages[0].content.filter(({ type }) => type === 'image');

test.concurrent('a goal shows its progress in the thread, the log, the summary and the record', async (context) => {
  const { expect } = context;
  const s = await scene(context);
  const shown = () => until(() => s.active()[0]?.body.includes('Last reason')).then(() => {});
  const worker = [[bash('touch notes.txt')], [shown, SAMPLE.fix]];
  const result = await s.run(s.label(), { script: { ...SAMPLE.script, worker } });
  expect(result.outputs, result.log).toMatchObject({ outcome: 'met', turns: '2', 'pull-request-number': '2' });
  expect(s.gh.issue(s.number).reactions).toEqual(['eyes']);
  const [status, closing, ...others] = s.own();
  expect(others).toEqual([]);
  const live = status.versions.findLast((body) => body.includes('◎ goal active'));
  expect(live).toMatch(/npm test[\s\S]*Last reason[\s\S]*turn \d of 20 · .* of 60 min · .* tokens · \$[\d.]+ of \$10/);
  expect(status.body).toContain('goal met');
  for (const text of [closing.body, result.summary]) expect(text).toContain(SAMPLE.script.evaluator.reason);
  const groups = result.commands.filter(({ name }) => name.endsWith('group'));
  expect(groups.map(({ message }) => message)).toEqual(expect.arrayContaining(['Turn 1', 'Turn 2']));
  expect(groups.map(({ name }) => name).join(' ')).toMatch(/^(group endgroup ?)+$/);
  expect(result.record.at(-1)).toMatchObject({ type: 'ended', outcome: 'met', spent: { turns: 2 } });
  expect(s.violations()).toEqual([]);
});

test.concurrent('a deleted status comment comes back once', async (context) => {
  const s = await scene(context);
  const remove = async () => void s.gh.maintainer.deleteComment(await until(() => s.own('status')[0]));
  await s.run(s.label(), { script: after(remove) });
  context.expect(s.own('status').map(({ body }) => body)).toEqual([context.expect.stringContaining('goal met')]);
});

test.concurrent.for([
  ['fail', { status: 502 }],
  ['lose their answer', { drop: true }],
])('requests that take effect and then %s make no twin', async ([, fault], context) => {
  const { expect } = context;
  const s = await scene(context);
  const twice = { ...fault, after: true, times: 2 };
  for (const match of [/POST .*\/comments/, /POST .*\/pulls/, /POST .*receive-pack/]) s.gh.fail(match, twice);
  const result = await s.run(s.label());
  expect(result.outputs.outcome, result.log).toBe('met');
  expect([s.own('status').length, s.own('closing').length, s.gh.pulls().length]).toEqual([1, 1, 1]);
  expect(s.active()).toEqual([]);
});

test.concurrent('a status edit that hangs holds up neither the work nor the ending', async (context) => {
  const s = await scene(context);
  s.gh.delay('PATCH', 600_000);
  const stuck = () => until(() => s.gh.find('PATCH').length > 0).then(() => {});
  const result = await s.run(s.label(), { script: after(stuck) });
  context.expect(result.outputs.outcome, result.log).toBe('met');
  context.expect(s.active()).toEqual([]);
});

test.concurrent('a status that could not be closed is closed by the next command', async (context) => {
  const { expect } = context;
  const s = await scene(context);
  s.gh.fail('PATCH', { status: 403, message: 'Forbidden', times: 100 });
  expect((await s.run(s.label())).outputs.outcome).toBe('met');
  s.gh.site.faults.length = 0;
  await s.say('/goal');
  expect(s.own('status')[0].body).toContain('goal met');
  expect(s.state().holder).toBeUndefined();
});

test.concurrent('the models get screenshots, and a note stands for each that is skipped', async (context) => {
  const { expect } = context;
  const s = await scene(context, { script: ASKS });
  const [good, broken, answer] = [PNG, Buffer.from('not an image'), PNG].map((bytes) => s.gh.attach(bytes));
  const changeable = `${s.gh.serverUrl}/stranger/files/raw/main/${good.split('/').at(-1)}.png`;
  s.gh.stranger.edit(s.number, `![a](${good})\n\n![b](${broken})\n\n![c](${changeable})`);
  s.gh.stranger.comment(s.number, `> ![a](${good})\n\nSame here.`);
  await s.run(s.label());
  expect(imagesOf(s.model.requests[0]).map(({ source }) => source.data)).toEqual([PNG.toString('base64')]);
  expect(s.last()).toMatch(/Image 2 in the thread was skipped/);
  expect(s.last()).toMatch(/Image 3 in the thread was skipped: it is not attached/);
  expect(s.gh.find('/raw/')).toEqual([]);
  await s.say(`/goal resume\nThis one: <img width="20" src="${answer}">`);
  expect(imagesOf(s.model.requests[1])).toHaveLength(2);
  expect(s.violations()).toEqual([]);
});

test.concurrent('on a pull request the models get its text, diff, open threads and the lines', async (context) => {
  const { expect } = context;
  const s = await scene(context, { script: ASKS });
  const { maintainer, stranger } = s.gh;
  const files = { 'src/mean.js': 'const first = 1;\nconst second = 2;\n' };
  const pull = maintainer.openPull({ files, title: 'Add mean', body: 'The description.' });
  const at = { path: 'src/mean.js', line: 2 };
  const open = maintainer.reviewComment(pull, { ...at, body: 'Open remark' });
  maintainer.reviewComment(pull, { ...at, body: 'Settled remark', resolved: true });
  maintainer.review(pull, { body: 'Review summary', state: 'CHANGES_REQUESTED' });
  const command = maintainer.reviewComment(pull, { ...at, body: '/goal address the review' });
  stranger.reviewComment(pull, { replyTo: open, body: 'Late reply' });
  stranger.review(pull, { body: 'Late review' });
  const result = await s.run(command);
  expect(result.outputs.outcome, result.log).toBe('needs-input');
  for (const text of ['The description.', '+const first', 'Open remark', 'Review summary'])
    expect(s.prompts()).toContain(text);
  expect(s.prompts()).toMatch(/<request_points_at path="src\/mean.js" lines="2">[^<]*const second/);
  expect(s.prompts()).not.toMatch(/Settled remark|Late re/);
  expect(s.violations()).toEqual([]);
});

test.concurrent('an hour-long goal stays within 80 requests and 40 writes', async (context) => {
  const { expect } = context;
  const workflow = 'on: pull_request\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n      - run: npm test\n';
  const files = { ...SAMPLE.files, '.github/workflows/ci.yml': workflow };
  const s = await scene(context, { files, ci: () => [{ conclusion: 'success', pending: 3 }] });
  const polls = () => s.gh.find(/GET .*issues\/1$/).length;
  let job;
  // Three minutes pass in each turn, and the watch looks at the thread after every half of one.
  const pass = async () => {
    for (let skip = 0; skip < 6; skip++) {
      // A skip that finds the watch asleep wakes it at once.
      await new Promise((resolve) => setTimeout(resolve, 250));
      const before = polls();
      s.gh.advance(30);
      process.kill(job.pid, 'SIGUSR2');
      await until(() => polls() > before);
    }
  };
  const turn = (index) => [pass, index < 19 ? bash(`echo ${index} >> notes.txt`) : SAMPLE.fix];
  job = await s.start(s.label(), {
    script: { ...SAMPLE.script, worker: Array.from({ length: 20 }, (_, index) => turn(index)) },
    inputs: { 'max-minutes': 120, 'github-token': s.gh.token({ kind: 'personal', login: 'admin', seconds: 86_400 }) },
    nodeArgs: ['--import', new URL('../support/runner/skipping-clock.js', import.meta.url).href],
    env: { SKIP_SECONDS: '30' },
  });
  const result = await job.done;
  expect(result.outputs, result.log).toMatchObject({ outcome: 'met', turns: '20' });
  expect(result.log).toContain('waiting for CI');
  expect(s.state().spent.ms).toBeGreaterThan(3600_000);
  const { counted, writes } = s.gh.counts();
  expect(counted).toBeLessThanOrEqual(80);
  expect(writes).toBeLessThanOrEqual(40);
  expect(s.gh.find('PATCH /repos/acme/widgets/issues/comments').length).toBeGreaterThan(10);
});
