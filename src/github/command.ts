import { MAX_CONDITION } from '../text/clip.ts';

export type Command =
  | { kind: 'set'; condition: string }
  | { kind: 'status' }
  | { kind: 'clear' }
  | { kind: 'pr' }
  | { kind: 'resume' | 'extend'; amendment: string }
  | { kind: 'too-long'; length: number };

const CLEAR = ['clear', 'stop', 'off', 'reset', 'none', 'cancel'];

const SIGNATURE = /^(?:-- |Sent from my [\w ]{1,30}|Get Outlook for .{1,80})$/u;
/** An unquoted copy of the earlier message starts with a header, often under a rule. */
const RULE = /^(?:_{10}|-{3})/;
const HEADER = /^\p{L}{2,10} ?[:：].*(?:\*@\*|notifications@github\.com)/u;
/** A sender's address, which GitHub masks, or a date. "On …, … wrote:" has one in every language. */
const SENDER = /\*@\*|<[^\s<>@]+@[^\s<>]+>|@github\.com|\b20\d\d\b.*\d:\d\d|^On .* wrote:$/;

/** The command in a comment's first line, if there is one. */
export function parseCommand(body: string): Command | undefined {
  const lines = body.replace(/^\uFEFF/, '').split(/\r\n?|\n/);
  const start = lines.findIndex((line) => line.trim() !== '');
  const first = lines[start] ?? '';
  // Four spaces or a tab make a code block.
  if (!/^\s*\/goal(?:\s|$)/i.test(first) || /^(?: {4}| {0,3}\t)/.test(first)) return undefined;

  const rest = first.trim().slice('/goal'.length).trim();
  const below = withoutMailTail(lines.slice(start + 1)).join('\n');
  const keyword = (rest || below.trim()).normalize('NFKC').toLowerCase();
  if (keyword === '' || keyword === 'status') return { kind: 'status' };
  if (CLEAR.includes(keyword)) return { kind: 'clear' };
  if (keyword === 'pr') return { kind: 'pr' };
  if (keyword === 'resume' || keyword === 'extend') {
    const amendment = rest ? below.trim() : '';
    return tooLong(amendment) ?? { kind: keyword, amendment };
  }
  const condition = `${rest}\n${below}`.trim();
  return tooLong(condition) ?? { kind: 'set', condition };
}

function tooLong(text: string): Command | undefined {
  const { length } = [...text];
  return length > MAX_CONDITION ? { kind: 'too-long', length } : undefined;
}

/** A quotation that the writer introduces in their own words is part of the condition, and stays. */
function withoutMailTail(lines: string[]): string[] {
  let fenced = false;
  const tail = lines.findIndex((line, i) => {
    if (/^ {0,3}(?:```[^`]*$|~~~)/.test(line)) fenced = !fenced;
    return !fenced && line.trim() !== '' && (SIGNATURE.test(line) || startsCopy(lines.slice(i, i + 5)));
  });
  const own = tail < 0 ? lines : lines.slice(0, tail);
  // With no introduction, a quoted notification is known by its footer.
  const quote = own.findLastIndex((line) => line.trim() !== '' && !line.startsWith('>')) + 1;
  return own.slice(quote).some((line) => line.includes('Reply to this email directly')) ? own.slice(0, quote) : own;
}

function startsCopy([line = '', ...next]: string[]): boolean {
  if (line.length > 300) return false;
  if (HEADER.test(line) || (RULE.test(line) && HEADER.test(next[0] ?? ''))) return true;
  const quote = next.findIndex((later) => later.startsWith('>'));
  if (quote < 0) return false;
  // Mail programs wrap the introduction, so it may take one more line.
  const more = next.slice(0, quote).filter((later) => later.trim() !== '');
  if (more.length === 0) return SENDER.test(line.replace(/^> ?(?=On .* wrote:$)|^>.*/, ''));
  return (
    more.length === 1 &&
    more[0] === next[0] &&
    /\b20\d\d\b/.test(line) &&
    SENDER.test(`${line} ${more[0]}`.slice(0, 600))
  );
}
