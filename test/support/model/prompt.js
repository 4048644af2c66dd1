import { createHash } from 'node:crypto';

const IMAGE_TOKENS = 1600;

export const isThinking = (block) => block.type === 'thinking' || block.type === 'redacted_thinking';
export const tokensOf = (text) => Math.ceil(text.length / 4);
export const digest = (...parts) => createHash('sha256').update(parts.join('\0')).digest('base64url').slice(0, 22);

export function blocksOf(content) {
  return typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? []);
}

/** The block and those inside it, as a tool result has. */
export function withInner(block) {
  return block.type === 'tool_result' && Array.isArray(block.content) ? [block, ...block.content] : [block];
}

/** JSON in which neither key order nor cache markers show. */
function canonical(block) {
  return JSON.stringify(block, (key, value) => {
    if (key === 'cache_control') return undefined;
    if (!value || typeof value !== 'object' || Array.isArray(value)) return value;
    return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
  });
}

/** The request as one row of blocks, in the order that the model reads them: tools, system, messages. */
export function flatten(body) {
  const blocks = [
    ...(body.tools ?? []).map((block) => ({ block, place: 'tools' })),
    ...blocksOf(body.system).map((block) => ({ block, place: 'system' })),
    ...body.messages.flatMap(({ role, content }, message) =>
      blocksOf(content).map((block, index) => ({
        block,
        place: role,
        message,
        path: `messages.${message}.content.${index}`,
      })),
    ),
  ];
  return blocks.map((item) => {
    const text = canonical(item.block);
    const images = withInner(item.block).filter((inner) => inner.type === 'image');
    const unread = images.reduce(
      (sum, image) => sum + (image.source?.data?.length ?? 0),
      item.block.signature?.length ?? 0,
    );
    const tokens = Math.ceil((text.length - unread) / 4) + images.length * IMAGE_TOKENS;
    const marker = withInner(item.block).find((inner) => inner.cache_control)?.cache_control;
    return { ...item, tokens, marker, hash: digest(item.place, text) };
  });
}

export function countTokens(body, row) {
  const format = body.output_config?.format;
  return row.reduce((sum, item) => sum + item.tokens, format ? tokensOf(JSON.stringify(format)) : 0);
}

/** Everything that a model would read in these blocks, as plain text. */
export function plainText(content) {
  const text = (block) =>
    block.type === 'tool_result' ? plainText(block.content) : (block.text ?? JSON.stringify(block.input));
  return blocksOf(content).map(text).filter(Boolean).join('\n');
}
