import { digest, isThinking } from './prompt.js';

// A signature names what came before its block: the prefix, thinking aside, and the thinking block before it.
const sign = (prefix, previous, text) => [prefix, previous, digest(prefix, previous, text)].join('.');

function walk(row, visit) {
  let [prefix, previous] = ['', ''];
  for (const item of row) {
    if (isThinking(item.block)) {
      visit?.(item, prefix, previous);
      previous = digest(item.block.signature);
    } else prefix = digest(prefix, item.hash);
  }
  return { prefix, previous };
}

export function thinkingBlock(row, thinking) {
  const { prefix, previous } = walk(row);
  return { type: 'thinking', thinking, signature: sign(prefix, previous, thinking) };
}

export function thinkingProblem(row, { binds }) {
  let problem;
  walk(row, ({ block, path }, prefix, previous) => {
    const [signedPrefix, signedPrevious] = (block.signature ?? '').split('.');
    const invalid = `${path}: Invalid \`signature\` in \`thinking\` block.`;
    if (block.signature !== sign(signedPrefix, signedPrevious, block.thinking)) problem ??= invalid;
    else if (binds && (signedPrefix !== prefix || (previous && signedPrevious !== previous))) {
      problem ??= `${invalid} The block is bound to a different conversation.`;
    }
  });
  return problem;
}
