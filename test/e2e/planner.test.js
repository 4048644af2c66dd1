import { describe, test } from 'vitest';
import { create, say } from '../support/model.js';
import { CHECK, FILES, oneGoal } from '../support/one-goal.js';

const worker = [[create('value.txt', 'right\n')]];
const contractOf = ({ events }) => events.find(({ type }) => type === 'contract').contract;

describe.concurrent('the planner', () => {
  test('sees the request, the files that it names, the inputs and the digest', async (t) => {
    const files = {
      ...FILES,
      'docs/spec.md': 'The named file.\n',
      'data/huge.csv': 'left,out\n'.repeat(300_000),
      'package.json': '{"scripts": {"lint": "the-lint-script"}}\n',
      'AGENTS.md': 'The house rules.\n',
      'CONTRIBUTING.md': 'The way to contribute.\n',
      '.github/workflows/ci.yml': 'on: push\r\njobs:\r\n  a:\r\n    steps:\r\n      - run: make ci\r\n',
    };
    const s = await oneGoal(t, { planner: { checks: [{ command: CHECK, expect: 'observe' }] }, worker }, { files });
    const inputs = { checks: CHECK, protected: 'vendor/' };
    const result = await s.command('/goal 按照docs/spec.md修改, data/huge.csv', 'met', { inputs });
    const [{ text, body }] = s.model.by('planner');
    const parts = ['The named file', 'the-lint-script', 'house rules', 'way to contribute', 'make ci', 'vendor/'];
    for (const part of parts) t.expect(text).toContain(part);
    t.expect(text).not.toContain('left,out');
    t.expect(body.tools).toBeUndefined();
    t.expect(contractOf(result)).toMatchObject({ checks: [{ expect: 'success' }], protected: ['vendor/'] });
    t.expect(s.gh.pulls()[0].body).toContain('make ci');
  });

  test('asks, and the answer amends the goal', async (t) => {
    const s = await oneGoal(t, { planner: [{ question: 'Better in what way?' }, { checks: [CHECK] }], worker });
    t.expect((await s.command('/goal make it better', 'needs-input')).turns).toBe('0');
    t.expect(s.closing()).toContain('Better in what way?');
    await s.command('/goal resume\nvalue.txt says right', 'met');
    t.expect(s.model.by('planner')[1].text).toContain('value.txt says right');
  });

  test('gets a second try, which cannot loosen the request', async (t) => {
    const planner = [
      { checks: ['no-such-tool'], protected: ['README.md'], criteria: ['It says right'], max_turns: 3 },
      { checks: [CHECK], tests_may_change: true },
    ];
    const s = await oneGoal(t, { planner, worker });
    t.expect(contractOf(await s.goal('met'))).toMatchObject({
      checks: [{ command: CHECK }],
      protected: ['README.md'],
      criteria: ['It says right'],
      limits: { turns: 3 },
      testsMayChange: false,
    });
    t.expect(s.model.by('planner')[1].text).toContain('command not found');
  });

  test('may demote a check that is red for a reason of its own', async (t) => {
    const other = 'echo unrelated; false';
    const planner = [
      { checks: [CHECK, { command: other, at_start: 'passes' }] },
      { checks: [CHECK, { command: other, expect: 'observe' }] },
    ];
    const s = await oneGoal(t, { planner, worker });
    await s.goal('met');
    t.expect(s.gh.pulls()[0].body).toContain('(no gate)');
  });

  test.for([
    ['check', { checks: ['no-such-tool'] }],
    ['setup', { checks: [CHECK], setup: ['no-such-tool'] }],
  ])('ends before any turn if a %s still cannot run', async ([, planner], t) => {
    const s = await oneGoal(t, { planner });
    await s.goal('needs-input');
    t.expect(s.closing()).toContain('run: "no-such-tool"');
    t.expect(s.model.requests.map(({ role }) => role)).toEqual(['planner', 'planner']);
  });

  test('a negative limit in a condition is refused by name', async (t) => {
    const s = await oneGoal(t, { planner: { checks: [CHECK], max_cost: -2 } });
    t.expect((await s.goal('needs-input')).reason).toContain('`max-cost` to -2');
  });

  test('never reads an unreadable answer as a contract', async (t) => {
    const s = await oneGoal(t, { planner: say('Sure! Here is the plan.') });
    t.expect((await s.goal('error')).reason).toContain('no readable answer');
    t.expect(s.calls('worker')).toBe(0);
  });

  test.for([
    ['CI passes', true],
    ['让CI通过', true],
    ['get ci green.', true],
    ['npm ci and test:ci work, as in ci.yml', false],
  ])('"%s" is about hosted CI: %s', async ([condition, aboutCi], t) => {
    const s = await oneGoal(t, { worker });
    const result = await s.command(`/goal ${condition}`, 'met', { inputs: { 'wait-for-ci': 'off' } });
    t.expect(contractOf(result).aboutCi).toBe(aboutCi);
  });
});

test.concurrent.for([[undefined], [null], [false]])('fields that are %s mean "none"', async ([blank], t) => {
  const answer = (given) => (request) => {
    const { properties } = request.body.output_config.format.schema;
    const blanks = Object.fromEntries(Object.keys(properties).map((name) => [name, blank]));
    return say(JSON.stringify({ ...blanks, ...given }));
  };
  const s = await oneGoal(t, {
    planner: answer({ checks: [{ command: CHECK, expect: 'Success', static: blank, at_start: blank, narrow: blank }] }),
    worker: [[...worker[0], create('a.ts', '// @ts-ignore\n')]],
    evaluator: answer({ verdict: 'MET' }),
  });
  await s.goal('met');
  t.expect(s.gh.pulls()[0].title).toContain('value.txt says right');
});
