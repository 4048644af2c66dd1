/** Outside text on its way to a model, which should read no more than the person who approved it could see. */
import type { Nodes } from 'mdast';
import { dropInvisible } from './invisible.ts';
import { nodesOf, parse } from './parse.ts';

/** A stretch of the source, and what takes its place. Code has nothing in its place: it is kept. */
interface Edit {
  start: number;
  end: number;
  text?: string;
}

/** Emphasis hides nothing, and is the parser's slowest part. */
const UNUSED = ['attention', 'strikethrough'];

const COMMENT = /<!--(?:-?>|[\s\S]*?(?:--!?>|$))|<[!?][^>]*>?/g;
const TAG = /<(\/?[a-z][^\s/<>]*)((?:"[^"]*"|'[^']*'|[^"'<>])*)>/gi;
const SUSPECT = /\[[^[\]]*\]:.*(?:\n.+)*|(?<=!\[)[^[\]]+|\]\([^\s[\]]*\s+["'(][^[\]]*|<[a-z][\w-]*\s[^<>]*>/gi;
const ADDRESS = /\s(src|href)\s*=\s*(?:"([^"\s]*)"|'([^'\s]*)'|([^\s"'>]+))/gi;

/** Drops what GitHub does not show: comments, invisible characters, unused definitions, titles and attributes. */
export function clean(markdown: string): string {
  const source = normalised(markdown);
  const nodes = read(source);
  const used = new Set(nodes.flatMap((node) => (/Reference$/.test(node.type) ? [keyOf(node)] : [])));
  const edits = nodes[0]?.type === 'root' ? nodes.flatMap((node) => hiddenIn(node, source, used)) : suspectIn(source);
  return apply(source, [...comments(source, nodes), ...edits], (text) =>
    dropInvisible(text.replace(/&#(x[\da-f]{1,6}|\d{1,7});/gi, (entity, id) => (isInvisible(id) ? '' : entity))),
  ).trimEnd();
}

export function withoutComments(markdown: string): string {
  if (!markdown.includes('<!--')) return markdown;
  const source = normalised(markdown);
  const edits = comments(source, read(source)).filter(({ start }) => source.startsWith('<!--', start));
  return apply(source, edits, (text) => text);
}

/** The addresses of the images that GitHub shows, in order and each once. */
export function imagesIn(markdown: string): string[] {
  const nodes = read(clean(markdown));
  const definitions = nodes.filter((node) => node.type === 'definition').reverse();
  const defined = new Map(definitions.map((node) => [node.identifier, node.url]));
  const urls = nodes.flatMap((node) => {
    if (node.type === 'image') return [node.url];
    if (node.type === 'imageReference') return [defined.get(node.identifier)];
    if (node.type !== 'html') return [];
    return [...node.value.matchAll(TAG)]
      .filter(([, name]) => name?.toLowerCase() === 'img')
      .map(([, , attributes = '']) => addressesIn(attributes).find(({ name }) => name === 'src'))
      .map((address) => address?.url.replaceAll('&amp;', '&'));
  });
  return [...new Set(urls)].filter((url): url is string => Boolean(url));
}

/** An element of a prompt. Only that element's own tags are altered in the text, so code stays as it is. */
export function tagged(
  name: string,
  text: string,
  attributes: Record<string, string | number | boolean | undefined> = {},
): string {
  const quoted = Object.entries(attributes)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => ` ${key}="${String(value).replace(/["<>\r\n]/g, (sign) => `&#${sign.charCodeAt(0)};`)}"`);
  const letters = [...name].map((letter) => letter.replace(/\W/u, '[$&]')).join('\\p{DI}*');
  const closing = new RegExp(`<(?=[\\s\\p{DI}]*/[\\s\\p{DI}]*${letters}(?![\\w-]))`, 'giu');
  return `<${name}${quoted.join('')}>\n${text.replace(closing, '&lt;')}\n</${name}>`.toWellFormed();
}

function normalised(markdown: string): string {
  // The parser counts its offsets from after a byte order mark.
  return markdown
    .toWellFormed()
    .replace(/^\uFEFF+/, '')
    .replace(/\r\n?/g, '\n');
}

/** Text that is too tangled to parse is all taken for HTML, with no code to spare. */
function read(source: string): Nodes[] {
  const tree = parse(source, UNUSED);
  const point = (offset: number) => ({ line: 0, column: 0, offset });
  return nodesOf(tree ?? { type: 'html', value: source, position: { start: point(0), end: point(source.length) } });
}

function extent({ position }: Nodes): Edit {
  return { start: position?.start.offset ?? 0, end: position?.end.offset ?? 0 };
}

function keyOf(node: Nodes): string {
  return 'identifier' in node ? `${node.type.startsWith('footnote')} ${node.identifier}` : '';
}

function isInvisible(id: string): boolean {
  const point = Number(`0${id}`);
  return point <= 0x10ffff && /\p{DI}/u.test(String.fromCodePoint(point));
}

function comments(source: string, nodes: Nodes[]): Edit[] {
  const edits: Edit[] = [];
  const html = nodes.filter((node) => node.type === 'html').map(extent);
  for (const { start, end } of html) {
    if (end <= (edits.at(-1)?.end ?? 0)) continue;
    for (const match of source.slice(start, end).matchAll(COMMENT)) {
      const from = start + match.index;
      const open = match[0].startsWith('<!--') && !/--!?>$/.test(match[0]);
      // An open comment hides the blocks after it too, up to the next end of a comment in raw HTML.
      const closer =
        open && html.find((later) => later.start >= end && source.slice(later.start, later.end).includes('-->'));
      const to = closer ? source.indexOf('-->', closer.start) + 3 : open ? source.length : from + match[0].length;
      edits.push({ start: from, end: to, text: '' });
    }
  }
  return edits;
}

function addressesIn(attributes: string): { name: string; url: string }[] {
  return [...attributes.matchAll(ADDRESS)].map(([, name = '', ...values]) => ({
    name: name.toLowerCase(),
    url: values.join(''),
  }));
}

function hiddenIn(node: Nodes, source: string, used: Set<string>): Edit[] {
  const { start, end } = extent(node);
  const target = (url: string) => (/[\s()]/.test(url) ? `<${url.replace(/[\s<>]/g, encodeURIComponent)}>` : url);
  switch (node.type) {
    case 'inlineCode':
      return [{ start, end }];
    case 'code': {
      if (!node.meta) return [{ start, end }];
      const [opening = '', kept] =
        /^([`~]+[ \t]*[^ \t\n]*).*/s.exec(source.slice(start, end).split('\n', 1)[0] as string) ?? [];
      return [
        { start, end: start + opening.length, text: kept },
        { start: start + opening.length, end },
      ];
    }
    case 'definition':
      // Only the first definition of a label counts.
      if (!used.delete(keyOf(node))) return [{ start, end, text: '' }];
      return node.title ? [{ start, end, text: `[${node.label}]: ${target(node.url)}` }] : [];
    case 'footnoteDefinition':
      return used.delete(keyOf(node)) ? [] : [{ start, end, text: '' }];
    case 'image':
      return [{ start, end, text: `![](${target(node.url)})` }];
    case 'imageReference':
      return [{ start, end, text: `![][${node.label}]` }];
    case 'link': {
      const last = node.children.at(-1);
      if (!last) return [{ start, end, text: '' }];
      return node.title ? [{ start: extent(last).end, end, text: `](${target(node.url)})` }] : [];
    }
    case 'table':
      // Cells past the header's last are not drawn.
      return node.children
        .flatMap((row) => row.children.slice(node.align?.length))
        .map((cell) => ({ ...extent(cell), text: '' }));
    case 'html':
      return [...source.slice(start, end).matchAll(TAG)].flatMap(({ 0: tag, 1: name, 2: attributes = '', index }) => {
        if (/^[\s/]*$/.test(attributes)) return [];
        const kept = addressesIn(attributes).map(({ name, url }) => ` ${name}="${url}"`);
        return [{ start: start + index, end: start + index + tag.length, text: `<${name}${kept.join('')}>` }];
      });
    default:
      return [];
  }
}

/** With no tree to go by, whatever looks like a definition, a description, a title or a tag with words is dropped. */
function suspectIn(source: string): Edit[] {
  return [...source.matchAll(SUSPECT)].map(({ 0: text, index }) => ({
    start: index,
    end: index + text.length,
    text: '',
  }));
}

function apply(source: string, edits: Edit[], outsideCode: (text: string) => string): string {
  let result = '';
  let at = 0;
  for (const { start, end, text } of edits.sort((a, b) => a.start - b.start)) {
    if (start >= at) {
      result += outsideCode(source.slice(at, start) + (text ?? ''));
      if (text === undefined) result += withoutSmuggling(source.slice(start, end));
    }
    at = Math.max(at, end);
  }
  return result + outsideCode(source.slice(at));
}

/** Code may be about an invisible character, but tag characters and runs of selectors spell whole hidden messages. */
function withoutSmuggling(code: string): string {
  return code.replace(/\u{1F3F4}?[\u{E0000}-\u{E007F}]+|\p{Variation_Selector}{2,}/gu, dropInvisible);
}
