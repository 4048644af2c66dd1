import { randomBytes } from 'node:crypto';
import { sendJson } from '../loopback.js';
import { tokensOf } from './prompt.js';
import { conform } from './schemas.js';
import { thinkingBlock } from './thinking.js';

const newId = (prefix) => `${prefix}_${randomBytes(12).toString('hex')}`;
const written = (block) => block.text ?? block.thinking ?? JSON.stringify(block.input);

export function sendError(response, { status, type, message, code, headers }) {
  const request_id = newId('req');
  const error = { type, message, details: code && { error_code: code } };
  sendJson(response, status, { type: 'error', error, request_id }, { 'request-id': request_id, ...headers });
}

export function buildMessage(step, { body, row, model, inputUsage }) {
  const schema = body.output_config?.format?.schema;
  const text = step.json ? JSON.stringify(schema ? conform(schema, step.json) : step.json) : step.text;
  const thinks = body.thinking ? body.thinking.type !== 'disabled' : model.thinks;
  const calls = (step.calls ?? []).map((call) => ({
    type: 'tool_use',
    id: newId('toolu'),
    caller: { type: 'direct' },
    ...call,
  }));
  const whole = [
    ...(thinks ? [thinkingBlock(row, step.thinking ?? '')] : []),
    ...(text === undefined ? [] : [{ type: 'text', text, citations: null }]),
    ...calls,
  ];
  const tokens = step.usage?.output_tokens ?? whole.reduce((sum, block) => sum + tokensOf(written(block)), 0);
  const cut = tokens > body.max_tokens;
  const stop = cut ? 'max_tokens' : (step.stop ?? (calls.length > 0 ? 'tool_use' : 'end_turn'));
  return {
    id: newId('msg'),
    type: 'message',
    role: 'assistant',
    model: body.model,
    content: cut ? cutOff(whole, body.max_tokens) : whole,
    stop_reason: stop,
    stop_sequence: null,
    stop_details: stop === 'refusal' ? { type: 'refusal', category: step.category ?? null, explanation: null } : null,
    usage: { ...inputUsage, service_tier: 'standard', ...step.usage, output_tokens: Math.min(tokens, body.max_tokens) },
  };
}

/** A cut-off call still arrives as a well-formed block, with its input missing. */
function cutOff(blocks, tokens) {
  const kept = [];
  let left = tokens;
  for (const block of blocks) {
    if (tokensOf(written(block)) > left) {
      if (block.type === 'text') kept.push({ ...block, text: block.text.slice(0, left * 4).toWellFormed() });
      if (block.type === 'tool_use') kept.push({ ...block, input: {} });
      break;
    }
    left -= tokensOf(written(block));
    kept.push(block);
  }
  return kept;
}

export function sendMessage(response, message, { stream, broken }) {
  if (!stream && !broken) return sendJson(response, 200, message, { 'request-id': newId('req') });
  if (!stream) return response.destroy();
  const all = events(message);
  const sent = broken ? all.slice(0, -3) : all;
  if (broken === 'error') sent.push({ type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } });
  const text = sent.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join('');
  response.writeHead(200, { 'content-type': 'text/event-stream', 'request-id': newId('req') });
  if (broken === 'cut') return response.write(text, () => response.destroy());
  return broken === 'silent' ? response.write(text) : response.end(text);
}

function events({ content, stop_reason, stop_details, usage, ...message }) {
  const start = {
    ...message,
    content: [],
    stop_reason: null,
    stop_details: null,
    usage: { ...usage, output_tokens: 1 },
  };
  return [
    { type: 'message_start', message: start },
    { type: 'ping' },
    ...content.flatMap((block, index) => {
      const [empty, deltas] = split(block);
      return [
        { type: 'content_block_start', index, content_block: { ...block, ...empty } },
        ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
        { type: 'content_block_stop', index },
      ];
    }),
    { type: 'message_delta', delta: { stop_reason, stop_details, stop_sequence: null }, usage },
    { type: 'message_stop' },
  ];
}

function split(block) {
  const pieces = (type, key) => (written(block).match(/.{1,2000}/gsu) ?? []).map((piece) => ({ type, [key]: piece }));
  if (block.type === 'text') return [{ text: '' }, pieces('text_delta', 'text')];
  if (block.type === 'tool_use') return [{ input: {} }, pieces('input_json_delta', 'partial_json')];
  const signature = { type: 'signature_delta', signature: block.signature };
  return [{ thinking: '', signature: '' }, [...pieces('thinking_delta', 'thinking'), signature]];
}
