/** Words that GitHub acts on wherever they stand, Markdown or not. */

/** A zero-width space: it ends a word for a program and not for a reader. */
export const BREAK = '\u200B';

const KEYWORD = /close[sd]?|fix(?:e[sd])?|resolve[sd]?/.source;
const GAP = /[\s:*_~`[(<\\]/.source;
const NAMED = /gh-\d|[\w.-]{1,100}(?:\/[\w.-]{1,100})?#\d|\S{1,300}\/(?:issues|pull)\/\d/.source;
const CLOSING = new RegExp(`(?:${KEYWORD})(?=${GAP}*#\\d|${GAP}+(?!${GAP})(?:${NAMED}))`, 'gi');

const TRAILER = /^([ \t]*)([a-z][a-z-]{0,40}-by|on-behalf-of|skip-checks|change-id|release-as)(?=[ \t]*:)/gim;
const SKIP_CI = /\[(?=(?:skip|no)[ _-](?:ci|actions)\\?\]|(?:ci|actions)[ _-]skip\\?\])/gi;

/**
 * Turns "fixes #1" into "fixes issue #1", which still links and closes nothing.
 * The pieces are read as one text, because markup may stand between the words or inside them.
 */
export function keepIssuesOpen(pieces: { value: string }[]): void {
  const whole = pieces.map((piece) => piece.value).join('');
  const starts = new Set<number>();
  let length = 0;
  for (const piece of pieces) {
    starts.add(length);
    length += piece.value.length;
  }
  const ends = [...whole.matchAll(CLOSING)]
    .filter(({ index }) => starts.has(index) || !/[a-z]/i.test(whole.charAt(index - 1)))
    .map((match) => match.index + match[0].length)
    .reverse();

  let at = 0;
  for (const piece of pieces) {
    const end = at + piece.value.length;
    piece.value = '';
    while ((ends.at(-1) ?? Infinity) <= end) {
      const cut = ends.pop() as number;
      piece.value += `${whole.slice(at, cut)} issue`;
      at = cut;
    }
    piece.value += whole.slice(at, end);
    at = end;
  }
}

export function withoutClosing(value: string): string {
  const piece = { value };
  keepIssuesOpen([piece]);
  return piece.value;
}

/** Breaks `@name`. An address or a version (`react@19`) mentions nobody, and stays as it is. */
export function withoutMentions(text: string): string {
  return text.replace(/\S+/g, (word) => (/^[^@]*[a-z]@[^@]*$/i.test(word) ? word : word.replaceAll('@', `@${BREAK}`)));
}

/** Breaks trailers and `[skip ci]`. */
export function withoutCommitDirectives(text: string): string {
  return text
    .replace(TRAILER, (_, indent: string, name: string) => indent + name.replaceAll('-', ' '))
    .replace(SKIP_CI, `[${BREAK}`);
}

/** Breaks `/goal` too. It changes no Markdown structure, so it can run last. */
export function withoutDirectives(text: string): string {
  return withoutCommitDirectives(text).replace(/^([^\S\n]*\/)(?=goal)/gim, `$1${BREAK}`);
}
