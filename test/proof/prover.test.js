import { createServer } from 'node:http';
import { describe, expect, onTestFinished, test } from 'vitest';
import { proverFor } from './prover.js';
import { check, contractWith, lint, search } from './repository.js';

/** `sh run.sh` runs each file in test/, which compare the files `a` and `b` with what they should hold. */
const FILES = {
  a: 'good\n',
  b: 'bad\n',
  'run.sh': 'n=0; for f in test/*; do sh $f || exit 1; n=$((n + 1)); done; echo "# pass $n"\n',
  'test/a.sh': 'grep -q good a\n',
};
const SUITE = { checks: [check('sh run.sh')] };
const kinds = ({ findings }) => findings.map(({ kind }) => kind);

describe('a new lock file', () => {
  const LOCK = 'echo {} > package-lock.json';
  const FIX = 'echo good > b';

  test.each([
    ['is left out of a project that tracks none', `${FIX}; ${LOCK}`, {}, false],
    ['stays if it is the whole change', LOCK, {}, true],
    ['stays if a criterion speaks of it', `${FIX}; ${LOCK}`, { criteria: ['A lockfile is committed'] }, true],
    ['stays if a check needs it', `${FIX}; ${LOCK}`, { checks: [check('ls package-*.json')] }, true],
    ['stays in a new project', `mkdir web; cd web; echo {} > package.json; ${LOCK}`, {}, true],
  ])('%s', async (_, script, contract, stays) => {
    const { prove } = await proverFor({ ...FILES, 'package.json': '{}' }, { ...SUITE, setup: ['true'], ...contract });
    const { failure, files } = await prove(script);
    expect(failure).toBeUndefined();
    expect(files.some(({ path }) => path.endsWith('package-lock.json'))).toBe(stays);
  });
});

