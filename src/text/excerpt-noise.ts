import type { Row } from './excerpt-lines.ts';
import { bodyOf, FRAME, type Line, PASS, PASS_ENDING, PROGRESS, START, signalOf } from './excerpt-signals.ts';

export type Noise = 'passing' | 'runtime frame' | 'progress' | 'repeated' | 'bookkeeping';

const STAMP =
  /^(?:\[(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?Z?\]:?|(?:\d{4}-\d\d-\d\dT)?\d\d:\d\d:\d\d(?:\.\d+)?Z?)(?: |$)/;
/** Colours in a log that was saved with its escape characters spelled out. */
const SPELLED_COLOUR = /\^\[\[[\d;]{0,20}[mK]/g;
const SERVICE_MARKER = /travis_(?:fold|time):(?:start|end):\S*|^section_(?:start|end):\d+:\S*/g;
const BOOKKEEPING = /^(?:##\[(?:endgroup|debug)\]|# Subtest: |TAP version \d|1\.\.\d+$)/;
const STEP = /^(?:##\[group\]Run |##\[section\]Starting: |Post job cleanup\.$)/;
/** Go and Rust print a frame on two lines, and only the second tells whose it is. */
const FRAME_NAME = /^(?:\s*\d+: \S|created by |[\w./*()]+\(.*\)$)/;

/** Drops the lines that never explain a result, counts them, and gives the rest their signal and step. */
export class NoiseFilter {
  readonly dropped = new Map<Noise, number>();
  /** The characters that the dropped lines held. */
  saved = 0;
  private place = 0;
  private step = 0;
  /** The newest line waits here, because the one after it can still change or cancel it. */
  private last: Line | undefined;
  private lastIsStart = false;
  /** Nothing has been dropped since `last`. */
  private adjacent = false;
  private repeats = 0;
  private timerStarted = false;
  private passed: 'just now' | 'in its block' | undefined;

  constructor(private readonly emit: (line: Line) => void) {}

  push(row: Row): void {
    if (!row.text && !this.last?.text) return;
    const text = row.text === this.last?.text ? row.text : this.clean(row.text);
    if (text && text === this.last?.text && this.adjacent) this.repeats++;
    else if (!text && row.text.includes('_')) this.drop('bookkeeping', row.text);
    else this.sort(text, row);
  }

  end(): void {
    this.release();
  }

  drop(noise: Noise, text: string, lines = 1): void {
    this.dropped.set(noise, (this.dropped.get(noise) ?? 0) + lines);
    this.adjacent = false;
    this.saved += (text.length + 1) * lines;
  }

  private sort(text: string, row: Row): void {
    const body = bodyOf(text);
    const noise = this.noiseOf(text, body);
    const signal = noise ? 'plain' : signalOf(body);
    if (noise) this.drop(noise, text);
    else if (row.overwritten && signal !== 'title' && signal !== 'message') this.drop('progress', text);
    else if (body || this.last?.text) {
      this.keep({ text: body ? text : '', signal, number: row.number, place: 0, step: this.stepOf(text) }, body);
      if (signal === 'verdict' && this.step) this.step++;
    }
  }

  private clean(raw: string): string {
    let text = raw.includes('^[') ? raw.replace(SPELLED_COLOUR, '') : raw;
    text = text.replace(STAMP, '');
    if (text.includes('travis_') || text.startsWith('section_')) {
      this.timerStarted ||= text.includes('travis_time:start');
      text = text.replace(SERVICE_MARKER, '');
    }
    return text.trimEnd();
  }

  private noiseOf(text: string, body: string): Noise | undefined {
    if (this.inPassBlock(text, body)) return 'bookkeeping';
    if (!body) return undefined;
    if (body.startsWith('ok ')) this.passed = 'just now';
    if (PASS.test(body) || PASS_ENDING.test(body)) {
      if (this.lastIsStart) this.cancel('bookkeeping');
      return 'passing';
    }
    if (FRAME.test(body)) {
      const second = body.startsWith('at /rustc/') || /\.(?:go|s):\d/.test(body);
      if (second && FRAME_NAME.test(this.last?.text.slice(0, 400) ?? '')) this.cancel('runtime frame');
      // Node opens an error's properties at the end of its last frame.
      if (body.endsWith(' {') && this.last) this.last.text += ' {';
      return 'runtime frame';
    }
    if (PROGRESS.test(body)) return 'progress';
    return BOOKKEEPING.test(body) ? 'bookkeeping' : undefined;
  }

  /** The YAML under a passing TAP test. An unindented line ends it too, so that a cut block hides nothing. */
  private inPassBlock(text: string, body: string): boolean {
    if (!this.passed) return false;
    const inside = this.passed === 'just now' ? body === '---' : text !== body && !body.startsWith('not ok');
    this.passed = inside && body !== '...' ? 'in its block' : undefined;
    return inside;
  }

  private stepOf(text: string): number {
    if (STEP.test(text) || (this.timerStarted && text.startsWith('$ '))) this.step++;
    if (text) this.timerStarted = false;
    return this.step;
  }

  private keep(line: Line, body: string): void {
    const isStart = START.test(body);
    if (this.lastIsStart && (isStart || body.startsWith('--- '))) this.cancel('bookkeeping');
    this.release();
    this.last = line;
    this.lastIsStart = isStart;
    this.adjacent = true;
  }

  private cancel(noise: Noise): void {
    if (this.last) this.drop(noise, this.last.text, 1 + this.repeats);
    this.last = undefined;
    this.lastIsStart = false;
    this.repeats = 0;
  }

  private release(): void {
    const { last, repeats } = this;
    if (!last) return;
    this.last = undefined;
    this.repeats = 0;
    last.place = this.place++;
    this.emit(last);
    if (repeats * (last.text.length + 1) > 80) {
      this.drop('repeated', last.text, repeats);
      this.emit({ ...last, text: `[the line above, ${repeats} more times]`, signal: 'plain', place: this.place++ });
    } else for (let copy = 0; copy < repeats; copy++) this.emit({ ...last, place: this.place++ });
  }
}
