import { blocksOf, countTokens, isThinking, withInner } from './prompt.js';
import { schemaProblems } from './schemas.js';
import { thinkingProblem } from './thinking.js';

const BUILT_IN = { bash_20250124: 'bash', text_editor_20250728: 'str_replace_based_edit_tool' };
const MAGIC = {
  'image/png': /^\x89PNG/,
  'image/jpeg': /^\xff\xd8\xff/,
  'image/gif': /^GIF8/,
  'image/webp': /^RIFF.{4}WEBP/s,
};

/** The message of the 400 that the real API gives for this request, if it gives one. */
export function requestProblem(request) {
  for (const check of [parameters, tools, messages, blocks, markers, whole]) {
    for (const problem of check(request)) if (problem) return problem;
  }
  return undefined;
}

function* parameters({ body, model, headers }) {
  if (!headers['anthropic-version']) yield 'anthropic-version: header is required';
  const gone = headers['anthropic-version'] >= '2026-10-21' ? ['temperature', 'top_p', 'top_k', 'output_format'] : [];
  for (const name of gone) if (name in body) yield `${name}: Extra inputs are not permitted`;
  if (!Number.isInteger(body.max_tokens) || body.max_tokens < 1) yield 'max_tokens: Input should be a positive integer';
  if (body.max_tokens > model.output)
    yield `max_tokens: ${body.max_tokens} > ${model.output}, which is the maximum allowed`;
  const mode = body.thinking?.type;
  const effort = body.output_config?.effort;
  if (mode && !model.thinking.includes(mode)) yield `"thinking.type.${mode}" is not supported for this model.`;
  if (mode === 'disabled' && /^(xhigh|max)$/.test(effort)) yield `Thinking cannot be disabled at effort ${effort}.`;
  if (effort && (model.noEffort || !/^(low|medium|high|xhigh|max)$/.test(effort)))
    yield `Effort ${effort} is not supported for this model.`;
  if (/^(any|tool)$/.test(body.tool_choice?.type) && !model.forcedTools)
    yield 'tool_choice: type "tool" and "any" are not supported for this model.';
  for (const name of ['context_management', 'compaction']) {
    if (body[name] && !headers['anthropic-beta']) yield `${name}: Extra inputs are not permitted`;
  }
}

function* tools({ body }) {
  const all = body.tools ?? [];
  for (const [index, { type = 'custom', name, input_schema }] of all.entries()) {
    if (!/^[a-zA-Z0-9_-]{1,64}$/.test(name ?? '')) yield `tools.${index}.name: String should match pattern`;
    if (type === 'custom' && input_schema?.type !== 'object') yield `tools.${index}.input_schema: Field required`;
    if (type !== 'custom' && (BUILT_IN[type] !== name || input_schema))
      yield `tools.${index}: Invalid definition of '${type}'`;
  }
  if (new Set(all.map((tool) => tool.name)).size < all.length) yield 'tools: Tool names must be unique.';
  const strict = all.filter((tool) => tool.strict).map((tool) => tool.input_schema);
  if (strict.length > 20) yield 'Too many strict tools; the limit is 20.';
  yield* schemaProblems([...strict, body.output_config?.format?.schema].filter(Boolean));
}

function* messages({ body: { messages: all }, model }) {
  if (all.length === 0 || all.length > 100_000) yield 'messages: between 1 and 100000 messages are required';
  const ids = (message, type, key) =>
    blocksOf(message?.content).flatMap((block) => (block.type === type ? block[key] : []));
  for (const [index, message] of all.entries()) {
    const at = `messages.${index}`;
    if (!/^(user|assistant|system)$/.test(message.role)) yield `${at}.role: Unexpected role`;
    if (message.content.length === 0) yield `${at}: all messages must have non-empty content`;
    if (message.role === 'system' && all[index - 1]?.role !== 'user')
      yield `${at}: a system message must follow a user message`;
    const answers = ids(all[index + 1], 'tool_result', 'tool_use_id');
    const unanswered = ids(message, 'tool_use', 'id').filter((id) => !answers.includes(id));
    if (unanswered.length > 0)
      yield `${at}: \`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${unanswered}`;
    const results = ids(message, 'tool_result', 'tool_use_id');
    const stray = results.find((id) => !ids(all[index - 1], 'tool_use', 'id').includes(id));
    if (stray) yield `${at}: unexpected \`tool_use_id\` found in \`tool_result\` blocks: ${stray}`;
    if (new Set(results).size < results.length) yield `${at}: each tool_use must have a single result`;
    if (
      blocksOf(message.content)
        .slice(0, results.length)
        .some((block) => block.type !== 'tool_result')
    ) {
      yield `${at}: \`tool_result\` blocks must come before any other content`;
    }
  }
  if (all.at(-1)?.role === 'assistant' && !model.prefill)
    yield 'This model does not support assistant message prefill.';
}

