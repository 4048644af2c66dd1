import { expect, test } from 'vitest';
import { Conversation } from '../../src/agents/conversation.ts';
import { priceOf } from '../../src/agents/prices.ts';

const text = (value) => ({ type: 'text', text: value });

function talk(name = 'claude-opus-5-6') {
  const model = { options: { name }, rate: (part, tokens) => priceOf(name, tokens)[part] / 1e6 };
  const conversation = new Conversation(model, [text('brief')]);
  /** One exchange for each size of prompt. */
  const grow = (...sizes) => {
    for (const size of sizes) {
      conversation.accept({ content: [text('reply')], usage: { input_tokens: size, output_tokens: 10 } });
      conversation.add({ type: 'tool_result', tool_use_id: 'id', content: `result at ${size}` });
    }
  };
  return { conversation, grow };
}

test('never restarts below 40,000 tokens, however long the history has been carried', () => {
  const { conversation, grow } = talk();
  grow(2000, ...Array(200).fill(39_999));
  expect(conversation.shouldRestart(true)).toBe(false);
});

test('restarts between turns once carrying has cost as much as a restart', () => {
  const { conversation, grow } = talk();
  grow(2000, 42_000);
  expect(conversation.shouldRestart(true)).toBe(false);
  grow(...Array(6).fill(42_000));
  expect(conversation.shouldRestart(true)).toBe(true);
  expect(conversation.shouldRestart(false)).toBe(false);
  grow(120_000);
  expect(conversation.shouldRestart(false)).toBe(true);
});

test('does not restart for a large brief, which a restart would bring back', () => {
  const { conversation, grow } = talk();
  grow(60_000, ...Array(20).fill(61_000));
  expect(conversation.shouldRestart(true)).toBe(false);
});

test('restarts within a turn before the context is full', () => {
  const { conversation, grow } = talk('claude-haiku-4-5');
  grow(150_000);
  expect(conversation.shouldRestart(false)).toBe(true);
});

test('marks the brief and the end for the cache, and leaves no marker behind', () => {
  const { conversation, grow } = talk();
  const markers = (ttl) => conversation.prompt(ttl).messages.map(({ content }) => content.at(-1).cache_control);
  grow(1000);
  expect(markers('5m')).toEqual([{ type: 'ephemeral' }, undefined, { type: 'ephemeral' }]);
  grow(2000);
  const hour = { type: 'ephemeral', ttl: '1h' };
  expect(markers('1h')).toEqual([hour, undefined, undefined, undefined, hour]);
});

test('offers only the last two messages to refer back to, and none that was taken back', () => {
  const { conversation, grow } = talk();
  grow(1000, 2000, 3000);
  expect(conversation.latest).toEqual(['result at 2000', 'result at 3000']);
  conversation.rewind();
  expect(conversation.latest).toEqual(['result at 1000', 'result at 2000']);
});
