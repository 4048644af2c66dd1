import { describe, test } from 'vitest';
import { bash } from '../support/model.js';
import { BRANCH, FILES, FIX, FIXED, meanwhile, scene, script } from './delivery-scene.js';

describe.concurrent('on an issue', () => {
  const ODD = ['with space.txt', '-dash', 'ünï/文件.txt', 'quo"te', 'line\nbreak', 'st*r', ':(top)x', 'back\\slash'];
  const CHANGES = `printf '\\0\\1\\377' > logo.bin; chmod +x run.sh; chmod -x tool.sh; ln -s a.txt link; mv old.txt new.txt
    rm gone.txt swap; mkdir swap ünï; echo in > swap/file; printf 'a\\r\\nb\\r\\n' > dos.txt; : > empty
    for name in ${ODD.map((name) => `'${name}'`).join(' ')}; do echo odd > "./$name"; done`;

  test.for([
    { kind: 'a shallow clone', depth: 1, defaultBranch: 'trunk/v2+ü#1' },
    { kind: 'a full clone, signed', depth: 0, defaultBranch: 'main', rules: [{ type: 'required_signatures' }] },
  ])('every kind of file arrives intact, from $kind', async ({ kind: _, depth, ...settings }, context) => {
    const { expect } = context;
    const extra = {
      'run.sh': 'x\n',
      'tool.sh': { executable: 'y\n' },
      'old.txt': 'moved\n',
      'gone.txt': 'g\n',
      swap: 's\n',
    };
    const w = await scene(context, {
      ...settings,
      files: { ...FILES, ...extra },
      submodules: { 'vendor/lib': { 'lib.txt': 'lib\n' } },
      script: script([[FIX, bash(CHANGES)]], { checks: ['grep -q fixed a.txt && test -f vendor/lib/lib.txt'] }),
    });
    const { repo } = w.gh;
    const base = w.gh.maintainer.push({ files: { 'later.txt': 'later\n' } });
    const { outputs } = await w.ends('met', w.label(), { checkout: { depth, submodules: true } });

    const entries = (ref) => repo.git(['ls-tree', '-r', '-z', ref]).split('\0').filter(Boolean);
    const modes = Object.fromEntries(entries(BRANCH).map((entry) => [entry.split('\t')[1], entry.slice(0, 6)]));
    const plain = [...ODD, '.gitmodules', 'README.md', 'a.txt', 'later.txt', 'logo.bin', 'tool.sh', 'new.txt'];
    expect(modes).toEqual({
      ...Object.fromEntries([...plain, 'swap/file', 'dos.txt', 'empty'].map((path) => [path, '100644'])),
      ...{ 'run.sh': '100755', link: '120000', 'vendor/lib': '160000' },
    });
    expect(entries(BRANCH)).toContain(entries(base).find((entry) => entry.startsWith('160000')));
    expect(repo.git(['rev-parse', `${BRANCH}:logo.bin`]).trim()).toBe(
      repo.git(['hash-object', '--stdin'], { input: Buffer.from([0, 1, 255]) }).trim(),
    );
    expect(repo.read(BRANCH, 'dos.txt')).toBe('a\r\nb\r\n');
    expect(w.parents(BRANCH)).toEqual([base]);
    expect(repo.git(['log', '-1', '--format=%B', BRANCH])).toMatch(
      /^Mend the first line\n\nIt said broken.\n\nRefs #1/,
    );
    expect(w.pull()).toMatchObject({ draft: true, base: { ref: settings.defaultBranch }, head: { ref: BRANCH } });
    expect(outputs).toMatchObject({ branch: BRANCH, 'pull-request-number': '2' });
  });

  test("running again updates the same pull request, and builds on a person's commit", async (context) => {
    const { expect } = context;
    const w = await scene(context);
    const { repo, maintainer } = w.gh;
    await w.ends('met', w.label());
    await w.ends('met', w.relabel(), { script: script([[FIX, bash('echo > b.txt')]], {}, { title: 'Second try' }) });
    expect(w.gh.pulls().map(({ title }) => title)).toEqual(['Second try']);
    expect(w.parents(BRANCH)).toEqual([repo.sha('main')]);

    const theirs = maintainer.push({ branch: BRANCH, files: { 'theirs.txt': 'mine\n' } });
    await w.ends('met', w.relabel(), { script: script([[bash('echo > c.txt')]]) });
    expect(w.parents(BRANCH)).toEqual([theirs]);
    expect(w.gh.pulls()).toHaveLength(1);

    const kept = repo.sha(BRANCH);
    maintainer.close(2);
    await w.ends('met', w.relabel(), { script: script() });
    expect(repo.sha(BRANCH)).toBe(kept);
    expect(w.pull().head.ref).toBe(`${BRANCH}-2`);
  });

  test('lost replies to the push and to the pull request make no twin', async (context) => {
    const w = await scene(context);
    const isLatePush = ({ method, path }) =>
      method === 'POST' &&
      path.endsWith('git-receive-pack') &&
      w.gh.branches().length + w.model.by('evaluator').length === 2;
    // Each push from the verdict up to the branch's own, takes effect and loses its reply.
    w.gh.fail(isLatePush, { status: 502, after: true, times: 9 });
    w.gh.fail('POST /repos/acme/widgets/pulls', { status: 502, after: true });
    const { outputs } = await w.ends('met', w.label());
    const pushes = w.gh.requests.filter(({ updates }) => updates?.[0].ref === `refs/heads/${BRANCH}`);
    context.expect(pushes.map(({ status }) => status)).toEqual([502]);
    context.expect(w.gh.pulls()).toHaveLength(1);
    context.expect(outputs['pull-request-number']).toBe('2');
    context.expect(w.parents(BRANCH)).toEqual([w.gh.repo.sha('main')]);
  });

  test('`/goal pr` marks the work, and the proof replaces the mark on a base that has moved on', async (context) => {
    const { expect } = context;
    const w = await scene(context, { script: script([[bash('echo half > half.txt')]]) });
    await w.ends('limit', w.label(), { inputs: { 'max-turns': 1 } });
    const calls = w.model.requests.length;
    await w.ends('status', w.say('/goal pr'));
    expect(w.model.requests).toHaveLength(calls);
    expect(w.last()).toContain('The saved work is in #2');
    expect(w.pull()).toMatchObject({ draft: true, title: 'Not proven: It is broken' });
    expect(w.pull().body).not.toMatch(/closes/i);

    const base = w.gh.maintainer.push({ files: { 'later.txt': 'later\n' } });
    await w.ends('met', w.say('/goal resume'), { script: script() });
    expect(w.gh.pulls().map(({ title }) => title)).toEqual(['Mend the first line']);
    expect(w.pull().body).not.toMatch(/not proven/i);
    expect(w.parents(BRANCH)).toEqual([base]);
    expect(w.gh.repo.paths(BRANCH)).toEqual(['README.md', 'a.txt', 'half.txt', 'later.txt']);
  });
});

