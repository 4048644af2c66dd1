import { isUtf8 } from 'node:buffer';
import * as z from 'zod';
import type { View } from '../workspace/view.ts';

/** A file up to this size arrives whole. */
export const WHOLE_CHARS = 30_000;
const BOM = '\xef\xbb\xbf';
const MAX_FILE_BYTES = 16 * 1024 * 1024;

const path = z.string().min(1);
export const EditorInput = z.discriminatedUnion('command', [
  z.object({ command: z.literal('view'), path, view_range: z.tuple([z.int(), z.int()]).nullish() }),
  z.object({ command: z.literal('create'), path, file_text: z.string() }),
  z.object({ command: z.literal('str_replace'), path, old_str: z.string().min(1), new_str: z.string().nullish() }),
  z.object({ command: z.literal('insert'), path, insert_line: z.int(), insert_text: z.string() }),
]);

export async function edit(view: View, input: z.infer<typeof EditorInput>): Promise<string> {
  if (input.command === 'create') {
    // A view hides line ends, so a rewrite would change every line unawares.
    const old = await view.read(input.path, MAX_FILE_BYTES).catch(() => undefined);
    const crlf = old?.kind === 'file' && endsInCrlf(old.bytes.toString('latin1'), 0);
    await view.write(input.path, Buffer.from(crlf ? withCrlf(input.file_text) : input.file_text));
    return `Wrote ${input.path}${crlf ? ', keeping its CRLF line ends' : ''}.`;
  }
  const found = await view.read(input.path, MAX_FILE_BYTES);
  if (found.kind === 'folder') {
    if (input.command === 'view') return found.listing || '(empty folder)';
    throw new Error(`${input.path} is a folder.`);
  }
  if (input.command === 'view') return show(found.bytes, input.view_range ?? [1, -1]);

  const typed = input.command === 'insert' ? input.insert_text : input.old_str + (input.new_str ?? '');
  if (bytewise(typed) !== typed && !isUtf8(found.bytes)) {
    throw new Error(
      `${input.path} is not UTF-8, so only ASCII can be edited here. For other text use the shell and iconv.`,
    );
  }
  // One character a byte, so that whatever is not edited keeps its bytes, in any encoding.
  const before = found.bytes.toString('latin1');
  const after =
    input.command === 'insert'
      ? insert(before, input.insert_line, bytewise(input.insert_text))
      : replace(before, bytewise(input.old_str), bytewise(input.new_str ?? ''));
  await view.write(input.path, Buffer.from(after, 'latin1'));
  return `Edited ${input.path}.`;
}

function bytewise(text: string): string {
  return Buffer.from(text).toString('latin1');
}

function linesOf(text: string): string[] {
  return text ? text.split(/(?<=\n)/) : [];
}

function withCrlf(text: string): string {
  return text.replace(/\r?\n/g, '\r\n');
}

/** Whether the line at `at` ends in CRLF. A last line with no end goes by the one before. */
function endsInCrlf(text: string, at: number): boolean {
  const end = text.indexOf('\n', at);
  return text[(end < 0 ? text.lastIndexOf('\n') : end) - 1] === '\r';
}

function show(bytes: Buffer, [from, to]: [number, number]): string {
  if (bytes.subarray(0, 8000).includes(0)) return `(a binary file of ${bytes.length} bytes)`;
  const lines = linesOf(bytes.toString());
  if (lines.length === 0) return '(empty file)';
  if (from < 1 || from > lines.length || (to !== -1 && to < from)) {
    throw new Error(`view_range must lie within the file's ${lines.length} lines.`);
  }
  const shown: string[] = [];
  let room = WHOLE_CHARS;
  for (const line of lines.slice(from - 1, to === -1 ? undefined : to)) {
    const number = from + shown.length;
    if (line.length > room) {
      const start = shown.length === 0 ? `${number}\t${line.slice(0, room)}\n` : '';
      return `${shown.join('')}${start}[Cut at line ${number} of ${lines.length}. Use view_range, or the shell, for the rest.]`;
    }
    room -= line.length;
    shown.push(`${number}\t${line.replace(/\r\n$/, '\n')}`);
  }
  return shown.join('');
}

function replace(text: string, wanted: string, given: string): string {
  // The model writes \n whatever the file uses.
  const plain = text.replaceAll('\r\n', '\n');
  const sought = wanted.replaceAll('\r\n', '\n');
  const at = plain.indexOf(sought);
  if (at < 0) throw new Error('old_str is not in the file. It must match exactly, white space included.');
  if (plain.includes(sought, at + 1))
    throw new Error('old_str is in the file more than once. Add context to make it unique.');
  const from = skip(text, 0, at);
  const added = endsInCrlf(text, from) ? withCrlf(given) : given;
  return text.slice(0, from) + added + text.slice(skip(text, from, sought.length));
}

/** The position `count` characters after `from`, with CRLF counted as one. */
function skip(text: string, from: number, count: number): number {
  let at = from;
  for (let left = count; left > 0; left--) at += text[at] === '\r' && text[at + 1] === '\n' ? 2 : 1;
  return at;
}

function insert(text: string, after: number, given: string): string {
  if (text.startsWith(BOM)) return BOM + insert(text.slice(BOM.length), after, given);
  const lines = linesOf(text);
  if (after < 0 || after > lines.length) throw new Error(`insert_line must be from 0 to ${lines.length}.`);
  const head = lines.slice(0, after).join('');
  const added = `${head && !head.endsWith('\n') ? '\n' : ''}${given}${given.endsWith('\n') ? '' : '\n'}`;
  return head + (endsInCrlf(text, head.length - 1) ? withCrlf(added) : added) + lines.slice(after).join('');
}
