import { clip } from '../text/clip.ts';
import { excerpt } from '../text/excerpt.ts';
import { fence, inline, prose } from '../text/markdown.ts';

/** Under GitHub's 65,536 characters, with room for a marker. */
export const MAX_BODY = 64_000;
const MAX_ROWS = 40;
/** Small enough that all the lists and tables of one body fit beside its text, or beside a patch. */
const MAX_LIST = 7000;

export type Block = string | false | undefined;

/** Joins whole blocks, and leaves out any that does not fit, so that a cut never lands inside one. */
export function body(blocks: Block[], limit: number = MAX_BODY): string {
  const cut = '*Some details are left out, to fit. The job log has them.*';
  const kept: string[] = [];
  let room = limit - cut.length - 2;
  const given = blocks.filter((block): block is string => Boolean(block));
  for (const block of given) {
    if (block.length + 2 > room) continue;
    kept.push(block);
    room -= block.length + 2;
  }
  return [...kept, ...(kept.length < given.length ? [cut] : [])].join('\n\n');
}

/** Escaping can make a text several times as long, so it is cut further until it takes at most about twice `max`. */
function fitted(render: (text: string) => string, text: string, max: number): string {
  for (let size = max; ; size >>= 1) {
    const rendered = render(clip(text, size));
    if (rendered.length <= 2 * max + 50) return rendered;
  }
}

export function line(text: string, max = 400): string {
  return fitted(inline, text, max);
}

export function paragraphs(text: string, max = 4000): string {
  return fitted(prose, text, max);
}

/** The file that an excerpt names as its source is gone with the sandbox, so readers are not sent there. */
export function output(text: string, max = 6000): string {
  const own = text.replace(/^(\[(?:Lines left out|Long lines)[^\n]*?) Whole output: [^\n]*\]$/gm, '$1]');
  return fence((own.length > max ? excerpt(own, max) : own) || '(no output)', 'text');
}

export function smallPrint(...parts: Block[]): string {
  return `<sub>${parts.filter(Boolean).join(' · ')}</sub>`;
}

export function quote(markdown: string): string {
  return markdown.replace(/^/gm, '> ');
}

/** `title` is Goalpost's own text: Markdown is not read inside the tag. */
export function folded(title: string, blocks: Block[], limit = 20_000): Block {
  return blocks.some(Boolean) && `<details><summary>${title}</summary>\n\n${body(blocks, limit)}\n\n</details>`;
}

/** The rows that fit, and one that counts the rest. */
function capped(rows: string[], more: (count: number) => string, { most = MAX_ROWS, room = MAX_LIST } = {}): string[] {
  let used = 0;
  const end = rows.findIndex((row, index) => {
    used += row.length + 1;
    return index >= most || (index > 0 && used > room);
  });
  return end < 0 ? rows : [...rows.slice(0, end), more(rows.length - end)];
}

export function bullets(items: string[]): Block {
  const rows = items.map((item) => `- ${item}`);
  return items.length > 0 && capped(rows, (count) => `- and ${count} more`).join('\n');
}

/** A table that is given a number of rows of its own is its body's main part, and may fill most of it. */
export function table(head: string[], rows: string[][], most?: number): Block {
  const row = (cells: string[]): string => `| ${cells.join(' | ')} |`;
  const size = most === undefined ? {} : { most, room: MAX_BODY - 2 * MAX_LIST };
  const lines = capped(rows.map(row), (count) => row([`and ${count} more`]), size);
  return rows.length > 0 && [row(head), row(head.map(() => '---')), ...lines].join('\n');
}
