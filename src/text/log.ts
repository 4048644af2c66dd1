import { visible } from './invisible.ts';

/** Text that can be printed to a job log or a terminal, and commands neither. */
export function logText(text: string): string {
  // The runner takes `::` after leading whitespace, and `##[` anywhere in a line.
  return visible(text)
    .replace(/^([^\S\n]*):(?=:)/gm, '$1: ')
    .replaceAll('##[', '## [');
}
