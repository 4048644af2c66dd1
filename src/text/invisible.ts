import { stripVTControlCharacters } from 'node:util';

const CONTROL = /[^\P{Cc}\t\n]/gu;

/** The invisible characters that shape what is seen, each one next to the character that it shapes. */
const SHAPING = [
  // The flags of England, Scotland and Wales are the only ones spelt in tag characters.
  /\u{1F3F4}\u{E0067}\u{E0062}(?:\u{E0065}\u{E006E}\u{E0067}|\u{E0073}\u{E0063}\u{E0074}|\u{E0077}\u{E006C}\u{E0073})\u{E007F}/u,
  /(?<=\p{Extended_Pictographic})[\uFE0E\uFE0F]|(?<=[\d#*])\uFE0F(?=\u20E3)/u,
  /(?<=\p{Extended_Pictographic}(?:\uFE0F|\p{Emoji_Modifier})?)\u200D(?=\p{Extended_Pictographic})/u,
  // Persian and the Indic scripts spell with joiners, and Thai and Khmer mark words with a zero-width space.
  /(?<=[\p{L}\p{M}])(?<![\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}\p{sc=Han}\p{DI}])[\u200C\u200D]/u,
  /(?<=[\p{sc=Thai}\p{sc=Khmer}\p{sc=Lao}\p{sc=Myanmar}])\u200B/u,
  /(?<=\p{sc=Han})[\uFE00-\uFE02\u{E0100}-\u{E011F}]|(?<=\p{sc=Mongolian})(?<!\p{DI})[\u180B-\u180F]/u,
]
  .map((pattern) => pattern.source)
  .join('|');

const INVISIBLE = new RegExp(`(?=\\p{DI}|\\u{1F3F4})(${SHAPING})|[\\p{DI}\\uFFF9-\\uFFFB]`, 'gu');

/** Well-formed text with `\n` for every line ending, and no escape sequence or control character but the tab. */
export function dropControls(text: string): string {
  return stripVTControlCharacters(text.toWellFormed())
    .replace(/\r\n?|[\u0085\u2028\u2029]/g, '\n')
    .replace(CONTROL, '');
}

/** Drops what takes no room on a screen, but for what emoji and scripts need. */
export function dropInvisible(text: string): string {
  return text.replace(INVISIBLE, '$1').replace(CONTROL, '');
}

export function visible(text: string): string {
  return dropInvisible(dropControls(text));
}
