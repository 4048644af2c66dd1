import { execFile } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test, vi } from 'vitest';
import { connectProvider } from '../../src/agents/providers.ts';
import { Fault } from '../../src/goal/errors.ts';
import { PROJECT } from '../support/bundle.js';
import { overloaded, say, startModel } from '../support/model.js';
import { DUMMY, startProvider } from '../support/providers.js';
import { scratch } from '../support/scratch.js';

const MODEL = 'claude-opus-5-6';
const REQUEST = { max_tokens: 100, messages: [{ role: 'user', content: 'Hello' }] };
const PROVIDERS = ['anthropic', 'bedrock', 'vertex', 'foundry'];
const FEDERATION = { ANTHROPIC_API_KEY: '', ANTHROPIC_FEDERATION_RULE_ID: 'fdrl_1', ANTHROPIC_ORGANIZATION_ID: 'org' };

async function serving(provider, { step = say('Hi'), ...options } = {}) {
  const model = await startModel({ worker: () => step }, { roleOf: () => 'worker', ...options });
  const direct = { env: { ANTHROPIC_BASE_URL: model.url, ANTHROPIC_API_KEY: model.key }, close() {} };
  const front = provider === 'anthropic' ? direct : await startProvider(provider, model);
  onTestFinished(() => [model, front].forEach((server) => void server.close()));
  const secrets = [];
  const connect = ({ env, ...rest } = {}) =>
    connectProvider({ provider, env: { ...front.env, ...env }, onSecret: (value) => secrets.push(value), ...rest });
  return { model, front, secrets, connect };
}

async function ask(provider) {
  const { content } = await provider.messages.stream({ ...REQUEST, model: provider.modelId(MODEL) }).finalMessage();
  return content.at(-1).text;
}

test.each(PROVIDERS)('%s answers, and its credential is made known as a secret', async (name) => {
  const { model, secrets, connect } = await serving(name);
  expect(await ask(await connect())).toBe('Hi');
  const secret = {
    anthropic: model.key,
    bedrock: DUMMY.awsSecret,
    vertex: DUMMY.googleToken,
    foundry: DUMMY.foundryKey,
  };
  expect(secrets).toContain(secret[name]);
  expect(model.violations).toEqual([]);
});

test.each(PROVIDERS)('%s leaves retries to the caller', async (name) => {
  const { model, connect } = await serving(name, { step: overloaded() });
  await expect(ask(await connect())).rejects.toMatchObject({ status: 529 });
  expect(model.requests).toHaveLength(1);
});

test('every provider works from a bundle', async () => {
  // The project's own bundling script, run on an entry point that only asks a model.
  const cwd = scratch();
  mkdirSync(join(cwd, 'src'));
  const entry = `
    import { connectProvider } from ${JSON.stringify(join(PROJECT, 'src/agents/providers.ts'))};
    const provider = await connectProvider({ provider: process.argv[2], env: process.env, onSecret() {} });
    const stream = provider.messages.stream({ ...${JSON.stringify(REQUEST)}, model: provider.modelId('${MODEL}') });
    console.log(await stream.finalText());`;
  for (const name of ['action', 'post', 'cli']) writeFileSync(join(cwd, `src/${name}.ts`), entry);
  const node = (args, options) => promisify(execFile)(process.execPath, args, { cwd, ...options });
  await node([join(PROJECT, 'node_modules/.bin/tsx'), join(PROJECT, 'scripts/bundle.ts')]);
  for (const name of PROVIDERS) {
    const { env } = (await serving(name)).front;
    expect((await node(['dist/action.mjs', name], { env })).stdout, name).toBe('Hi\n');
  }
});

test('the input comes before the variable, and is trimmed', async () => {
  const { model, connect } = await serving('anthropic');
  const provider = await connect({ apiKey: ` ${model.key}\r\n`, env: { ANTHROPIC_API_KEY: 'another-dummy' } });
  expect(await ask(provider)).toBe('Hi');
  expect(provider.signInRemedy).toContain('`anthropic-api-key`');
});

