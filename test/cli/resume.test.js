import { setTimeout as sleep } from 'node:timers/promises';
import { test } from 'vitest';
import { bash, create, edit, hang } from '../support/model.js';
import { SAMPLE } from '../support/sample.js';
import { until } from '../support/world.js';
import { CONDITION, project } from './project.js';

const HALF = create('half.txt', 'half\n');
const working = (...steps) => ({ script: { ...SAMPLE.script, worker: [steps] } });
const asked = (p, count) => until(() => p.model.by('worker').length >= count, { seconds: 100 });

/** A git that waits in one of its commands, between `hold` and `release`. */
function slowGit(p, command) {
  const wait = `while [ "$1" = ${command} ] && [ -e "$HOME/held" ]; do : > "$HOME/reached"; sleep 0.1; done`;
  p.write({ '../bin/git': `#!/bin/sh\n${wait}\nexec ${p.sh('command -v git').trim()} "$@"\n` });
  p.sh('chmod +x ../bin/git');
  return {
    env: { PATH: `${p.folder}/bin:${p.env.PATH}` },
    hold: () => p.write({ '../home/held': '' }),
    release: () => p.write({ '../home/held': null }),
    reached: () => until(() => p.read('../home/reached') === '', { seconds: 100 }),
  };
}

test.concurrent.for([
  ['on', 'a model call', hang()],
  ['on', 'a command', bash('sleep 600')],
  ['off', 'a command', bash('sleep 600')],
])('with the sandbox %s, Ctrl+C in %s saves, and resume goes on', async ([sandbox, , slow], context) => {
  const { expect } = context;
  const p = await project(context, working(HALF, slow));
  p.write({ 'notes.txt': 'mine\n' });
  const running = p.start(['run', CONDITION, '--json', '--sandbox', sandbox, '--max-turns', '7']);
  await asked(p, 2);
  await sleep(300);
  running.ctrlC();
  const { code, last, log } = await running.done;
  expect([code, last.outcome, last.spent.turns], log).toEqual([130, 'cleared', 1]);
  expect([p.git('status', '--porcelain'), p.leftovers()]).toEqual(['?? notes.txt', []]);

  p.git('gc', '--quiet', '--prune=now');
  expect(p.git('show', `${last.work}:half.txt`)).toBe('half');
  p.write({ 'README.md': 'edited since\n' });
  p.git('commit', '--quiet', '--all', '-m', 'Move on');
  p.model.play({ worker: [[SAMPLE.fix]] });
  const resumed = await p.goalpost(['resume', '--json']);
  expect(resumed.last, resumed.log).toMatchObject({ outcome: 'met', spent: { turns: 2 }, limits: { turns: 7 } });
  expect(resumed.last.spent.usd).toBeGreaterThan(last.spent.usd);
  expect(['half.txt', 'README.md', 'notes.txt'].map(p.read)).toEqual(['half\n', 'edited since\n', 'mine\n']);
  expect([p.model.by('planner').length, p.model.violations]).toEqual([1, []]);
});

test.concurrent('a second Ctrl+C does not wait for a save that is stuck', async (context) => {
  const { expect } = context;
  const p = await project(context, working(HALF, hang()));
  const git = slowGit(p, 'update-ref');
  const running = p.start(['run', CONDITION, '--json'], git);
  await asked(p, 2);
  git.hold();
  running.ctrlC();
  await until(() => running.seen.stdout.includes('Ctrl+C again'));
  await sleep(300);
  running.ctrlC();
  const { code, last } = await running.done;
  expect([code, last.outcome]).toEqual([130, 'cleared']);
  git.release();
  expect(last.reason).toContain('Stopped at once');
});

test.concurrent('Ctrl+C while the change is being written lets it land whole', async (context) => {
  const p = await project(context);
  const git = slowGit(p, 'checkout-index');
  p.model.play({ ...SAMPLE.script, evaluator: git.hold });
  const running = p.start(['run', CONDITION], git);
  await git.reached();
  running.ctrlC();
  await until(() => running.seen.stdout.includes('Ctrl+C again'));
  git.release();
  const { code, log } = await running.done;
  context.expect([code, p.read('src/median.js')], log).toEqual([0, SAMPLE.fixed['src/median.js']]);
});

test.concurrent('after a run with no sandbox is killed, status says how to get your files back', async (context) => {
  const p = await project(context, working(bash('echo theirs > README.md; rm notes.txt'), hang()));
  const mine = { 'README.md': 'mine\n', 'notes.txt': 'untracked\n' };
  p.write(mine);
  const running = p.start(['run', CONDITION, '--sandbox', 'off']);
  await asked(p, 2);
  running.child.kill('SIGKILL');
  await running.done;
  p.sh(/git restore .*/.exec((await p.goalpost(['status'])).stdout)[0]);
  context.expect(Object.keys(mine).map(p.read)).toEqual(Object.values(mine));
});

