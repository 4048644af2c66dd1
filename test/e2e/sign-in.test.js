import { describe, test } from 'vitest';
import { BRANCH, FIX, meanwhile, scene, script } from './delivery-scene.js';

const author = (w) => w.gh.repo.git(['log', '-1', '--format=%an <%ae>', BRANCH]).trim();
const isSigned = (w) => w.gh.site.verified.has(w.gh.repo.sha(BRANCH));
const personal = (w) => ({ inputs: { 'github-token': w.gh.token({ kind: 'personal', login: 'admin' }) } });
const asApp = ({ clientId, privateKey }) => ({ inputs: { 'app-client-id': clientId, 'app-private-key': privateKey } });

describe.concurrent('signing in to GitHub', () => {
  test('a personal token delivers as its owner, where Actions may not', async (context) => {
    const w = await scene(context, { pullRequestsAllowed: false });
    await w.ends('met', w.label(), personal(w));
    context.expect(w.pull().user.login).toBe('admin');
    context.expect(author(w)).toMatch(/^admin <\d+\+admin@users\.noreply\./);
  });

  test("an App's tokens are renewed as they expire, and the live ones revoked", async (context) => {
    const { expect } = context;
    const w = await scene(context, { appTokenSeconds: 590 });
    const app = w.gh.addApp();
    const hoursPass = meanwhile(() => w.gh.advance(3 * 3600));
    const { log, token } = await w.ends('met', w.label(), { ...asApp(app), script: script([[FIX, hoursPass]]) });
    expect(w.pull().user.login).toBe(app.login);
    expect(author(w)).toContain(app.login);
    expect(w.gh.comments(1).map(({ user }) => user.login)).toEqual([app.login, app.login]);
    const used = new Set(
      w.gh.requests.flatMap((request) => (request.token?.kind === 'app' ? [request.token.value] : [])),
    );
    expect(used.size).toBeGreaterThan(1);
    expect([...used].filter((value) => w.gh.site.liveToken(value) || log.includes(value))).toEqual([]);
    expect(w.gh.requests.filter((request) => request.write && request.token?.value === token)).toEqual([]);
  });

  test.for([
    ['a ruleset on the base', { rules: [{ type: 'required_signatures', branches: ['main'] }] }],
    ['a ruleset on the branch', { rules: [{ type: 'required_signatures', branches: ['goalpost/*'] }] }],
    ['classic protection of the base', { signedBranches: ['main'] }],
    ['classic protection of the branch', { signedBranches: ['goalpost/*'] }],
  ])('the commit is signed under %s', async ([, settings], context) => {
    const w = await scene(context, settings);
    await w.ends('met', w.label());
    context.expect(isSigned(w)).toBe(true);
  });

  test('a personal token cannot sign, and an App then can, and can replace its commit', async (context) => {
    const { expect } = context;
    const w = await scene(context, { rules: [{ type: 'required_signatures' }] });
    await w.ends('needs-input', w.label(), personal(w));
    expect(w.last()).toContain('only signed commits');
    const app = asApp(w.gh.addApp());
    await w.ends('met', w.say('/goal resume'), app);
    await w.ends('met', w.relabel(), { ...app, script: script([[FIX]], {}, { title: 'Again' }) });
    expect(isSigned(w)).toBe(true);
    expect(w.parents(BRANCH)).toEqual([w.gh.repo.sha('main')]);
    expect(w.gh.pulls().map(({ title }) => title)).toEqual(['Again']);
  });

  test.for(['job', 'App'])("Enterprise Server's addresses work with the %s's token", async (kind, context) => {
    const w = await scene(context, { enterprise: true, signedBranches: ['main'] });
    const { outputs } = await w.ends('met', w.label(), kind === 'App' ? asApp(w.gh.addApp()) : {});
    context.expect(w.gh.apiUrl).toMatch(/\/api\/v3$/);
    context.expect(outputs['pull-request-url']).toBe(`${w.gh.serverUrl}/acme/widgets/pull/2`);
    context.expect(isSigned(w)).toBe(true);
    context.expect(w.pull().body + w.last()).not.toContain('github.com');
  });
});
