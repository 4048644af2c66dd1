/** The spelling of single pieces of Markdown. Each keeps its meaning in a paragraph, a heading and a table cell. */
import { BREAK, withoutClosing, withoutMentions } from './defuse.ts';

const ENTITIES: Record<string, string> = { '<': '&lt;', '>': '&gt;', '&': '&amp;' };
// A bare address would swallow the escapes and backticks after it, so `://` and `www.` are escaped too.
const MARKUP = /[\\`*[\]|~]|(?<![a-z\d])_|_(?![a-z\d])|:(?=\/\/)|(?<=www)\.|!$|(?<=^|\s)#(?=#*$)/gi;
const BLOCK_START = /(?<=\n)(?:[-+=:]|#(?=#*(?:\s|$)))|(?<=\n\d{1,9})[.)](?=\s|$)/g;
const ADDRESS = /(\bhttps?:\/\/[^\s<>`"|\\[\]]*[\w/=])/i;

/** Fences that GitHub draws or applies, in place of showing them. */
const ACTIVE_LANGUAGES = /^(?:mermaid|geojson|topojson|stl|math|suggestion)$/i;

function literal(text: string): string {
  return text.replace(MARKUP, '\\$&').replace(/[<>]|&(?=#|\w+;|\w*$)/g, (sign) => ENTITIES[sign] as string);
}

/** The address as a link's destination, if it is one that may be linked. */
export function destination(url: string): string | undefined {
  if (!/^(?:https?:\/\/[^\s/]|mailto:\S)/i.test(url)) return undefined;
  const encoded = url
    .toWellFormed()
    .replace(/[^\w!#$%&*+,./:;=?@~-]/gu, (sign) =>
      Buffer.from(sign).toString('hex').toUpperCase().replace(/../g, '%$&'),
    );
  return withoutClosing(encoded) === encoded ? encoded : undefined;
}

export function words(text: string, { startsLine = true, linked = false } = {}): string {
  const spelt = (linked ? [text] : text.split(ADDRESS))
    .map((part, i) => {
      const url = i % 2 === 1 && destination(part);
      return url ? `<${url}>` : literal(withoutMentions(part));
    })
    .join('')
    .replace(/\s+/g, (space) => (space.includes('\n') ? '\n' : space));
  return startsLine
    ? `\n${spelt.trimStart()}`.replace(BLOCK_START, '\\$&').slice(1)
    : spelt.replace(BLOCK_START, '\\$&');
}

function longest(runs: string[] | null): number {
  return (runs ?? []).reduce((most, run) => Math.max(most, run.length), 0);
}

export function span(text: string, { afterBacktick = false } = {}): string {
  if (text.trim() === '') return text;
  const ticks = '`'.repeat(longest(text.match(/`+/g)) + 1);
  // Between backticks no spelling of `|` is right both in a table and outside one. GitHub pairs at most 80 backticks.
  if (text.includes('|') || ticks.length > 80 || afterBacktick) return `<code>${literal(text)}</code>`;
  const pad = /^[` ]|[` ]$/.test(text) ? ' ' : '';
  return ticks + pad + text + pad + ticks;
}

export function block(text: string, language = ''): string {
  // GitHub counts a fence up to 255 backticks, so a longer run would close any fence.
  const body = text.replace(/^([ \t]*)(?=`{255})/gm, `$1${BREAK}`);
  const ticks = '`'.repeat(Math.min(Math.max(longest(body.match(/`+/g)) + 1, 3), 255));
  const info = /^[\w+#.-]{1,30}$/.test(language) && !ACTIVE_LANGUAGES.test(language) ? language : '';
  return `${ticks}${info}\n${body}${body === '' || body.endsWith('\n') ? '' : '\n'}${ticks}`;
}
