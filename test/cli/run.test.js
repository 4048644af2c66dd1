import { existsSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'vitest';
import { bash, create, edit, giveUp } from '../support/model.js';
import { SAMPLE } from '../support/sample.js';
import { CONDITION, project } from './project.js';

test.concurrent.for(['on', 'off'])('a met goal lands uncommitted, with the sandbox %s', async (sandbox, context) => {
  const { expect } = context;
  const p = await project(context);
  const { code, stdout, log } = await p.goalpost(['run', CONDITION, '--sandbox', sandbox]);
  expect(code, log).toBe(0);
  expect(p.read('src/median.js')).toBe(SAMPLE.fixed['src/median.js']);
  expect(p.git('status', '--porcelain')).toBe(' M src/median.js');
  expect(stdout).toContain('Changed, and not committed:\n  src/median.js');
  expect(stdout).not.toContain('\x1b');
  expect(p.git('for-each-ref', '--format=%(refname)', 'refs/goalpost')).toBe('refs/goalpost/local/state');
  expect(p.leftovers()).toEqual([]);
  expect(p.model.violations).toEqual([]);
});

test.concurrent("the user's staged, unstaged and untracked work is part of the start, and is kept", async (context) => {
  const { expect } = context;
  const planner = { checks: ['npm test', 'grep -q unstaged README.md && test -f notes.txt && test ! -e old.txt'] };
  const p = await project(context, {
    files: { ...SAMPLE.files, 'old.txt': '' },
    script: { ...SAMPLE.script, planner },
  });
  p.write({ 'README.md': 'staged\n' });
  p.git('add', 'README.md');
  const own = `// Mine.\n${SAMPLE.files['src/median.js']}`;
  p.write({ 'README.md': 'unstaged\n', 'notes.txt': 'untracked\n', 'old.txt': null, 'src/median.js': own });
  const before = [readFileSync(join(p.root, '.git/index')), p.git('rev-parse', 'HEAD')];
  const { code, log, last } = await p.goalpost(['run', CONDITION, '--json'], { cwd: join(p.root, 'test') });
  expect(code, log).toBe(0);
  expect(last).toMatchObject({ type: 'ended', outcome: 'met', files: ['src/median.js'], spent: { turns: 1 } });
  expect([readFileSync(join(p.root, '.git/index')), p.git('rev-parse', 'HEAD')]).toEqual(before);
  expect(p.read('src/median.js')).toBe(`// Mine.\n${SAMPLE.fixed['src/median.js']}`);
  expect(['README.md', 'notes.txt', 'old.txt'].map(p.read)).toEqual(['unstaged\n', 'untracked\n', undefined]);
  expect(p.model.by('planner')[0].text).toContain('in the folder "test/"');
});

test.concurrent('it works before the first commit', async (context) => {
  const p = await project(context, { commit: false });
  const { code, log } = await p.goalpost(['run', CONDITION]);
  context.expect(code, log).toBe(0);
  context.expect(p.read('src/median.js')).toBe(SAMPLE.fixed['src/median.js']);
  context.expect([p.git('ls-files'), p.git('branch')]).toEqual(['', '']);
});

test.concurrent('a linked worktree of a shallow clone gets the change, and has a goal of its own', async (context) => {
  const { expect } = context;
  const p = await project(context);
  p.sh('git commit -q --allow-empty -m Second && git clone -q --depth 1 "file://$PWD" ../clone');
  const [clone, cwd] = [join(p.folder, 'clone'), join(p.folder, 'linked tree')];
  p.sh('git worktree add -q -b side "../linked tree" && echo mine > "../linked tree/notes.txt"', clone);
  const { code, log } = await p.goalpost(['run', CONDITION], { cwd });
  expect(code, log).toBe(0);
  expect(p.sh('git status --porcelain', cwd)).toBe(' M src/median.js\n?? notes.txt\n');
  expect(p.sh('git status --porcelain; git fsck --no-dangling', clone)).toBe('');
  expect((await p.goalpost(['status'], { cwd })).stdout).toContain('goal: met');
  expect((await p.goalpost(['status'], { cwd: clone })).stdout).toContain('has no goal');
});

test.concurrent('modes, symlinks, deletions, binaries and line endings land as they were proven', async (context) => {
  const { expect } = context;
  const files = {
    ...SAMPLE.files,
    '.gitattributes': '*.bat eol=crlf\n',
    'go.bat': 'a\r\n',
    'old/x': '',
    tool: '',
    was: '',
  };
  const change = `chmod +x tool; ln -s src/median.js link; rm -r old was; mkdir was; echo 1 > was/inner
    printf 'b\\r\\n' >> go.bat; printf '\\0\\377' > 'da ta é.bin'`;
  const p = await project(context, { files, script: { ...SAMPLE.script, worker: [[SAMPLE.fix, bash(change)]] } });
  const { code, log } = await p.goalpost(['run', CONDITION]);
  expect(code, log).toBe(0);
  expect(statSync(join(p.root, 'tool')).mode & 0o100).toBe(0o100);
  expect(readlinkSync(join(p.root, 'link'))).toBe('src/median.js');
  expect(existsSync(join(p.root, 'old'))).toBe(false);
  expect([p.read('go.bat'), p.read('was/inner')]).toEqual(['a\r\nb\r\n', '1\n']);
  expect([...readFileSync(join(p.root, 'da ta é.bin'))]).toEqual([0, 255]);
  expect(p.git('diff', '--numstat', 'go.bat')).toBe('1\t0\tgo.bat');
});

test.concurrent('an edit to another file meanwhile is kept, and named as outside the proof', async (context) => {
  const p = await project(context);
  p.model.play({ ...SAMPLE.script, worker: [[() => p.write({ 'README.md': 'new\n' }), SAMPLE.fix]] });
  const { code, stdout } = await p.goalpost(['run', CONDITION]);
  context
    .expect([code, p.read('README.md'), p.read('src/median.js')])
    .toEqual([0, 'new\n', SAMPLE.fixed['src/median.js']]);
  context.expect(stdout).toContain('does not cover what you changed meanwhile: README.md');
});

const TRAILED = `${SAMPLE.files['src/median.js']}\n\n// Mine.\n`;

test.concurrent.for(['the printed command', 'resume'])(
  'an edit to the same file leaves a patch, which %s brings in',
  async (way, context) => {
    const { expect } = context;
    const p = await project(context);
    const worker = [[() => p.write({ 'src/median.js': TRAILED }), SAMPLE.fix, create('extra.txt', 'x\n')]];
    p.model.play({ ...SAMPLE.script, worker });
    const { last, log } = await p.goalpost(['run', CONDITION, '--json']);
    expect(last, log).toMatchObject({ outcome: 'met', patch: expect.stringMatching(/\.git\/goalpost\/.*\.patch$/) });
    expect([p.read('src/median.js'), p.read('extra.txt')]).toEqual([TRAILED, undefined]);
    if (way === 'resume') expect((await p.goalpost(['resume', '--json'])).last.spent.turns).toBe(1);
    else p.sh(last.next[0].split('\n')[1], join(p.root, 'test'));
    expect(p.read('src/median.js')).toBe(`${SAMPLE.fixed['src/median.js']}\n\n// Mine.\n`);
    expect([p.read('extra.txt'), p.git('diff', '--cached')]).toEqual(['x\n', '']);
  },
);

test.concurrent.for([
  ['a file of the same name', { 'lib/new.js': 'mine' }],
  ['a file where a folder must go', { lib: 'mine' }],
  ['a folder where a file must go', { 'lib/new.js/inner': 'mine' }],
  ['an ignored file of the same name', { '.git/info/exclude': 'new.js\n', 'lib/new.js': 'mine' }],
])('%s, made meanwhile, is not overwritten', async ([, mine], context) => {
  const { expect } = context;
  const p = await project(context);
  const evaluator = () => p.write(mine);
  p.model.play({ ...SAMPLE.script, evaluator, worker: [[SAMPLE.fix, create('lib/new.js', 'theirs')]] });
  const { stdout, log } = await p.goalpost(['run', CONDITION]);
  expect(stdout, log).toMatch(/Nothing was written, because it would overwrite your own lib/);
  expect(Object.keys(mine).map(p.read)).toEqual(Object.values(mine));
  expect(p.read('src/median.js')).toBe(SAMPLE.files['src/median.js']);
});

test.concurrent('a condition that holds takes no turn', async (context) => {
  const p = await project(context, { script: { planner: { checks: ['test -f README.md'] } } });
  const { code, last } = await p.goalpost(['run', 'there is a README', '--json']);
  context.expect([code, last.outcome, p.model.requests.length]).toEqual([0, 'already-met', 1]);
});

test.concurrent('plan prints the contract and the baseline, for one call, and saves nothing', async (context) => {
  const { expect } = context;
  const p = await project(context);
  const { code, stdout, log } = await p.goalpost(['plan', CONDITION, '--checks', 'true', '--checks', 'test -d src']);
  expect(code, log).toBe(0);
  expect(stdout).toMatch(
    /Contract[\s\S]*check: test -d src[\s\S]*Baseline[\s\S]*failed in .*npm test[\s\S]*orders by value/,
  );
  expect(p.model.requests.map(({ role }) => role)).toEqual(['planner']);
  expect([p.git('status', '--porcelain'), p.git('for-each-ref', 'refs/goalpost')]).toEqual(['', '']);
});

test.concurrent.for(['run', 'plan'])(
  '%s says that a goal which needs CI cannot be proven',
  async (command, context) => {
    const p = await project(context, { script: { planner: { checks: ['true'], needs_ci: true } } });
    const { code, stdout } = await p.goalpost([command, 'the Windows job passes']);
    context.expect([code, p.model.by('worker')]).toEqual([3, []]);
    context.expect(stdout).toContain('cannot be proven locally');
  },
);

test.concurrent('a change to the tests is shown, with the command that allows it', async (context) => {
  const { expect } = context;
  const weaken = edit('test/median.test.js', '10]), 10)', '10]), 100)');
  const p = await project(context, { script: { ...SAMPLE.script, worker: [[weaken, giveUp('The test is wrong.')]] } });
  const first = await p.goalpost(['run', CONDITION]);
  expect(first.code, first.log).toBe(3);
  expect(first.stdout).toContain('+  assert.equal(median([9, 100, 10]), 100);');
  const [, amendment] = /goalpost resume '(.*)'/.exec(first.stdout);
  expect(p.git('status', '--porcelain')).toBe('');
  p.model.play({ planner: { ...SAMPLE.script.planner, tests_may_change: true } });
  const second = await p.goalpost(['resume', amendment]);
  expect([second.code, p.git('status', '--porcelain')], second.log).toEqual([0, ' M test/median.test.js']);
  expect(p.model.by('planner').at(-1).text).toContain(amendment);
});

test.concurrent('a fix that belongs in a workflow is left as a patch that applies', async (context) => {
  const worker = [[create('.github/workflows/ci.yml', 'on: push\n'), giveUp('It needs a workflow.')]];
  const p = await project(context, { script: { ...SAMPLE.script, worker } });
  const { code, stdout, log } = await p.goalpost(['run', CONDITION]);
  context.expect([code, p.read('.github/workflows/ci.yml')], log).toEqual([3, undefined]);
  p.sh(/^ +(git -C .*)/m.exec(stdout)[1]);
  context.expect(p.read('.github/workflows/ci.yml')).toBe('on: push\n');
});

test.concurrent('in the middle of a merge, the conflicts are the work, and the merge stays open', async (context) => {
  const planner = { checks: [{ command: "grep '^<<<<<<<' README.md", expect: 'no-matches', static: true }] };
  const p = await project(context, { script: { planner, worker: [[create('README.md', 'both\n')]] } });
  p.sh(`git switch -qc side; echo side > README.md; git commit -qam Side
    git switch -q main; echo main > README.md; git commit -qam Main; ! git merge side`);
  const { code, log } = await p.goalpost(['run', 'resolve the merge conflicts']);
  context
    .expect([code, p.read('README.md'), p.git('status', '--porcelain')], log)
    .toEqual([0, 'both\n', 'UU README.md']);
});

test.concurrent.for([
  ['core.autocrlf', 'git clone -q -c core.autocrlf=true . ../clone', '\r\n'],
  [
    'a sparse, partial clone',
    'git clone -q --sparse --filter=blob:none "file://$PWD" ../clone; cd ../clone; git sparse-checkout set src test',
    '\n',
  ],
  [
    'a submodule',
    'git clone -q . ../clone; cd ../clone; git -c protocol.file.allow=always submodule -q add "$OLDPWD" lib.d; rm -r lib.d/test; git commit -qm Lib',
    '\n',
  ],
])('the change lands in a checkout with %s', async ([, clone, eol], context) => {
  const p = await project(context, { files: { ...SAMPLE.files, 'far/away.txt': 'far\n' } });
  const cwd = join(p.folder, 'clone');
  p.sh(`git config uploadpack.allowFilter true; ${clone}; echo mine > ../clone/notes.txt`);
  const before = p.sh('git status --porcelain', cwd);
  const { code, log } = await p.goalpost(['run', CONDITION], { cwd });
  context
    .expect([code, log], log)
    .toEqual([0, context.expect.not.stringMatching(/Saving failed|not be saved|meanwhile/)]);
  context.expect(p.read('../clone/src/median.js')).toBe(SAMPLE.fixed['src/median.js'].replaceAll('\n', eol));
  context.expect(p.sh('git status --porcelain', cwd).replace(' M src/median.js\n', '')).toBe(before);
});