function* blocks({ row, model }) {
  const all = row
    .filter(({ place }) => place !== 'tools')
    .flatMap((item) => withInner(item.block).map((block) => ({ ...item, block })));
  const images = all.filter(({ block }) => block.type === 'image').length;
  if (images > (model.context > 200_000 ? 600 : 100)) yield 'Too many images in this request.';
  for (const { block, place, path = 'system' } of all) {
    if (block.type === 'text' && !block.text?.trim())
      yield `${path}: text content blocks must contain non-whitespace text`;
    if (block.type === 'text' && place === 'user' && block.citations)
      yield `${path}: citations are not allowed on user text`;
    if (block.type === 'document' && place === 'assistant')
      yield `${path}: document blocks are not allowed in assistant messages`;
    if (block.is_error && !block.content?.length) yield `${path}: content cannot be empty if \`is_error\` is true`;
    if (block.status && 'is_error' in block) yield `${path}: \`status\` and \`is_error\` exclude one another`;
    if (isThinking(block) && block.cache_control) yield `${path}.cache_control: Extra inputs are not permitted`;
    if (block.type === 'image' && block.source.type === 'base64')
      yield imageProblem(block.source, images > 20 ? 2000 : 8000);
  }
}

function imageProblem({ media_type, data }, side) {
  if (!MAGIC[media_type]) return `image.source.media_type: ${media_type} is not supported`;
  if (data.length > 10 * 2 ** 20) return 'image exceeds 10 MB maximum';
  const bytes = Buffer.from(data, 'base64');
  if (bytes.length < 24 || !MAGIC[media_type].test(bytes.toString('latin1', 0, 12))) return 'Could not process image';
  if (media_type !== 'image/png') return undefined;
  if (!bytes.includes('IEND')) return 'Could not process image';
  return (
    Math.max(bytes.readUInt32BE(16), bytes.readUInt32BE(20)) > side &&
    `image dimensions exceed max allowed size: ${side} pixels`
  );
}

function* markers({ body, row }) {
  const all = [...row.flatMap(({ block }) => withInner(block)), body].flatMap((block) => block.cache_control ?? []);
  if (all.length > 4) yield `A maximum of 4 blocks with cache_control may be provided. Found ${all.length}.`;
  if (all.some(({ type, ttl = '5m' }) => type !== 'ephemeral' || !/^(5m|1h)$/.test(ttl)))
    yield 'cache_control: Invalid value';
  if (all.some(({ ttl }, index) => ttl === '1h' && index > 0 && all[index - 1].ttl !== '1h')) {
    yield "A ttl='1h' cache_control block must not come after a ttl='5m' cache_control block.";
  }
}

function* whole({ body, row, model, headers }) {
  if (!wellFormed(body)) yield 'The request body is not valid JSON: no low surrogate in string';
  const tokens = countTokens(body, row);
  if (tokens > model.context) yield `prompt is too long: ${tokens} tokens > ${model.context} maximum`;
  const drops = body.thinking?.block_binding?.prefix_mismatch_behavior === 'drop_block';
  yield thinkingProblem(row, {
    binds: model.binds && !(drops && headers['anthropic-beta']?.includes('thinking-binding')),
  });
}

function wellFormed(value) {
  if (typeof value === 'string') return value.isWellFormed();
  return Object.values(value ?? {}).every(wellFormed);
}