test('federation brings a new identity token to each exchange', async () => {
  const { model, secrets, connect } = await serving('anthropic', { tokenSeconds: 10 });
  let count = 0;
  const provider = await connect({ env: FEDERATION, idToken: async (audience) => `${audience}-${++count}` });
  expect([await ask(provider), await ask(provider)]).toEqual(['Hi', 'Hi']);
  expect(model.exchanges.length).toBeGreaterThan(1);
  for (const { granted, assertion, access_token } of model.exchanges) {
    expect(granted).toBe(true);
    expect(secrets).toEqual(expect.arrayContaining([assertion, access_token]));
  }
});

test('federation takes an identity token from its variable', async () => {
  const { model, connect } = await serving('anthropic');
  expect(await ask(await connect({ env: { ...FEDERATION, ANTHROPIC_IDENTITY_TOKEN: 'dummy-jwt' } }))).toBe('Hi');
  expect(model.exchanges[0].assertion).toBe('dummy-jwt');
});

test('a named profile signs in, and a missing one is refused by name', async () => {
  const { model, secrets, connect } = await serving('anthropic');
  const folder = scratch();
  vi.stubEnv('ANTHROPIC_CONFIG_DIR', folder);
  onTestFinished(() => vi.unstubAllEnvs());
  const files = { configs: { authentication: { type: 'user_oauth' } }, credentials: { access_token: model.key } };
  for (const [kind, content] of Object.entries(files)) {
    mkdirSync(join(folder, kind), { mode: 0o700 });
    writeFileSync(join(folder, kind, 'work.json'), JSON.stringify(content), { mode: 0o600 });
  }
  const named = (name) => connect({ env: { ANTHROPIC_API_KEY: '', ANTHROPIC_PROFILE: name } });
  expect(await ask(await named('work'))).toBe('Hi');
  expect(secrets).toContain(model.key);
  await expect(named('other')).rejects.toThrow('`ANTHROPIC_PROFILE`');
});

test('Bedrock takes a bearer token, and has ids and prices of its own', async () => {
  const { front, connect } = await serving('bedrock');
  const provider = await connect({ env: { AWS_BEARER_TOKEN_BEDROCK: DUMMY.bedrockToken } });
  await ask(provider);
  expect(front.requests[0].headers.authorization).toBe(`Bearer ${DUMMY.bedrockToken}`);
  const models = [MODEL, `global.anthropic.${MODEL}`, `eu.anthropic.${MODEL}`];
  expect(models.map(provider.modelId)).toEqual([models[1], models[1], models[2]]);
  expect(models.map(provider.priceFactor)).toEqual([1, 1, 1.1]);
});

test.each([
  ['anthropic', { ANTHROPIC_API_KEY: ' ' }, '`anthropic-api-key`'],
  ['anthropic', { ANTHROPIC_API_KEY: 'dummy\nkey' }, '`ANTHROPIC_API_KEY`'],
  ['anthropic', { ANTHROPIC_BASE_URL: '127.0.0.1:1' }, '`ANTHROPIC_BASE_URL`'],
  ['anthropic', FEDERATION, '`id-token: write`'],
  ['anthropic', { ...FEDERATION, ANTHROPIC_ORGANIZATION_ID: '' }, '`ANTHROPIC_ORGANIZATION_ID`'],
  ['bedrock', { AWS_REGION: '' }, '`AWS_REGION`'],
  ['bedrock', { AWS_SECRET_ACCESS_KEY: '' }, '`AWS_SECRET_ACCESS_KEY`'],
  ['vertex', { CLOUD_ML_REGION: '' }, '`CLOUD_ML_REGION`'],
  ['vertex', { ANTHROPIC_VERTEX_PROJECT_ID: '' }, '`ANTHROPIC_VERTEX_PROJECT_ID`'],
  ['vertex', { GOOGLE_APPLICATION_CREDENTIALS: 'no-such-file.json' }, '`GOOGLE_APPLICATION_CREDENTIALS`'],
  ['foundry', { ANTHROPIC_FOUNDRY_API_KEY: '' }, '`ANTHROPIC_FOUNDRY_API_KEY`'],
  ['foundry', { ANTHROPIC_FOUNDRY_BASE_URL: '' }, '`ANTHROPIC_FOUNDRY_RESOURCE`'],
])('%s with %j names %s', async (name, env, named) => {
  const error = await (await serving(name)).connect({ env }).catch((error) => error);
  expect(error).toBeInstanceOf(Fault);
  expect(error).toMatchObject({ message: expect.stringContaining(named), options: { shared: true } });
});
