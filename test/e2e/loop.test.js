import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, test } from 'vitest';
import { bash, create, giveUp, hang } from '../support/model.js';
import { CHECK, FILES, oneGoal } from '../support/one-goal.js';
import { SAMPLE } from '../support/sample.js';
import { scratch } from '../support/scratch.js';
import { until } from '../support/world.js';

const fix = create('value.txt', 'right\n');
const green = { files: { ...FILES, 'value.txt': 'right\n' } };

describe.concurrent('outcomes', () => {
  test('met, with a log grouped by turn, outputs, a summary and a record', async (t) => {
    const worker = [[bash('echo "::error::forged"; echo note > notes.txt')], [SAMPLE.fix]];
    const s = await oneGoal(t, { ...SAMPLE.script, worker }, { files: SAMPLE.files });
    const result = await s.label('met');
    const [pull] = s.gh.pulls();
    t.expect(result.outputs).toMatchObject({ turns: '2', branch: pull.head.ref, 'pull-request-url': pull.html_url });
    t.expect(Number(result['cost-usd'])).toBeCloseTo(s.model.bill().usd, 5);
    const named = (name) => result.commands.filter((command) => command.name === name).map(({ message }) => message);
    t.expect(named('group').filter((title) => title.startsWith('Turn'))).toEqual(['Turn 1', 'Turn 2']);
    t.expect(named('endgroup')).toHaveLength(named('group').length);
    t.expect(named('error')).toEqual([]);
    t.expect(result.summary).toContain('goal met');
    t.expect(s.calls('evaluator')).toBe(1);
    t.expect(s.heard()[2]).toMatch(/not met yet.*npm test.*orders by value/s);
    const events = (type) => result.events.filter((event) => event.type === type);
    t.expect(events('verdict').map(({ verdict }) => verdict)).toEqual(['not_met', 'met']);
    t.expect(events('call')).toHaveLength(s.model.requests.length);
    t.expect(result.events.at(-1)).toMatchObject({ type: 'ended', outcome: 'met', spent: { turns: 2 } });
  });

  test('already-met takes no turn', async (t) => {
    const s = await oneGoal(t, {}, green);
    t.expect((await s.goal('already-met')).turns).toBe('0');
    t.expect(s.model.requests.map(({ role }) => role)).toEqual(['planner']);
  });

  test.for([1, 20])('an issue with a green suite and no diff is not reproduced, within %i turns', async (turns, t) => {
    const s = await oneGoal(t, { evaluator: 'not_met' }, green);
    const { reason } = await s.label('needs-input', { inputs: { 'max-turns': turns } });
    t.expect(reason).toContain('could not reproduce');
    t.expect(s.calls('evaluator')).toBe(1);
  });

  test('three turns with no new tree are stalled, and an old tree is not new', async (t) => {
    const [a, b] = [create('value.txt', 'a\n'), create('value.txt', 'b\n')];
    const s = await oneGoal(t, { worker: [[a], [b], [a], [b], [a], [fix]] });
    t.expect((await s.goal('stalled')).turns).toBe('5');
    t.expect(s.closing()).toContain('Saved work');
    t.expect(s.calls('evaluator')).toBe(0);
  });

  test.for([
    ['impossible', 'impossible'],
    ['needs_input', 'needs-input'],
  ])('giving up, and a verdict of %s', async ([verdict, outcome], t) => {
    const s = await oneGoal(t, { worker: [[giveUp('No oracle.')]], evaluator: { verdict, reason: 'Which value?' } });
    await s.goal(outcome);
    t.expect(s.model.by('evaluator')[0].text).toContain('No oracle.');
    t.expect(s.closing()).toContain('Which value?');
  });

  test('the evaluator cannot excuse a red check', async (t) => {
    const s = await oneGoal(t, { worker: [[create('value.txt', 'near\n'), giveUp('Near enough.')], [fix]] });
    t.expect((await s.goal('met')).turns).toBe('2');
    t.expect(s.delivered('value.txt')).toBe('right\n');
  });
});

describe.concurrent('changes that need a person', () => {
  test('moved goalposts are shown, and the offered line allows them', async (t) => {
    const bend = bash("sed -i 's/10]), 10)/10]), 100)/' test/median.test.js");
    const { planner } = SAMPLE.script;
    const s = await oneGoal(t, { planner, worker: [[bend, giveUp('The test is wrong.')]] }, { files: SAMPLE.files });
    await s.label('needs-input');
    t.expect(s.closing()).toMatch(/\+ {2}assert.*100\).*The test is wrong/s);
    const [offer] = /\/goal resume\n.+/.exec(s.closing());
    t.expect((await s.command(offer, 'met')).turns).toBe('1');
  });

  test('a fix in a workflow is offered as a patch', async (t) => {
    const change = create('.github/workflows/ci.yml', 'on: push\n');
    const s = await oneGoal(t, { worker: [[change, giveUp('It belongs in the workflow.')]] });
    await s.goal('needs-input');
    t.expect(s.closing()).toMatch(/git apply.*\+on: push/s);
    t.expect(s.gh.pulls()).toEqual([]);
  });
});

test.concurrent('conflict markers from carried work are never met, however often the goal resumes', async (t) => {
  const s = await oneGoal(t, { worker: [[fix, create('README.md', '# Ours\n')]], evaluator: 'needs_input' });
  await s.goal('needs-input');
  s.gh.maintainer.push({ files: { 'README.md': '# Theirs\n' } });
  const first = await s.command('/goal resume', 'limit', { inputs: { 'max-turns': 1 }, script: {} });
  t.expect(first.reason).toMatch(/markers are left in .?README\.md/);
  const worker = [[bash('mv README.md READ.md')], [create('READ.md', '# Both\n')]];
  const second = await s.command('/goal resume', 'met', { script: { worker } });
  t.expect(second.log).toMatch(/markers are left in .?README\.md.*markers are left in .?READ\.md/s);
  t.expect(s.calls('evaluator')).toBe(2);
  t.expect(s.delivered('READ.md')).toBe('# Both\n');
});

test.concurrent('a sandbox that cannot be made ends the goal without waiting for the planner', async (t) => {
  const bin = scratch();
  writeFileSync(join(bin, 'bwrap'), '#!/bin/sh\necho "no namespaces here" >&2\nexit 1\n', { mode: 0o755 });
  const s = await oneGoal(t, { planner: hang() });
  const result = await s.goal('error', { before: `echo ${bin} >> "$GITHUB_PATH"` });
  t.expect(result.reason).toMatch(/no namespaces here.*sandbox: off/s);
  t.expect(result['cost-usd']).toBe('0');
});

test.concurrent.for([
  ['a rejection that nobody awaits', 'void Promise.reject(new Error("stray"))', 'met'],
  ['an exception that nobody catches', 'throw new Error("stray")', 'error'],
])('%s does not lose the ending', async ([, code, outcome], t) => {
  const preload = join(scratch(), 'stray.mjs');
  writeFileSync(preload, `process.on('SIGUSR2', () => { ${code}; });`);
  let job;
  const disturb = async () => {
    process.kill(job.pid, 'SIGUSR2');
    await until(() => job.output().includes('stray'));
  };
  const s = await oneGoal(t, { worker: [[fix, disturb, bash(CHECK)]] });
  const meanwhile = (running) => {
    job = running;
  };
  await s.goal(outcome, { nodeArgs: ['--import', pathToFileURL(preload).href], meanwhile });
  t.expect(s.closing()).toContain(outcome === 'met' ? 'Pull request' : 'Saved work');
});
