/**
 * Untrusted text on its way to GitHub. The results belong where Markdown is read: not on a line of raw HTML.
 * Code is defused too, because a squash merge turns a pull request's body into a commit message.
 */
import type { Definition, Link, Nodes, Root, RootContent } from 'mdast';
import { gfmToMarkdown } from 'mdast-util-gfm';
import { type Options, toMarkdown } from 'mdast-util-to-markdown';
import { withoutComments } from './clean.ts';
import { oneLine } from './clip.ts';
import {
  keepIssuesOpen,
  withoutClosing,
  withoutCommitDirectives,
  withoutDirectives,
  withoutMentions,
} from './defuse.ts';
import { block, destination, span, words } from './escape.ts';
import { visible } from './invisible.ts';
import { nodesOf, parse } from './parse.ts';

const NOT_IN_PROSE = ['htmlFlow', 'htmlText', 'gfmFootnoteDefinition', 'gfmFootnoteCall', 'emailAutolink'];
const NOT_IN_A_LINE = [
  ...NOT_IN_PROSE,
  ...['attention', 'autolink', 'blockQuote', 'characterEscape', 'characterReference', 'codeFenced', 'definition'],
  ...['headingAtx', 'labelEnd', 'labelStartImage', 'labelStartLink', 'list', 'thematicBreak', 'strikethrough'],
  ...['protocolAutolink', 'wwwAutolink', 'gfmPotentialFootnoteCall'],
];

const SPELLING: Options = {
  extensions: [gfmToMarkdown({ tablePipeAlign: false })],
  bullet: '-',
  handlers: {
    text: (node, _, state, { before }) =>
      words(node.value, { startsLine: before.endsWith('\n'), linked: state.stack.includes('label') }),
    inlineCode: (node, _, __, { before }) => span(node.value, { afterBacktick: before.endsWith('`') }),
    code: (node) => block(node.value, node.lang ?? ''),
    link: (node: Link, _, state, info) => {
      const [first, ...others] = node.children;
      if (others.length === 0 && first?.type === 'text' && first.value === node.url) return `<${node.url}>`;
      const exit = state.enter('label');
      const label = state.containerPhrasing(node, { ...info, before: '[', after: ']' });
      exit();
      return `[${label}](${node.url})`;
    },
  },
};

/** One line for a heading, a list item or a table cell. Code spans stay; all else reads as it was typed. */
export function inline(text: string): string {
  const line = oneLine(visible(text));
  return write(parse(line, NOT_IN_A_LINE) ?? paragraph({ type: 'text', value: line }));
}

/** Markdown of any length. HTML is shown as text, an image becomes a link, and every block is closed. */
export function prose(text: string): string {
  const source = withoutComments(visible(text));
  const tree = parse(source, NOT_IN_PROSE);
  return tree ? write(tree) : fence(source);
}

export function code(text: string): string {
  return withoutDirectives(span(withoutClosing(visible(text).trim().replaceAll('\n', ' '))));
}

/** With the language `diff` or `patch` the text stays exact, so that it applies: post that in comments only. */
export function fence(text: string, language?: string): string {
  const exact = language === 'diff' || language === 'patch';
  if (exact) return block(text, language);
  // A space is enough here, and a command that is copied from the block still works.
  const body = visible(text).replace(/^(?=\/goal)/gim, ' ');
  return block(withoutCommitDirectives(withoutClosing(body)), language);
}

/** For commit messages and titles, which are not Markdown. */
export function plain(text: string): string {
  return withoutDirectives(withoutMentions(withoutClosing(visible(text)))).trim();
}

/** Only the text, if the address is not a web or mail address. */
export function link(text: string, url: string): string {
  const value = oneLine(visible(text)) || url;
  const label = parse(value, NOT_IN_A_LINE)?.children[0];
  const children = label?.type === 'paragraph' ? label.children : [{ type: 'text' as const, value }];
  return write(paragraph({ type: 'link', url: url.trim(), children }));
}

function paragraph(child: Link | { type: 'text'; value: string }): Root {
  return { type: 'root', children: [{ type: 'paragraph', children: [child] }] };
}

function write(tree: Root): string {
  const definitions = nodesOf(tree).filter((node) => node.type === 'definition');
  tame(tree, { definitions: new Map(definitions.reverse().map((node) => [node.identifier, node])), linked: false });
  // A link can close an issue by its text or by its address.
  keepIssuesOpen(piecesOf(tree, { addresses: false }));
  keepIssuesOpen(piecesOf(tree, { addresses: true }));
  return withoutDirectives(toMarkdown(tree, SPELLING)).trimEnd();
}

interface Scope {
  definitions: Map<string, Definition>;
  linked: boolean;
}

/** What stands in the node's place once images and references are plain links, and only good links are left. */
function tame(node: Nodes, scope: Scope): Nodes[] {
  if (node.type === 'definition') return [];
  // A character reference can spell an invisible character or a line break.
  if (node.type === 'text') node.value = visible(node.value);
  if (node.type === 'inlineCode') node.value = node.value.replaceAll('\n', ' ');
  if (node.type === 'heading' || node.type === 'tableCell') flatten(node);
  if ('url' in node || 'referenceType' in node) {
    const url = destination(addressOf(node, scope));
    const label = 'children' in node ? node.children : [{ type: 'text' as const, value: node.alt || 'image' }];
    const children = label.flatMap((child) => tame(child, { ...scope, linked: scope.linked || url !== undefined }));
    return url && !scope.linked ? [{ type: 'link', url, children } as Link] : children;
  }
  if ('children' in node) node.children = joined(node.children.flatMap((child) => tame(child, scope))) as RootContent[];
  return [node];
}

/** A definition serves its first reference only: written out at every one, it could multiply the text's size. */
function addressOf(node: { url: string } | { identifier: string }, { definitions }: Scope): string {
  if ('url' in node) return node.url;
  const url = definitions.get(node.identifier)?.url ?? '';
  definitions.delete(node.identifier);
  return url;
}

function flatten(line: Nodes): void {
  for (const node of nodesOf(line)) {
    if (node.type === 'break') Object.assign(node, { type: 'text', value: ' ' });
    if (node.type === 'text') node.value = visible(node.value).replaceAll('\n', ' ');
    if ('alt' in node) node.alt = oneLine(visible(node.alt ?? ''));
  }
}

/** Neighbouring texts become one, so that no markup is made of two halves that were escaped apart. */
function joined(nodes: Nodes[]): Nodes[] {
  const result: Nodes[] = [];
  for (const node of nodes) {
    const last = result.at(-1);
    if (node.type === 'text' && last?.type === 'text') last.value += node.value;
    else if (node.type !== 'text' || node.value !== '') result.push(node);
  }
  return result;
}

function piecesOf(tree: Root, { addresses }: { addresses: boolean }): { value: string }[] {
  return nodesOf(tree).flatMap((node) => {
    if (node.type === 'code') return [{ value: '\n' }, node];
    if ('value' in node) return [node];
    if (node.type === 'link') return addresses ? [{ value: ` ${node.url} ` }] : [];
    return ['emphasis', 'strong', 'delete'].includes(node.type) ? [] : [{ value: '\n' }];
  });
}
