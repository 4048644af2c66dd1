import type { Nodes, Root } from 'mdast';
import { fromMarkdown } from 'mdast-util-from-markdown';
import { gfmFromMarkdown } from 'mdast-util-gfm';
import { gfm } from 'micromark-extension-gfm';

/** A GitHub-flavoured tree, read without the named micromark constructs. Undefined if the text is too tangled. */
export function parse(markdown: string, without: string[] = []): Root | undefined {
  return fromMarkdown(markdown, {
    extensions: [gfm(), { disable: { null: without } }],
    mdastExtensions: gfmFromMarkdown().map((extension) => ({ ...extension, transforms: [] })),
  });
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