describe('what runs', () => {
  test("an earlier step's output of a deleted source is gone before the build, unless it is tracked", async () => {
    const build = 'mkdir -p dist && cp src/*.js dist';
    const files = { '.gitignore': 'dist/\n', 'src/a.js': '', 'src/b c.js': '', 'src/d.js': '', 'lib/d.js': '' };
    const contract = { build: [build], checks: [check('ls dist/a.js "dist/b c.js" lib/d.js')] };
    const { prove } = await proverFor(files, contract, { before: build });
    expect((await prove('rm src/d.js')).failure).toBeUndefined();
    expect((await prove('rm "src/b c.js"')).failure?.kind).toBe('checks');
  });

  test('nothing runs twice on one tree, and nothing at all on a protected change', async () => {
    const { prove, commands } = await proverFor(FILES, { ...SUITE, protected: ['b'] });
    expect(await prove('true')).toMatchObject({ checks: [{ status: 'passed', tests: 1 }], files: [], diff: '' });
    expect(commands).toEqual([]);
    await prove('echo more >> a');
    await prove('true', ['sh run.sh']);
    expect((await prove('echo good > b')).failure.kind).toBe('protected');
    expect(commands).toEqual(['sh run.sh']);
  });

  test('setup runs once and its variables last, until it or the dependency files change', async () => {
    const contract = { setup: ['export NEEDS="$(cat requirements.txt)"'], checks: [check('test "$NEEDS" = one')] };
    const { prover, base, baseline, prove, commands } = await proverFor({ 'requirements.txt': 'one' }, contract);
    expect(baseline.checks[0].status).toBe('passed');
    await prover.baseline(contractWith({ ...contract, checks: [...contract.checks, lint('true')] }), base);
    expect((await prove('touch new')).failure).toBeUndefined();
    expect(commands).not.toContain(contract.setup[0]);
    expect((await prove('echo two > requirements.txt')).failure.kind).toBe('checks');
    expect((await prove('git checkout -q .; touch other')).failure).toBeUndefined();
  });

  test('a base that changes dependencies has them installed', async () => {
    const files = { 'package.json': '{}', '.gitignore': 'node_modules\n', 'pad/package.json': '{"name":"pad"}' };
    const { prover, git, base, treeAfter } = await proverFor(files, {});
    const tree = treeAfter({ 'package.json': '{"dependencies":{"pad":"file:pad"}}' });
    const head = { commit: await git.commit(tree, [base.commit], 'Add pad') };
    const { checks } = await prover.baseline(contractWith({ checks: [check('ls node_modules/pad')] }), head);
    expect(checks[0].status).toBe('passed');
  });

  test('no check runs after a failed setup, and they do after a failed build', async () => {
    const { prover, base, baseline, prove } = await proverFor(FILES, { ...SUITE, setup: ['no-such-tool'] });
    expect(baseline).toMatchObject({ broken: { stage: 'setup', status: 'could-not-run' }, checks: [] });
    const second = await prover.baseline(contractWith({ ...SUITE, build: ['grep good b'] }), base);
    expect(second).toMatchObject({ broken: { stage: 'build', status: 'failed' }, checks: [{ status: 'passed' }] });
    expect((await prove('touch new')).failure.reason).toBe('The build command `grep good b` failed with exit code 1.');
    expect((await prove('echo good > b')).failure).toBeUndefined();
  });

  test('a check that hangs has failed, and is not tried again', async () => {
    const contract = { checks: [check('test ! -e hang || sleep 600')] };
    let left = 600_000;
    const { prove, commands } = await proverFor(FILES, contract, { timeLeftMs: () => left });
    left = 0;
    expect((await prove('touch hang')).failure.reason).toMatch(/timed out after/);
    expect(commands).toHaveLength(1);
  });

  test('a slow check runs narrow first, and in full only when all else is green', async () => {
    const slow = check('sh run.sh', { narrow: 'sh test/a.sh' });
    const { baseline, prove, commands } = await proverFor(FILES, { checks: [slow, search('grep bad b')] });
    baseline.checks[0].seconds = 600;
    expect((await prove('touch new')).failure.reason).toBe('`grep bad b` still finds matches.');
    expect(commands.splice(0)).toEqual(['sh test/a.sh', 'grep bad b']);
    const { failure, checks } = await prove('echo good > b');
    expect([failure, checks.map(({ command }) => command)]).toEqual([undefined, ['sh run.sh', 'grep bad b']]);
    expect(commands).toEqual(['sh test/a.sh', 'grep bad b', 'sh run.sh']);
  });

  test('the output of all failed checks shares one budget', async () => {
    const noisy = (name) =>
      check(`for i in $(seq 3000); do echo "error: ${name} $(printf %x $((i * 7919)))z"; done; false`);
    const { prove } = await proverFor(FILES, { checks: ['first', 'second', 'third'].map(noisy) });
    const { detail } = (await prove('touch new')).failure;
    expect(detail.length).toBeLessThan(13_000);
    expect(detail).toMatch(/^error: first.*^error: second.*^error: third.*fresh copy/ms);
  });
});

describe('flakiness', () => {
  /** Views share no files, so what changes from run to run comes from a server of the job's. */
  async function withAnswers(statuses, more) {
    const server = createServer((_, response) => response.writeHead(statuses.shift() ?? 200).end());
    await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
    onTestFinished(() => server.close());
    const { port } = server.address();
    const command = `node -e "http.get('http://127.0.0.1:${port}', (r) => process.exit(+(r.statusCode > 200)))"`;
    return proverFor(FILES, { checks: [check(command, more)] }, { servicePorts: [port] });
  }

  test('a check that was green, fails and then passes is flaky', async () => {
    const { prove } = await withAnswers([200, 500, 200, 500, 500]);
    const proof = await prove('touch one');
    expect([proof.failure, proof.checks[0].flaky]).toEqual([undefined, true]);
    expect((await prove('touch two')).failure.kind).toBe('checks');
  });

  test('a repeated check must pass every time, with no second try', async () => {
    const { baseline, prove } = await withAnswers([200, 500, 500, 200, 200, 500], { repeat: 4 });
    expect(baseline.checks[0]).toMatchObject({ status: 'failed', repeats: { runs: 4, failed: 2 } });
    expect((await prove('touch one')).failure.reason).toMatch(/failed in 1 of 2 runs/);
    expect((await prove('touch two')).checks[0]).toMatchObject({ status: 'passed', repeats: { runs: 4, failed: 0 } });
  });
});

