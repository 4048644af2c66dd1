import type { Nodes, Root } from 'mdast';
import { fromMarkdown } from 'mdast-util-from-markdown';
import { gfmFromMarkdown } from 'mdast-util-gfm';
import { gfm } from 'micromark-extension-gfm';
import type { Construct, Extension, TokenizeContext } from 'micromark-util-types';

/**
 * The parser searches back at each bracket, emphasis mark and list item, so crafted text takes it minutes.
 * Its steps are counted as it goes, and it is stopped at limits that lie far beyond what people write.
 */
const MAX_STEPS = 4_000_000;
const MAX_EMPHASIS_IN_PARAGRAPH = 500;
const MAX_NESTING_COLUMN = 80;

class Tangled extends Error {}

/** A GitHub-flavoured tree, read without the named micromark constructs. Undefined if the text is too tangled. */
export function parse(markdown: string, without: string[] = []): Root | undefined {
  try {
    return fromMarkdown(markdown, {
      extensions: [gfm(), meter(markdown), { disable: { null: without } }],
      // The transform would look for addresses a second time, with a pattern that is not linear.
      mdastExtensions: gfmFromMarkdown().map((extension) => ({ ...extension, transforms: [] })),
    });
  } catch (error) {
    if (error instanceof Tangled) return undefined;
    throw error;
  }
}

/** Constructs that match nothing and only count. One that has a real construct's name is switched off with it. */
function meter(markdown: string): Extension {
  let steps = 0;
  const charge = (cost: number) => {
    steps += cost;
    if (steps > MAX_STEPS) throw new Tangled();
  };
  const toll = (name: string, cost: (context: TokenizeContext) => number): Construct => ({
    name,
    tokenize(_effects, _ok, nok) {
      charge(cost(this));
      return nok;
    },
  });
  const at = (signs: string, construct: Construct) =>
    Object.fromEntries([...signs].map((sign) => [sign.charCodeAt(0), construct]));

  // At each mark in an address, the parser looks ahead to learn whether the address ends there.
  for (const [address] of markdown.matchAll(/(?:https?:\/\/|www\.)\S+/gi)) {
    charge(address.replace(/[^!"&')*,.:;?\]_~]+/g, '').length ** 2);
  }

  const marks = new Map<TokenizeContext, number>();
  const emphasis = toll('attention', (context) => {
    const { offset } = context.now();
    const inWord = /^[a-z\d]_/i.test(markdown.slice(offset - 1, offset + 1));
    const run = markdown.slice(offset, offset + MAX_EMPHASIS_IN_PARAGRAPH + 1).search(/[^*_~]|$/);
    const count = (marks.get(context) ?? 0) + (inWord ? run - 1 : Math.max(run, 1));
    marks.set(context, count);
    return count > MAX_EMPHASIS_IN_PARAGRAPH ? Infinity : context.events.length * (1 + count / 20);
  });
  const container = toll('container', (context) => (context.now().column > MAX_NESTING_COLUMN ? Infinity : 0));
  const html = toll('htmlText', (context) => {
    const { offset } = context.now();
    return /[!?]/.test(markdown.charAt(offset + 1)) ? markdown.length - offset : 0;
  });
  return {
    document: at('>-+*0123456789', container),
    flow: { null: [toll('line', (context) => context.now().line / 2)] },
    text: {
      ...at('*_~', emphasis),
      ...at(
        ']',
        toll('labelEnd', (context) => 2 * context.events.length),
      ),
      ...at('<', html),
    },
  };
}

/** Every node, in reading order. */
export function nodesOf(root: Nodes): Nodes[] {
  const nodes: Nodes[] = [];
  const stack = [root];
  for (let node = stack.pop(); node; node = stack.pop()) {
    nodes.push(node);
    if ('children' in node) for (const child of node.children.toReversed()) stack.push(child);
  }
  return nodes;
}
