import { RowSplitter, undecorate } from './excerpt-lines.ts';
import { redundantInNodeReport } from './excerpt-node.ts';
import { NoiseFilter } from './excerpt-noise.ts';
import { findRepeats, scoreLines } from './excerpt-rank.ts';
import { render, WIDTH } from './excerpt-render.ts';
import type { Line } from './excerpt-signals.ts';

export const EXCERPT_BUDGET = 12_000;

/** Output that fits stays as it is unless noise is at least this much of it: it may be a file that quotes a log. */
const NOISY = { characters: 300, share: 0.1 };
/** What holding a line costs beyond its text, in characters. */
const OVERHEAD = 40;

/** Cuts output down to what explains its result, in at most `budget` characters, and says what it left out. */
export function excerpt(text: string, budget = EXCERPT_BUDGET): string {
  const excerpter = new Excerpter({ budget });
  excerpter.push(text);
  return excerpter.end();
}

/** `excerpt` for output that comes in chunks. Its memory depends on the budget, not on the output. */
export class Excerpter {
  private readonly budget: number;
  private readonly whole: string | undefined;
  /** The most that is held, in characters. */
  private readonly capacity: number;
  private readonly filter = new NoiseFilter((line) => this.hold(line));
  private readonly splitter: RowSplitter;
  private readonly cut = { lines: 0, failures: 0 };
  /** The output itself, for as long as it might be returned unchanged. */
  private original: string | undefined = '';
  private lines: Line[] = [];
  private weight = 0;
  /** How many of the newest lines have no signal, and their characters. */
  private quiet = { lines: 0, size: 0 };

  /** `whole` is where the whole output can be read, for the note on what was left out. */
  constructor({ budget = EXCERPT_BUDGET, whole }: { budget?: number; whole?: string } = {}) {
    this.budget = Math.max(0, Math.floor(budget));
    this.whole = whole;
    this.capacity = Math.max(EXCERPT_BUDGET, this.budget) * 100;
    this.splitter = new RowSplitter(Math.max(WIDTH, this.budget * 2), (row) => this.filter.push(row));
  }

  push(chunk: string): void {
    if (this.original !== undefined) {
      this.original = this.original.length + chunk.length > this.budget * 10 ? undefined : this.original + chunk;
    }
    this.splitter.push(chunk);
  }

  end(): string {
    this.splitter.end();
    this.filter.end();
    const lines = this.withoutRedundant();
    const plain = this.original?.split('\n').map(undecorate).join('\n');
    const { budget, cut, whole, filter } = this;
    if (plain !== undefined && plain.length <= budget) {
      if (filter.saved < Math.max(NOISY.characters, plain.length * NOISY.share)) return plain.toWellFormed();
    }
    return render(lines, { budget, cut, whole, noise: filter.dropped, clipped: this.splitter.clipped }).toWellFormed();
  }

  private withoutRedundant(): Line[] {
    const redundant = redundantInNodeReport(this.lines);
    let removed = 0;
    return this.lines.filter((line) => {
      if (redundant.has(line)) this.filter.drop('bookkeeping', line.text);
      line.place -= redundant.has(line) ? removed++ : removed;
      return !redundant.has(line);
    });
  }

  private hold(line: Line): void {
    const isQuiet = line.signal === 'plain' && line.step === this.lines.at(-1)?.step;
    // A slice keeps the whole chunk that it came from alive. This makes a copy, which does not.
    line.text = ` ${line.text}`.slice(1);
    this.lines.push(line);
    this.weight += line.text.length + OVERHEAD;
    this.quiet.lines = isQuiet ? this.quiet.lines + 1 : 0;
    this.quiet.size = isQuiet ? this.quiet.size + Math.min(line.text.length, WIDTH) + 1 : 0;
    if (this.quiet.size > this.budget * 4 + WIDTH * 4) this.cutQuietStretch();
    if (this.weight > this.capacity) this.keepBest();
  }

  /** Nothing could be shown from the middle of a long stretch with no signal, so it goes without being ranked. */
  private cutQuietStretch(): void {
    const start = this.lines.length - this.quiet.lines;
    const sizeAt = (index: number) => Math.min(this.lines[index]?.text.length ?? 0, WIDTH) + 1;
    let [from, to, size] = [start, this.lines.length, 0];
    while (size < this.budget) size += sizeAt(from++);
    while (size < this.budget * 2) size += sizeAt(--to);
    for (const line of this.lines.splice(from, to - from)) this.weight -= line.text.length + OVERHEAD;
    this.cut.lines += to - from;
    this.quiet = { lines: this.lines.length - start, size };
  }

  private keepBest(): void {
    const { lines } = this;
    const repeats = findRepeats(lines);
    const scores = scoreLines(lines, { budget: this.capacity / 25, width: WIDTH, repeats, open: true });
    const kept = new Uint8Array(lines.length);
    const ranked = [...lines.keys()].filter((index) => !repeats.has(index));
    this.weight = 0;
    for (const index of ranked.sort((a, b) => (scores[b] ?? 0) - (scores[a] ?? 0))) {
      const line = lines[index] as Line;
      if (this.weight < this.capacity / 6) {
        kept[index] = 1;
        this.weight += line.text.length + OVERHEAD;
      } else {
        this.cut.lines++;
        if (line.signal === 'title') this.cut.failures++;
      }
    }
    this.filter.drop('repeated', '', repeats.size);
    this.lines = lines.filter((_, index) => kept[index]);
    this.quiet = { lines: 0, size: 0 };
  }
}
