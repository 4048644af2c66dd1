import { test } from 'vitest';
import { call } from '../support/model.js';
import { SAMPLE } from '../support/sample.js';
import { scene } from '../support/scene.js';

const ASKS = { planner: { question: 'Which function?' } };

test.concurrent.for([
  ["a stranger's comment", (s) => s.gh.stranger.comment(s.number, '/goal npm test passes')],
  ["a stranger's status", (s) => s.gh.stranger.comment(s.number, '/goal')],
  ["a reader's overlong condition", (s) => s.gh.as('reader').comment(s.number, `/goal ${'x'.repeat(5000)}`)],
  ["a triager's label", (s) => s.gh.as('triager').label(s.number)],
  ["a template's label", (s) => s.gh.stranger.label(s.number)],
  ["a bot's comment", (s) => s.gh.as('other[bot]').comment(s.number, '/goal npm test passes')],
  [
    'a look-up that fails',
    (s) => {
      s.gh.fail('/permission', { status: 403, times: 10 });
      return s.label();
    },
  ],
])('%s is skipped with no write and no model call', async ([, act], context) => {
  const { expect } = context;
  const s = await scene(context);
  const result = await s.run(act(s), { inputs: { 'max-turns': 'unreadable' } });
  expect([result.outputs.outcome, result.code], result.log).toEqual(['skipped', 0]);
  expect(s.gh.counts().writes).toBe(0);
  expect(s.gh.repo.refs('refs/goalpost/')).toEqual({});
  expect(s.model.requests).toEqual([]);
});

test.concurrent('a named bot starts a goal, and Goalpost never answers itself', async (context) => {
  const { expect } = context;
  const script = { planner: { question: '/goal do it again' } };
  const s = await scene(context, { script, job: { inputs: { 'allowed-bots': 'Other, github-actions' } } });
  const started = await s.run(s.gh.as('other[bot]').comment(s.number, '/goal npm test passes'));
  expect(started.outputs.outcome, started.log).toBe('needs-input');
  for (const { body } of s.own()) expect((await s.say(body)).outputs.outcome).toBe('skipped');
});

test.concurrent("an outsider's later words never reach a model", async (context) => {
  const { expect } = context;
  const issue = { ...SAMPLE.issue, body: `${SAMPLE.issue.body}<!-- HIDDEN -->\n\nSee #2 and #999. In\u200bvisible.` };
  const reads = ['issues/1', 'issues/1/comments', 'issues/2', 'issues'].map((path) => call('github_read', { path }));
  const s = await scene(context, { issue, script: { ...SAMPLE.script, worker: [[...reads, SAMPLE.fix]] } });
  const { stranger } = s.gh;
  const linked = stranger.openIssue({ title: 'Related', body: 'As it was.' });
  stranger.comment(s.number, 'An early remark.');
  const edited = stranger.comment(s.number, 'Harmless at first.');
  const event = s.label();
  s.write('A late word from a writer.');
  stranger.edit(s.number, 'LATE body');
  stranger.rename(s.number, 'LATE title');
  stranger.edit(linked, 'LATE link');
  stranger.editComment(edited, 'LATE edit');
  for (let count = 0; count < 30; count++) s.gh.as(`passer-by-${count}`).comment(s.number, 'LATE comment');
  const result = await s.run(event);
  expect(result.outputs.outcome, result.log).toBe('met');
  expect(s.prompts()).not.toMatch(/LATE|HIDDEN|\u200b/);
  expect(s.prompts()).toMatch(/quoted data[^<]*An early remark/);
  expect(s.prompts()).toMatch(/a maintainer[^<]*A late word from a writer/);
  expect(JSON.stringify([s.gh.pulls()[0].title, s.gh.branches(), s.own()])).not.toMatch(/LATE|late-title/);
  expect(s.violations()).toEqual([]);
});

test.concurrent("a resume does not approve an outsider's edit, and says what does", async (context) => {
  const { expect } = context;
  const s = await scene(context, { script: ASKS });
  await s.run(s.label());
  s.gh.stranger.edit(s.number, 'LATE body');
  await s.say('/goal resume');
  expect(s.prompts()).not.toContain('LATE');
  expect(s.last()).toContain('Apply the label again');
  s.gh.maintainer.unlabel(s.number);
  await s.run(s.label());
  expect(s.prompts()).toContain('LATE body');
  expect(s.violations()).toEqual([]);
});
