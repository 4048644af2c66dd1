import { describe, test } from 'vitest';
import { bash } from '../support/model.js';
import { FILES, meanwhile, scene, script } from './delivery-scene.js';

const GOAL = '/goal resolve the conflicts';
const PLAN = { checks: ['test -f a.txt'] };
const push = { deliver: 'push' };
const first = (word) => ({ 'a.txt': FILES['a.txt'].replace('broken', word) });
const RESOLVE = bash("sed -i '/^[<=>]\\{7\\}/d; /^theirs/d; s/^ours/both/' a.txt");

/** A pull request and a base that have both moved since they parted. */
async function parted(
  context,
  { ours = first('ours'), theirs = first('theirs'), worker = [[RESOLVE]], ...options } = {},
) {
  const w = await scene(context, { script: script(worker, PLAN), ...options });
  const { maintainer, repo } = w.gh;
  maintainer.openPull({ files: ours });
  maintainer.push({ files: theirs });
  maintainer.push({ files: { 'later.txt': 'later\n' } });
  return { ...w, sides: [repo.sha('feature'), repo.sha('main')] };
}

describe.concurrent('resolving conflicts', () => {
  test("the commit has both parents, and the base's own changes are no findings", async (context) => {
    const { expect } = context;
    const base = {
      '.github/workflows/nightly.yml': 'on: workflow_dispatch\njobs: {}\n',
      'x.test.js': "test.skip('x', () => {});\n",
    };
    const w = await parted(context, { theirs: { ...first('theirs'), ...base } });
    await w.ends('met', w.say(GOAL));
    const { head, body } = w.pull();
    expect(w.parents(head.ref)).toEqual(w.sides);
    expect(w.gh.repo.read(head.ref, 'a.txt')).toBe(first('both')['a.txt']);
    expect(w.gh.repo.paths(head.ref)).toEqual(expect.arrayContaining([...Object.keys(base), 'later.txt']));
    expect(body).toContain('Conflicts resolved: `a.txt`');
    expect(body).not.toContain('Look at');
  });

  test('a clean merge takes no turn, even when the fork point is far behind a shallow clone', async (context) => {
    const w = await parted(context, { theirs: { 'b.txt': 'b\n' } });
    const { repo } = w.gh;
    const commit = 'commit refs/heads/main\ncommitter maintainer <m@example.com> 1800000000 +0000\ndata 2\nx\n';
    repo.git(['fast-import', '--quiet'], { input: `${commit}from refs/heads/main^0\n\n${`${commit}\n`.repeat(210)}` });
    const { outputs } = await w.ends('met', w.say(GOAL), { inputs: push });
    context.expect(outputs.turns).toBe('0');
    context.expect(w.parents('feature')).toEqual([w.sides[0], repo.sha('main')]);
    await w.ends('already-met', w.say(GOAL), { inputs: push });
  });

  test('a conflict with no markers is shown to the worker', async (context) => {
    const w = await parted(context, {
      theirs: { 'README.md': null },
      ours: { 'README.md': '# Ours\n' },
      worker: [[bash('rm README.md')]],
    });
    await w.ends('met', w.say(GOAL), { inputs: push, checkout: { depth: 0 } });
    context.expect(w.gh.repo.paths('feature')).toEqual(['a.txt', 'later.txt']);
  });

  test('a resolution outlives a resume, a base that moves on and a push meanwhile, and is signed', async (context) => {
    const { expect } = context;
    const w = await parted(context, { signedBranches: ['feature'] });
    const { maintainer, repo } = w.gh;
    const needsMore = { checks: ['test -f done.txt'] };
    await w.ends('limit', w.say(GOAL), { inputs: { 'max-turns': 1 }, script: script([[RESOLVE]], needsMore) });
    maintainer.push({ files: { 'latest.txt': 'latest\n' } });
    const pushes = meanwhile(() => maintainer.push({ branch: 'feature', files: { 'more.txt': 'more\n' } }));
    const { outputs } = await w.ends('met', w.say('/goal resume'), {
      script: script([[bash('touch done.txt'), pushes]]),
    });
    const { ref, sha } = w.pull().head;
    expect(outputs.turns).toBe('2');
    expect(w.parents(ref)).toEqual([repo.sha('feature'), repo.sha('main')]);
    expect(repo.read(ref, 'a.txt')).toBe(first('both')['a.txt']);
    expect(w.gh.site.verified.has(sha)).toBe(true);
  });

  test('a workflow that both sides changed needs the scope that the reply names', async (context) => {
    const path = '.github/workflows/nightly.yml';
    const workflow = (top, bottom) => ({ [path]: `# ${top}\non: workflow_dispatch\n\njobs: {}\n\n# ${bottom}\n` });
    const files = { ...FILES, ...workflow('a', 'b') };
    const w = await parted(context, { files, ours: workflow('A', 'b'), theirs: workflow('a', 'B'), artifacts: true });
    await w.ends('needs-input', w.say(GOAL), { inputs: push });
    context.expect(w.last()).toContain('`workflow` scope');
    const token = w.gh.token({ kind: 'personal', login: 'admin', permissions: { workflows: 'write' } });
    await w.ends('met', w.say('/goal resume'), { inputs: { ...push, 'github-token': token } });
    context.expect(w.gh.repo.read('feature', path)).toBe(workflow('A', 'B')[path]);
  });
});
