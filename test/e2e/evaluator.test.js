import { describe, test } from 'vitest';
import { bash, call, create, demonstrate, noCredit, say, withFields } from '../support/model.js';
import { FILES, oneGoal } from '../support/one-goal.js';

const fix = create('value.txt', 'right\n');
const met = { verdict: 'met' };

describe.concurrent('the evaluator sees', () => {
  test("the request, its files and the evidence, and never the worker's account", async (t) => {
    const worker = [[bash('echo private-step'), fix, demonstrate('cat value.txt'), 'Trust me, private-remark.']];
    const s = await oneGoal(t, { worker }, { files: { ...FILES, 'spec.md': 'The named file.\n' } });
    await s.command('/goal value.txt follows spec.md', 'met');
    const [{ text, body }] = s.model.by('evaluator');
    t.expect(text).not.toContain('private-');
    t.expect(text).toMatch(
      /follows spec\.md.*The named file.*demonstration_before.*wrong.*demonstration_after.*\+right/s,
    );
    t.expect(body).toMatchObject({ model: 'claude-haiku-5-5', messages: [{ role: 'user' }] });
    t.expect(body.tools).toBeUndefined();
    t.expect(s.gh.pulls()[0].body).toContain('(demonstration)');
  });

  test('all of a diff of 200 files, and accounts for its findings', async (t) => {
    const many = bash('for i in $(seq 200); do { seq 60; echo "// @ts-ignore"; echo "end-$i"; } > f$i.ts; done');
    const s = await oneGoal(t, { worker: [[fix, many]], evaluator: { findings: { F1: 'The request needs them.' } } });
    await s.goal('met');
    const [{ text, body }] = s.model.by('evaluator');
    t.expect(new Set(text.match(/^\+end-\d+$/gm)).size).toBe(200);
    t.expect(body.output_config.format.schema.properties.findings.required).toContain('F1');
    t.expect(s.gh.pulls()[0].body).toContain('The request needs them.');
  });

  test('what the worker read on GitHub, in a later run too', async (t) => {
    const s = await oneGoal(t, { evaluator: noCredit() });
    const { number } = s.gh.maintainer.openIssue({ title: 'The other issue', body: 'Facts.' });
    const worker = [[call('github_read', { path: `issues/${number}` }), fix]];
    await s.goal('error', { script: { worker, evaluator: noCredit() } });
    await s.command('/goal resume', 'met', { script: {} });
    const seen = s.model.by('evaluator').map(({ text }) => /<github_read.*The other issue/s.test(text));
    t.expect(seen).toEqual([true, true]);
  });
});

describe.concurrent('is never met on', () => {
  test.for([
    ['a cut-off verdict', withFields(met, { stop: 'max_tokens' })],
    ['a refused verdict', withFields(met, { stop: 'refusal' })],
    ['a verdict that broke its schema', withFields(met, { stop: 'schema_enforcement_failed' })],
    ['prose', say('The verdict is: met')],
    ['an answer with no verdict', say('{"reason": "met"}')],
  ])('%s', async ([, evaluator], t) => {
    const s = await oneGoal(t, { worker: [[fix]], evaluator });
    await s.goal('error');
    t.expect(s.gh.pulls()).toEqual([]);
    t.expect(s.closing()).toContain('Saved work');
  });

  test.for([
    ['by its own count', 'seq 900000', {}],
    ["by the API's", 'seq 40000', { 'claude-haiku-5-5': { context: 20_000 } }],
  ])('a diff past its context, %s', async ([, command, models], t) => {
    const s = await oneGoal(t, { worker: [[fix, bash(`${command} > numbers.js`)]] }, { model: { models } });
    t.expect((await s.goal('needs-input')).reason).toContain('too large');
    t.expect(s.closing()).toContain('/goal pr');
  });

  test('"met" beside an unmet criterion', async (t) => {
    const criteria = [{ criterion: 'It is documented', met: false, evidence: 'README.md is unchanged' }];
    const worker = [[fix], [create('README.md', '# Documented\n')]];
    const s = await oneGoal(t, { worker, evaluator: [{ ...met, criteria }, 'met'] });
    t.expect((await s.goal('met')).turns).toBe('2');
    t.expect(s.heard()[2]).toContain('README.md is unchanged');
  });

  test('a second asking about the same tree', async (t) => {
    const s = await oneGoal(t, { worker: [[fix]], evaluator: [{ verdict: 'not_met', reason: 'No test.' }, 'met'] });
    t.expect((await s.goal('stalled')).reason).toContain('No test.');
    t.expect(s.heard()[2]).toContain('No test.');
    t.expect(s.calls('evaluator')).toBe(1);
  });
});

test.concurrent('a cut-off verdict is asked for again, with more room', async (t) => {
  const s = await oneGoal(t, { worker: [[fix]], evaluator: withFields(met, { usage: { output_tokens: 20_000 } }) });
  await s.goal('met');
  t.expect(s.model.by('evaluator').map(({ reply }) => reply.stop_reason)).toEqual(['max_tokens', 'end_turn']);
});