test.concurrent('one run holds the working tree, and a killed one is resumed from its last turn', async (context) => {
  const { expect } = context;
  const p = await project(context, { script: { ...SAMPLE.script, worker: [[HALF], [hang()]] } });
  const running = p.start(['run', CONDITION]);
  await asked(p, 3);
  const calls = p.model.requests.length;
  for (const args of [['run', 'another goal'], ['resume']]) {
    const { code, stderr } = await p.goalpost(args);
    expect([code, stderr]).toEqual([1, expect.stringContaining(`Process ${running.child.pid} is working`)]);
  }
  expect(p.model.requests.length).toBe(calls);
  expect((await p.goalpost(['status'])).stdout).toContain('◎ goal active');
  running.child.kill('SIGKILL');
  await running.done;
  expect((await p.goalpost(['status', '--json'])).last).toMatchObject({ goal: 'interrupted', spent: { turns: 1 } });
  p.model.play({ worker: [[SAMPLE.fix]] });
  const { code, log } = await p.goalpost(['resume']);
  expect([code, p.read('half.txt')], log).toEqual([0, 'half\n']);
});

test.concurrent('of two runs that start together, one works', async (context) => {
  const p = await project(context, working(hang()));
  const both = [p.start(['run', CONDITION]), p.start(['run', CONDITION])];
  const { code, log } = await Promise.race(both.map(({ done }) => done));
  context.expect([code, log]).toEqual([1, context.expect.stringMatching(/is working on a goal|Another run has taken/)]);
  await asked(p, 1);
  context.expect(p.model.by('planner')).toHaveLength(1);
});

test.concurrent('a limit holds over resume, and extend grants one more allowance', async (context) => {
  const { expect } = context;
  const p = await project(context, working(HALF));
  const first = await p.goalpost(['run', CONDITION, '--max-turns', '1', '--anthropic-api-key', p.model.key]);
  expect([first.code, first.stdout], first.log).toEqual([1, expect.stringContaining('goalpost extend')]);
  expect(p.git('show', 'refs/goalpost/local/state')).not.toMatch(/anthropic-api-key/);
  const calls = p.model.requests.length;
  expect((await p.goalpost(['resume', '--json'])).last.outcome).toBe('limit');
  expect((await p.goalpost(['resume', '--checks', 'true'])).stderr).toContain('The contract is frozen');
  expect(p.model.requests.length).toBe(calls);
  p.model.play({ worker: [[SAMPLE.fix]] });
  const { last } = await p.goalpost(['extend', '--json']);
  expect(last).toMatchObject({ outcome: 'met', spent: { turns: 2 }, limits: { turns: 2 } });
  expect((await p.goalpost(['resume', '--json'])).last.outcome).toBe('already-met');
});

test.concurrent('a new goal keeps the work of the one before, and says where', async (context) => {
  const { expect } = context;
  const p = await project(context, working(HALF));
  const { last } = await p.goalpost(['run', CONDITION, '--max-turns', '1', '--json']);
  p.model.play(SAMPLE.script);
  const second = await p.goalpost(['run', 'median() sorts by value']);
  expect([second.code, p.read('half.txt')], second.log).toEqual([0, undefined]);
  expect(second.stdout).toContain(`git show ${last.work}`);
  p.git('gc', '--quiet', '--prune=now');
  expect(p.git('show', last.work)).toContain('+half');
  expect((await p.goalpost(['status'])).stdout).toContain(last.work);
});

test.concurrent('saved work that clashes with later edits never lands with conflict markers', async (context) => {
  const { expect } = context;
  const p = await project(context, working(SAMPLE.fix, edit('README.md', 'Small', 'Sound'), hang()));
  const running = p.start(['run', CONDITION]);
  await asked(p, 3);
  running.child.kill('SIGTERM');
  expect((await running.done).code).toBe(143);
  p.write({ 'README.md': '# Widgets\n\nTiny statistics functions.\n' });
  p.model.play({ worker: [['Nothing to do.'], [create('README.md', 'Tiny and sound.\n')]] });
  const { code, log } = await p.goalpost(['resume']);
  expect([code, p.read('README.md')], log).toEqual([0, 'Tiny and sound.\n']);
});

test.concurrent('a closed pipe stops the goal, and saves it', async (context) => {
  const { expect } = context;
  const p = await project(context);
  const close = () => void running.child.stdout.destroy();
  p.model.play(working(HALF, close, bash('true'), hang()).script);
  const running = p.start(['run', CONDITION]);
  const { code, stderr } = await running.done;
  expect([code, stderr]).toEqual([141, expect.stringContaining('nothing reads the output')]);
  expect(p.git('show', /refs\/goalpost\S+/.exec(stderr)[0])).toContain('+half');
});

test.concurrent('damaged state stops resume with a remedy, and a new goal replaces it', async (context) => {
  const p = await project(context);
  p.git('update-ref', 'refs/goalpost/local/state', 'HEAD');
  context.expect((await p.goalpost(['resume'])).stderr).toContain('Set the goal again');
  context.expect((await p.goalpost(['run', CONDITION])).code).toBe(0);
});
