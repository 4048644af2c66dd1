import { createPrivateKey, generateKeyPairSync } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { signIn } from '../../src/github/credentials.ts';
import { startGitHub } from '../support/github/index.js';

async function github(settings) {
  const gh = await startGitHub({ files: { a: 'a' }, ...settings });
  onTestFinished(() => gh.close());
  const secrets = [];
  const { apiUrl, serverUrl, owner, name: repo } = gh;
  const enter = (options) =>
    signIn({ apiUrl, serverUrl, repo: { owner, repo }, onSecret: (value) => secrets.push(value), ...options });
  const status = async (token) =>
    (await fetch(`${apiUrl}/repos/${gh.fullName}`, { headers: { authorization: `token ${token}` } })).status;
  return { gh, secrets, enter, status };
}

test.each([
  ['job', {}, 'github-actions[bot]'],
  ['person', { kind: 'personal', login: 'maintainer' }, 'maintainer'],
])("a %s's token costs no request until its identity is asked for", async (kind, options, login) => {
  const { gh, enter } = await github({ enterprise: true });
  const token = gh.token(options);
  const credentials = await enter({ token: `${token}\n`, app: { clientId: '', privateKey: '' } });
  expect([await credentials.token(), gh.requests.length]).toEqual([token, 0]);
  await credentials.identity();
  expect(await credentials.identity()).toMatchObject({
    kind,
    login,
    email: expect.stringContaining(`+${login}@users.noreply.`),
  });
  await credentials.revoke();
  expect(gh.requests).toHaveLength(1);
});

test.each([false, true])(
  'an App gets a narrow token, and gives it back (Enterprise Server: %s)',
  async (enterprise) => {
    const { gh, secrets, enter, status } = await github({ enterprise });
    const app = gh.addApp({
      permissions: { workflows: 'write', administration: 'write', checks: 'write', actions: 'read', statuses: 'none' },
    });
    const credentials = await enter({ app });
    const [token, same] = await Promise.all([credentials.token(), credentials.token()]);
    expect([same, await status(token)]).toEqual([token, 200]);
    expect(secrets).toContain(token);
    const write = { contents: 'write', issues: 'write', pull_requests: 'write' };
    expect(gh.find('access_tokens').map(({ body }) => body)).toEqual([
      { repositories: [gh.name], permissions: { ...write, actions: 'read', checks: 'read', metadata: 'read' } },
    ]);
    expect(await credentials.identity()).toMatchObject({ kind: 'app', login: app.login });
    expect(await (await enter({ token })).identity()).toEqual(await credentials.identity());
    await credentials.revoke();
    expect(await status(token)).toBe(401);
    expect(gh.violations).toEqual([]);
  },
);

test('a token that is near its end is renewed, and both are revoked', async () => {
  const { gh, enter, status } = await github({ appTokenSeconds: 300 });
  const credentials = await enter({ app: gh.addApp() });
  const tokens = [await credentials.token(), await credentials.token()];
  expect(tokens[1]).not.toBe(tokens[0]);
  await credentials.revoke();
  expect(await Promise.all(tokens.map(status))).toEqual([401, 401]);
});

test('a passing server error does not end the run', async () => {
  const { gh, enter, status } = await github();
  gh.fail('access_tokens', { status: 502, times: 1 });
  expect(await status(await (await enter({ app: gh.addApp() })).token())).toBe(200);
});

test('a key works however it was pasted', async () => {
  const { gh, enter, status } = await github();
  const { clientId, privateKey: pem } = gh.addApp();
  const pasted = ['\\n', '\r\n', ' ', '\n  '].map((ending) => pem.replaceAll('\n', ending));
  for (const privateKey of [
    ...pasted,
    JSON.stringify(pem),
    btoa(pem),
    createPrivateKey(pem).export({ type: 'pkcs8', format: 'pem' }),
  ]) {
    expect(await status(await (await enter({ app: { clientId: ` ${clientId} `, privateKey } })).token())).toBe(200);
  }
});

const otherKey = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({
  type: 'pkcs1',
  format: 'pem',
});

test.each([
  ['is not installed on', { installed: false }, {}],
  ['may not write contents', { permissions: { contents: 'read' } }, {}],
  ['is not an RSA private key', {}, { privateKey: 'a client secret' }],
  ['belong to the same App', {}, { privateKey: otherKey }],
  ['belong to the same App', {}, { clientId: 'Iv23liOther' }],
  ['`app-private-key` is empty', {}, { privateKey: '' }],
  ['`app-client-id` is empty', {}, { clientId: '' }],
  ['`github-token` is empty', {}, { clientId: '', privateKey: '' }],
])('says: %s', async (message, settings, inputs) => {
  const { gh, enter } = await github();
  await expect(enter({ app: { ...gh.addApp(settings), ...inputs } })).rejects.toMatchObject({
    message: expect.stringContaining(message),
    options: { shared: true },
  });
});
