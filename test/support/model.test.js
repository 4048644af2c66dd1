import Anthropic from '@anthropic-ai/sdk';
import { oidcFederationProvider } from '@anthropic-ai/sdk/lib/credentials/oidc-federation';
import { expect, onTestFinished, test } from 'vitest';
import { bash, broken, giveUp, overloaded, startModel } from './model.js';

const user = (content) => ({ role: 'user', content });
const text = (value, cache_control) => ({ type: 'text', text: value, cache_control });
const object = (properties) => ({
  type: 'object',
  properties,
  required: Object.keys(properties),
  additionalProperties: false,
});
const format = (schema) => ({ output_config: { format: { type: 'json_schema', schema } } });
const tools = [{ type: 'bash_20250124', name: 'bash' }];
const MARK = { type: 'ephemeral' };
const USUAL = { model: 'claude-opus-5-6', max_tokens: 1000, messages: [user('Hello')] };

async function scene(script, options) {
  const model = await startModel(script, options);
  onTestFinished(model.close);
  const client = new Anthropic({ apiKey: model.key, baseURL: model.url, maxRetries: 0 });
  return { model, client, ask: (fields) => client.messages.stream({ ...USUAL, ...fields }).finalMessage() };
}

test.each([
  ['temperature', { temperature: 1 }],
  ['thinking.type.disabled', { thinking: { type: 'disabled' } }],
  ['tool_choice', { tools, tool_choice: { type: 'any' } }],
  ['prefill', { messages: [user('Hello'), { role: 'assistant', content: '{' }] }],
  ['additionalProperties', format({ type: 'object' })],
  ["'maximum'", format(object({ count: { type: 'integer', maximum: 5 } }))],
  ['Recursive', format(object({ next: { $ref: '#' } }))],
  [
    'without `tool_result`',
    {
      messages: [
        user('Go'),
        { role: 'assistant', content: [{ type: 'tool_use', id: 'a', name: 'bash', input: {} }] },
        user('Go'),
      ],
    },
  ],
  ['non-whitespace', { messages: [user(' ')] }],
  ['surrogate', { messages: [user('\ud83d')] }],
  ['maximum of 4', { cache_control: MARK, system: ['a', 'b', 'c', 'd'].map((value) => text(value, MARK)) }],
  ["ttl='1h'", { system: [text('a', MARK)], cache_control: { ...MARK, ttl: '1h' } }],
  ['prompt is too long', { model: 'claude-haiku-4-5', messages: [user('x'.repeat(800_000))] }],
  [
    'process image',
    { messages: [user([{ type: 'image', source: { type: 'base64', media_type: 'image/png', data: 'AAAA' } }])] },
  ],
])('gives 400: %s', async (message, fields) => {
  const { ask } = await scene();
  await expect(ask(fields)).rejects.toMatchObject({ status: 400, message: expect.stringContaining(message) });
});

test('refuses a wrong key and an unknown model', async () => {
  const { ask, model } = await scene();
  await expect(ask({ model: 'claude-none' })).rejects.toMatchObject({ status: 404 });
  model.key = 'another';
  await expect(ask()).rejects.toMatchObject({ status: 401 });
});

test('plays turns, and binds thinking to what came before it', async () => {
  const { ask } = await scene({ worker: [[bash('ls')], [giveUp('No')]] });
  const { content } = await ask({ tools });
  const rest = [
    { role: 'assistant', content },
    user([{ type: 'tool_result', tool_use_id: content[1].id, content: 'a' }]),
  ];
  await expect(ask({ tools, messages: [user('Changed'), ...rest] })).rejects.toThrow(
    'bound to a different conversation',
  );
  expect((await ask({ tools, messages: [user([text('Hello', MARK)]), ...rest] })).stop_reason).toBe('end_turn');
  expect((await ask({ tools, messages: [user('HAND-OVER: notes')] })).content[1].text).toMatch('Notes');
  expect((await ask({ tools })).content[1]).toMatchObject({ name: 'give_up', input: { reason: 'No' } });
  expect((await ask({ tools })).stop_reason).toBe('end_turn');
});

test('fits answers to the schema, and cuts them at max_tokens', async () => {
  const { ask } = await scene({ planner: { checks: ['npm test'] } });
  const check = object({ command: { type: 'string' }, static: { type: 'boolean' } });
  const fields = format(object({ checks: { type: 'array', items: check }, question: { type: ['string', 'null'] } }));
  expect(JSON.parse((await ask(fields)).content[1].text)).toEqual({
    checks: [{ command: 'npm test', static: false }],
    question: null,
  });
  expect(await ask({ ...fields, max_tokens: 1 })).toMatchObject({
    stop_reason: 'max_tokens',
    content: [{}, { text: '{"ch' }],
  });
});

test('bills the cache by its markers, minimum, look-back and lifetime', async () => {
  const { ask, model } = await scene();
  // With its JSON, this block has 4,000 characters.
  const long = text('x'.repeat(3975));
  const usage = async (...blocks) => (await ask({ cache_control: MARK, messages: [user(blocks)] })).usage;
  expect(await usage(long)).toMatchObject({ cache_creation_input_tokens: 1000, input_tokens: 0 });
  expect(model.bill().inputUsd).toBeCloseTo(0.005, 9);
  expect((await usage(long, text('more'))).cache_read_input_tokens).toBe(1000);
  expect((await usage(long, ...Array(20).fill(text('far')))).cache_read_input_tokens).toBe(0);
  expect((await usage(text('short'))).cache_creation_input_tokens).toBe(0);
  model.advance(301);
  expect((await usage(long)).cache_read_input_tokens).toBe(0);
});

test('injects errors and broken streams', async () => {
  const { ask } = await scene({ worker: [[overloaded(), broken('cut'), broken('error'), broken('unfinished')]] });
  await expect(ask({ tools })).rejects.toMatchObject({ status: 529 });
  await expect(ask({ tools })).rejects.toBeInstanceOf(Anthropic.APIConnectionError);
  await expect(ask({ tools })).rejects.toMatchObject({ status: undefined, type: 'overloaded_error' });
  await expect(ask({ tools })).rejects.toBeInstanceOf(Anthropic.AnthropicError);
  expect((await ask({ tools })).stop_reason).toBe('end_turn');
});

test('exchanges an identity token only once', async () => {
  const { model } = await scene();
  const baseURL = model.url;
  const identity = { identityTokenProvider: () => 'jwt', federationRuleId: 'rule', organizationId: 'org' };
  const ask = () =>
    new Anthropic({ baseURL, credentials: oidcFederationProvider({ baseURL, fetch, ...identity }) }).messages.create(
      USUAL,
    );
  expect((await ask()).stop_reason).toBe('end_turn');
  await expect(ask()).rejects.toThrow('401');
});
