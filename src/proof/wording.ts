import { clip, oneLine } from '../text/clip.ts';

/** The first few names, and a count of the rest. */
export function list(names: string[], most = 10): string {
  const unique = [...new Set(names)];
  const rest = unique.length - most;
  return unique.slice(0, most).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}

/** A command as it appears in a sentence. */
export function named(command: string): string {
  return `\`${clip(oneLine(command), 120)}\``;
}

export function shellWord(word: string): string {
  return /^[\w./@:+-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}