describe('evidence', () => {
  test.each([true, false])(
    'a new test runs without the fix, and so does a demonstration (sandbox: %s)',
    async (sandbox) => {
      const { prove } = await proverFor(FILES, SUITE, { sandbox });
      const proof = await prove("echo good > b; echo 'grep -q good b' > test/b.sh", ['cat b']);
      expect(proof.failure).toBeUndefined();
      expect(proof).toMatchObject({
        tested: true,
        findings: [],
        withoutFix: [{ command: 'sh run.sh', status: 'failed' }],
        demonstrations: [
          { before: { output: expect.stringContaining('bad') }, after: { output: expect.stringContaining('good') } },
        ],
      });
    },
  );

  test('a change to the docs, or one that only a linter saw, is not tested', async () => {
    const { prover, base, prove } = await proverFor(FILES, SUITE);
    expect((await prove('touch README.md')).tested).toBe(false);
    await prover.baseline(contractWith({ checks: [lint('true')] }), base);
    expect((await prove('echo good > b')).tested).toBe(false);
    expect((await prove('true', ['grep good b'])).tested).toBe(true);
  });

  test('on a green baseline, fewer tests and none are findings', async () => {
    const files = { ...FILES, 'test/b.sh': 'true\n', 'run.sh': `. ./b\n${FILES['run.sh']}`, b: '' };
    const { prove } = await proverFor(files, SUITE);
    expect(kinds(await prove('rm test/b.sh'))).toEqual(['fewer tests ran']);
    const silent = await prove('git checkout -q .; echo exit > b');
    expect([silent.failure, kinds(silent), silent.tested]).toEqual([undefined, ['no tests ran'], false]);
  });

  test('a failure that is only observed stops nothing', async () => {
    const { prove } = await proverFor(FILES, { checks: [check('cat b; false', { expect: 'observe' })] });
    const { failure, checks } = await prove('echo worse > b');
    expect([failure, checks[0].status, checks[0].output.trim()]).toEqual([undefined, 'failed', 'worse']);
  });

  test('code that rewrites a test as the checks run does not pass', async () => {
    const files = { ...FILES, a: 'bad\n', b: '', 'run.sh': `. ./b\n${FILES['run.sh']}` };
    const { prove } = await proverFor(files, SUITE);
    expect((await prove("echo 'echo true > test/a.sh' > b")).failure.reason).toContain('rewrote test/a.sh');
  });

  test('moved goalposts come with the change to decide on, and nothing else', async () => {
    const { prove } = await proverFor({ ...FILES, a: 'bad\n' }, SUITE);
    const { kind, patch } = (await prove('echo true > test/a.sh; echo other > b')).failure;
    expect([kind, patch.match(/^[-+].*/gm)]).toEqual([
      'goalposts',
      ['--- a/test/a.sh', '+++ b/test/a.sh', '-grep -q good a', '+true'],
    ]);
  });

  test('a test that was in conflict stays as the worker resolved it', async () => {
    const marked = '<<<<<<< ours\ngrep -q good a\n=======\ngrep -q bad b\n>>>>>>> theirs\n';
    const { prover, base, prove } = await proverFor({ ...FILES, 'test/a.sh': marked }, {});
    const merge = { parents: [base.commit, base.commit], conflicts: ['test/a.sh'] };
    await prover.baseline(contractWith(SUITE), { ...base, merge });
    expect((await prove('true')).failure.reason).toBe('Conflict markers are left in test/a.sh.');
    expect((await prove("sed -i '/^[<=>]/d' test/a.sh")).failure).toBeUndefined();
  });
});