describe.concurrent('on a pull request', () => {
  const GOAL = '/goal the first line is fixed';
  const push = { inputs: { deliver: 'push' } };
  const open = (w, options) => w.gh.maintainer.openPull({ files: { 'feature.txt': 'new\n' }, ...options });

  test("the result is a draft onto its branch, whatever the name, and on Goalpost's own a commit", async (context) => {
    const { expect } = context;
    const branch = "-fix/ü#1$(x)&'`q`%20+{a},b";
    const w = await scene(context);
    open(w, { branch });
    const head = w.gh.repo.sha(`refs/heads/${branch}`);
    await w.ends('met', w.say(GOAL));
    const own = w.pull().head.ref;
    expect(w.pull()).toMatchObject({ draft: true, base: { ref: branch } });
    expect(w.pull().body).not.toMatch(/closes/i);
    expect(w.parents(own)).toEqual([head]);

    const first = w.gh.repo.sha(own);
    const more = script([[bash('echo > b.txt')]], { checks: ['test -f b.txt'] });
    await w.ends('met', w.say('/goal b.txt exists', 2), { script: more });
    expect(w.parents(own)).toEqual([first]);
    expect(w.gh.pulls()).toHaveLength(2);
  });

  test.for(['default', 'protected'])('`deliver: push` never commits to a %s branch', async (kind, context) => {
    const w = await scene(context, { protectedBranches: kind === 'protected' ? ['feature'] : [] });
    const branch = kind === 'default' ? 'main' : 'feature';
    w.gh.maintainer.push({ branch: 'release', files: { 'r.txt': 'r\n' } });
    w.gh.maintainer.push({ branch, files: { 'feature.txt': 'new\n' } });
    w.gh.maintainer.openPull({ branch, base: 'release' });
    const head = w.gh.repo.sha(branch);
    await w.ends('met', w.say(GOAL), push);
    context.expect(w.gh.repo.sha(branch)).toBe(head);
    context.expect(w.pull().base.ref).toBe(branch);
    context.expect(w.last()).toContain('default or protected branch');
  });

  test('reviews and changes that cannot be read are a note, for people and for the models', async (context) => {
    const w = await scene(context);
    w.gh.maintainer.openPull({ files: { 'feature.txt': 'new\n' } });
    for (const route of ['graphql', 'pulls/1/files']) w.gh.fail(route, { status: 422, message: 'Too large' });
    await w.ends('met', w.say('/goal the first line is fixed'));
    for (const text of [w.last(), w.model.by('evaluator')[0].text])
      for (const what of ['reviews', 'changes']) context.expect(text).toContain(`${what} could not be read`);
  });

  test('a push meanwhile is kept, and the work is proven again on it', async (context) => {
    const { expect } = context;
    const w = await scene(context);
    open(w);
    let theirs;
    const pushes = meanwhile(() => {
      theirs = w.gh.maintainer.push({ branch: 'feature', files: { 'a.txt': FILES['a.txt'].replace('6', 'six') } });
    });
    const { outputs, record } = await w.ends('met', w.say(GOAL), { ...push, script: script([[FIX, pushes]]) });
    expect(w.parents('feature')).toEqual([theirs]);
    expect(w.gh.repo.read('feature', 'a.txt')).toBe(FIXED.replace('6', 'six'));
    expect(record.filter(({ phase }) => phase === 'proving')).toHaveLength(2);
    expect(outputs).toMatchObject({ turns: '1', branch: 'feature' });
    expect(w.gh.pulls()).toHaveLength(1);
  });

  test.for([
    ['edits', '# Theirs\n', 'echo "# Both" > README.md', '# Both\n'],
    ['deletes', null, 'rm README.md', undefined],
  ])(
    'conflicts with a push that %s a file go to the worker, though the checks pass',
    async ([, theirs, settle, settled], context) => {
      const { expect } = context;
      const w = await scene(context);
      open(w);
      const pushes = meanwhile(() => w.gh.maintainer.push({ branch: 'feature', files: { 'README.md': theirs } }));
      const worker = [[FIX, bash('echo "# Ours" > README.md'), pushes], [bash(settle)]];
      await w.ends('met', w.say(GOAL), { ...push, script: script(worker) });
      expect(w.model.by('worker').at(-1).text).toMatch(/Conflict(s| markers) are left in README\.md/);
      expect(w.gh.repo.read('feature', 'README.md')).toBe(settled);
    },
  );

  test('dependencies that it changes are installed before the baseline', async (context) => {
    const manifest = (dependencies) => JSON.stringify({ name: 'widgets', version: '1.0.0', dependencies });
    const files = { ...FILES, 'package.json': manifest({}), '.gitignore': 'node_modules/\npackage-lock.json\n' };
    const checks = ['node -e "require(\'local\')"', 'grep -q fixed a.txt'];
    const w = await scene(context, { files, script: script([[FIX]], { checks }) });
    const local = { 'local/package.json': '{"name":"local","version":"1.0.0"}', 'local/index.js': '' };
    open(w, { files: { ...local, 'package.json': manifest({ local: 'file:local' }) } });
    await w.ends('met', w.say(GOAL));
    context.expect(w.pull().body).toMatch(/require\('local'\)"` \| ✅ passed \| ✅ passed/);
  });
});
