import { clip } from './excerpt-lines.ts';
import type { Noise } from './excerpt-noise.ts';
import { findRepeats, hasFailure, scoreLines } from './excerpt-rank.ts';
import type { Line } from './excerpt-signals.ts';

/** In a log of failures, longer lines are mostly command lines and dumps. */
export const WIDTH = 500;
/** Below this score a line is not worth its cost, even if there is room. */
const FLOOR = 10;
/** A shorter cut is marked without its line numbers. */
const LONG_CUT = 30;

export interface Account {
  budget: number;
  noise: Map<Noise, number>;
  /** Lines of substance that were cut before this point, and how many of them named a failure. */
  cut: { lines: number; failures: number };
  clipped: boolean;
  /** Where the whole output is. */
  whole?: string;
}

/** Shows all of `lines` if they fit, and else the best of them, with a mark at each cut and a closing note. */
export function render(lines: Line[], account: Account): string {
  const { budget } = account;
  const failing = hasFailure(lines);
  const repeats = failing ? findRepeats(lines) : new Map<number, number>();
  const show = (chosen: number[], width: number) => layOut(lines, { chosen, width, repeats, account });
  const fresh = [...lines.keys()].filter((index) => !repeats.has(index));
  const all = show(fresh, Infinity);
  if (all.length <= budget) return all;

  const width = Math.max(20, failing ? Math.min(WIDTH, budget >> 2) : budget >> 2);
  const scores = scoreLines(lines, { budget, width, repeats });
  const scoreOf = (index: number) => scores[index] ?? 0;
  const ranked = fresh.filter((index) => scoreOf(index) >= FLOOR).sort((a, b) => scoreOf(b) - scoreOf(a));
  const best = (count: number) => ranked.slice(0, count).sort((a, b) => a - b);
  const chosen = best(largest(0, ranked.length, (count) => show(best(count), width).length <= budget));
  const widest = largest(width, budget, (wider) => show(chosen, wider).length <= budget);
  return show(chosen, widest).slice(0, budget);
}

/** The largest number from `low` to `high` that fits, or `low`. */
export function largest(low: number, high: number, fits: (value: number) => boolean): number {
  if (low >= high) return low;
  const middle = Math.ceil((low + high) / 2);
  return fits(middle) ? largest(middle, high, fits) : largest(low, middle - 1, fits);
}

function layOut(
  lines: Line[],
  view: { chosen: number[]; width: number; repeats: Map<number, number>; account: Account },
): string {
  const { chosen, width, repeats, account } = view;
  const rows: string[] = [];
  let clipped = account.clipped;
  let previous = -1;
  for (const index of [...chosen, lines.length]) {
    const [from, line] = [lines[previous], lines[index]];
    const skipped = line ? line.place - (from?.place ?? -1) - 1 : index - previous - 1;
    if (skipped >= LONG_CUT) rows.push(`[… lines ${(from?.number ?? 0) + 1}-${line ? line.number - 1 : 'end'}]`);
    else if (skipped > 1 || (skipped && lines[index - 1]?.text)) rows.push('[…]');
    if (line) rows.push(clip(line.text, width));
    clipped ||= (line?.text.length ?? 0) > width;
    previous = index;
  }
  const shown = new Set(chosen.map((index) => lines[index]?.text));
  const missed = new Set(lines.filter((line) => line.signal === 'title' && !shown.has(line.text)).map((l) => l.text));
  const noise = new Map(account.noise).set('repeated', (account.noise.get('repeated') ?? 0) + repeats.size);
  const cut = {
    lines: account.cut.lines + lines.length - repeats.size - chosen.length,
    failures: account.cut.failures + missed.size,
  };
  const text = rows.join('\n').replace(/^\n+/, '').trimEnd();
  return [text, noteOn({ ...account, noise, cut, clipped })].filter(Boolean).join('\n');
}

function noteOn({ noise, cut, clipped, whole }: Account): string {
  const counts = [...noise].filter(([, count]) => count).map(([kind, count]) => `${count} ${kind}`);
  if (cut.lines) counts.push(`${cut.lines} other${cut.failures ? ` (${cut.failures} name a failure)` : ''}`);
  const parts = [counts.length ? `Lines left out: ${counts.join(', ')}.` : '', clipped ? 'Long lines are cut.' : ''];
  if (!parts.some(Boolean)) return '';
  return `[${[...parts, whole ? `Whole output: ${whole}` : ''].filter(Boolean).join(' ')}]`;
}
