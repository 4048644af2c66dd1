import { clip } from '../text/clip.ts';
import { fence, inline, prose } from '../text/markdown.ts';

/** Under GitHub's 65,536 characters, with room for a marker. */
export const MAX_BODY = 64_000;
const MAX_ROWS = 40;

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

export function line(text: string, max = 400): string {
  return inline(clip(text, max));
}

export function paragraphs(text: string, max = 4000): string {
  return prose(clip(text, max));
}

export function output(text: string, max = 6000): string {
  return fence(clip(text, max) || '(no output)', 'text');
}

export function quote(markdown: string): string {
  return markdown.replace(/^/gm, '> ');
}

/** `title` is Goalpost's own text: Markdown is not read inside the tag. */
export function folded(title: string, blocks: Block[], limit = 20_000): Block {
  return blocks.some(Boolean) && `<details><summary>${title}</summary>\n\n${body(blocks, limit)}\n\n</details>`;
}

function capped(items: string[], max: number, more: (count: number) => string): string[] {
  return items.length > max ? [...items.slice(0, max), more(items.length - max)] : items;
}

export function bullets(items: string[]): Block {
  return (
    items.length > 0 &&
    capped(items, MAX_ROWS, (count) => `and ${count} more`)
      .map((item) => `- ${item}`)
      .join('\n')
  );
}

export function table(head: string[], rows: string[][], max: number = MAX_ROWS): Block {
  const row = (cells: string[]): string => `| ${cells.join(' | ')} |`;
  const lines = capped(rows.map(row), max, (count) => row([`and ${count} more`]));
  return rows.length > 0 && [row(head), row(head.map(() => '---')), ...lines].join('\n');
}
