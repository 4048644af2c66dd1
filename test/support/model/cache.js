import { countTokens, digest, isThinking } from './prompt.js';

const LOOK_BACK = 20;
const lifetime = (marker) => (marker.ttl === '1h' ? 3600_000 : 300_000);

/** The input side of `usage`. `entries` maps each cached prefix to `{ expires, ttl }`, and is updated. */
export function useCache(entries, { body, row, model, now }) {
  const points = prefixes(body, row);
  const marked = points.filter((point) => point.marker && point.tokens >= model.minimumPrefix);
  const reachable = (point) =>
    marked.some((mark) => point.tokens <= mark.tokens && mark.position - point.position < LOOK_BACK);
  const hit = points.findLast((point) => entries.get(point.key)?.expires > now && reachable(point));
  if (hit) entries.get(hit.key).expires = now + entries.get(hit.key).ttl;
  const read = hit?.tokens ?? 0;
  const written = { ephemeral_5m_input_tokens: 0, ephemeral_1h_input_tokens: 0 };
  let covered = read;
  for (const { key, marker, tokens } of marked) {
    if (key !== hit?.key) entries.set(key, { expires: now + lifetime(marker), ttl: lifetime(marker) });
    written[`ephemeral_${marker.ttl ?? '5m'}_input_tokens`] += Math.max(0, tokens - covered);
    covered = Math.max(covered, tokens);
  }
  return {
    input_tokens: countTokens(body, row) - covered,
    cache_read_input_tokens: read,
    cache_creation_input_tokens: covered - read,
    cache_creation: written,
  };
}

function prefixes(body, row) {
  const settings = JSON.stringify([body.tool_choice, body.thinking, body.output_config]);
  const automatic = row.findLast((item) => !isThinking(item.block));
  let [key, tokens, position] = [body.model, 0, 0];
  return row.map((item, index) => {
    const { type } = item.block;
    key = digest(key, item.hash, item.path ? settings : '');
    tokens += item.tokens;
    // A run of tool calls, or of their results, is one position.
    if (!(/^tool_(use|result)$/.test(type) && row[index - 1]?.block.type === type)) position++;
    return { key, tokens, position, marker: item.marker ?? (item === automatic ? body.cache_control : undefined) };
  });
}
