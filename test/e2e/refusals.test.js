import { describe, test } from 'vitest';
import { bash } from '../support/model.js';
import { BRANCH, FIX, FIXED, scene, script } from './delivery-scene.js';

const onBranches =
  (reason) =>
  ({ ref }) =>
    ref.startsWith('refs/heads/') && reason;
const WORKFLOW =
  'refusing to allow a GitHub App to create or update workflow `.github/workflows/x.yml` without `workflows` permission';
const TIMEOUT =
  'Unable to determine if workflow can be created or updated due to timeout; `workflows` scope may be required.';
const CLEAR = { rules: [], refusePush: undefined };

describe.concurrent('refusals', () => {
  test.for([
    ['a ruleset', { rules: [{ type: 'creation' }] }, /ruleset.*`goalpost\/\*\*`/],
    ['classic protection', { refusePush: onBranches('protected branch hook declined') }, /Settings &gt; Branches/],
    ['a workflow file', { refusePush: onBranches(WORKFLOW) }, /`workflow` scope/],
    ['a timed-out workflow check', { refusePush: onBranches(TIMEOUT) }, /timed out.*Resume/],
    ["a server's hook", { refusePush: onBranches('pre-receive hook declined') }, /A hook or a rule/],
  ])('%s: the remedy is named, and resuming delivers with no new turn', async ([, settings, remedy], context) => {
    const { expect } = context;
    const w = await scene(context, settings);
    await w.ends('needs-input', w.label());
    expect(w.last()).toMatch(remedy);
    expect(w.gh.branches()).toEqual(['main']);
    Object.assign(w.gh.settings, CLEAR);
    const calls = w.model.requests.length;
    await w.ends('met', w.say('/goal resume'));
    expect(w.model.requests).toHaveLength(calls);
    expect(w.gh.repo.read(BRANCH, 'a.txt')).toBe(FIXED);
  });

  test('a branch named `goalpost` is named as the cause', async (context) => {
    const w = await scene(context);
    w.gh.maintainer.push({ branch: 'goalpost', files: { 'x.txt': 'x\n' } });
    await w.ends('needs-input', w.label());
    context.expect(w.last()).toContain('Rename or delete that branch');
    w.gh.maintainer.deleteBranch('goalpost');
    await w.ends('met', w.say('/goal resume'));
  });

  test("a refusal on a person's branch says to deliver a pull request", async (context) => {
    const w = await scene(context, {
      refusePush: ({ ref }) => ref === 'refs/heads/feature' && 'protected branch hook declined',
    });
    w.gh.maintainer.openPull({ files: { 'feature.txt': 'new\n' } });
    await w.ends('needs-input', w.say('/goal it is fixed'), { inputs: { deliver: 'push' } });
    context.expect(w.last()).toContain('Set `deliver: pull-request`');
    await w.ends('met', w.say('/goal resume'));
    context.expect(w.pull().base.ref).toBe('feature');
  });

  const leaks = [FIX, bash('echo looks-secret > key.txt')];

  test('what push protection refuses goes back to the worker', async (context) => {
    const w = await scene(context, { pushProtection: ['looks-secret'], script: script([leaks, [bash('rm key.txt')]]) });
    await w.ends('met', w.label());
    context.expect(w.model.by('worker').some(({ last }) => last.includes('PUSH PROTECTION'))).toBe(true);
    context.expect(w.gh.repo.paths(BRANCH)).toEqual(['README.md', 'a.txt']);
  });

  test('if the worker keeps it, a person decides, and the work is an artifact', async (context) => {
    const w = await scene(context, { pushProtection: ['looks-secret'], artifacts: true, script: script([leaks]) });
    await w.ends('needs-input', w.label());
    context.expect(w.last()).toContain('push protection');
    context.expect(w.gh.artifacts).toHaveLength(1);
    await w.ends('met', w.say('/goal resume\nLeave the key out.'), { script: script() });
  });

  test('a token that may not push is told so before any model call', async (context) => {
    const w = await scene(context);
    await w.ends('error', w.label(), { permissions: { contents: 'read' } });
    context.expect(w.last()).toContain('`contents: write`');
    context.expect(w.model.requests).toEqual([]);
  });

  test('where Actions may not open pull requests, the branch stays and resuming opens it', async (context) => {
    const { expect } = context;
    const w = await scene(context, { pullRequestsAllowed: false, draftsAllowed: false });
    const { outputs, code } = await w.ends('needs-input', w.label());
    expect([code, outputs.branch]).toEqual([0, BRANCH]);
    expect(w.last()).toContain('Allow GitHub Actions to create and approve pull requests');
    expect(w.last()).toContain(`/acme/widgets/compare/main...${BRANCH}?expand=1`);
    const [commit, calls] = [w.gh.repo.sha(BRANCH), w.model.requests.length];

    w.gh.settings.pullRequestsAllowed = true;
    w.gh.maintainer.push({ files: { 'later.txt': 'later\n' } });
    await w.ends('met', w.say('/goal resume'));
    expect(w.gh.pulls()).toMatchObject([{ draft: false, head: { sha: commit } }]);
    expect(w.model.requests).toHaveLength(calls);
  });

  test('a pull request that a person opened from the link, and merged, gets no twin', async (context) => {
    const w = await scene(context, { pullRequestsAllowed: false });
    w.gh.stranger.openIssue();
    await w.ends('needs-input', w.say('/goal it is fixed'));
    w.gh.maintainer.merge(w.gh.maintainer.openPull({ branch: 'goalpost/1-it-is-fixed' }));
    await w.ends('already-met', w.say('/goal resume'));
    context.expect(w.gh.pulls()).toHaveLength(1);
  });
});
