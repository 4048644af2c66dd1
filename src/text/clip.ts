/** The longest condition, in code points. */
export const MAX_CONDITION = 4000;

/** Well-formed text of at most `max` UTF-16 units, which ends with `…` if it was cut. */
export function clip(text: string, max: number): string {
  if (text.length <= max) return text.toWellFormed();
  if (max < 1) return '';
  const kept = text.slice(0, Math.floor(max) - 1).replace(/[\ud800-\udbff]$/, '');
  return `${kept.toWellFormed()}…`;
}

export function oneLine(text: string): string {
  return text.replace(/[\s\u0085]+/g, ' ').trim();
}
