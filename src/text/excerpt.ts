export const EXCERPT_BUDGET = 12_000;

/** Cuts output down to what explains its result, in at most `budget` characters, and says what it left out. */
export function excerpt(text: string, budget = EXCERPT_BUDGET): string {
  if (text.length <= budget) return text;
  const note = '[earlier output left out]\n';
  return note + text.slice(text.length - Math.max(0, budget - note.length));
}
