import type { Line } from './excerpt-signals.ts';

// Every line gets a score, about 0 to 100, and the best that fit are shown. From the top down: the closing lines,
// one failure of each shape, a few failures in full, every other failure's one line, error messages, more context.

/** What a line is worth: the first of its shape, and a later one that differs only in names and numbers. */
const WORTH = {
  verdict: [100, 100],
  summary: [90, 50],
  title: [88, 77],
  message: [75, 52],
  hint: [48, 24],
} as const;
/** Taken off lines outside the CI steps that failed. */
const ELSEWHERE = 36;
/** Context loses one point over this many characters. */
const FADE = { after: 55, before: 24 };
/** A stretch of lines seen before is a repeat if it is longer than this. */
const REPEAT = 160;
/** The detail of a new failure stays, for this many characters, even if another failure had the same. */
const OWN_DETAIL = 600;
const COUNTS_FAILURES = /[1-9]\d* (?:\w+ )?(?:fail|error|problem|offen)|(?:[Ff]ail|[Ee]rror)\w*[:= ]+[1-9]|FAIL/;

export function hasFailure(lines: Line[]): boolean {
  return lines.some((line) => line.signal === 'title' || line.signal === 'verdict');
}

/** Stretches that only repeat earlier lines, such as a retry or a recap: each line's index, and its original's. */
export function findRepeats(lines: Line[]): Map<number, number> {
  const repeats = new Map<number, number>();
  const seen = new Map<string, number>();
  let run: [number, number][] = [];
  let size = 0;
  let detail = 0;
  const close = () => {
    if (size > REPEAT) for (const [index, original] of run) repeats.set(index, original);
    if (run.length) run = [];
    size = 0;
  };
  lines.forEach(({ text, signal }, index) => {
    const original = seen.get(text);
    if (original === undefined) seen.set(text, index);
    if (signal === 'title') detail = original === undefined ? OWN_DETAIL : 0;
    if (original === undefined || detail > 0 || signal === 'verdict' || signal === 'summary') close();
    else {
      run.push([index, original]);
      size += text.length + 1;
    }
    detail -= text.length + 1;
  });
  close();
  return repeats;
}

interface Survey {
  lines: Line[];
  budget: number;
  /** What each line adds to the distance between its neighbours. */
  sizes: number[];
  repeats: Map<number, number>;
  /** The CI steps that failed. Empty where the log has no steps, or does not say. */
  failed: Set<number>;
  scores: Float64Array;
}

/** `open`: more lines will follow, so the last step may yet fail. */
export function scoreLines(
  lines: Line[],
  options: { budget: number; width: number; repeats: Map<number, number>; open?: boolean },
): Float64Array {
  const { budget, width, repeats, open } = options;
  const failed = new Set<number>();
  for (const { step, signal, text } of lines) {
    if (step && (signal === 'verdict' || (signal === 'title' && text.startsWith('##[error]')))) failed.add(step);
  }
  if (open && failed.size) failed.add(lines.at(-1)?.step ?? 0);
  const sizes = lines.map(({ text, signal }) => (signal === 'skip' ? 0 : Math.min(text.length, width) + 1));
  const scores = new Float64Array(lines.length).fill(-Infinity);
  const survey = { lines, budget, sizes, repeats, failed, scores };
  scoreSignals(survey);
  scoreEndings(survey);
  scoreOpenings(survey);
  lines.forEach((line, index) => {
    if (line.signal === 'skip') scores[index] = Math.min(scores[index] ?? 0, 30);
  });
  return scores;
}

function raise(scores: Float64Array, index: number, score: number): void {
  if (score > (scores[index] ?? Infinity)) scores[index] = score;
}

function scoreSignals(survey: Survey): void {
  const { lines, repeats, failed, scores } = survey;
  const isElsewhere = (line: Line) => failed.size > 0 && !failed.has(line.step);
  // However many failures there are, the first two and the last that have any detail are shown in full.
  const detailed = lines.filter(
    (line, index) =>
      line.signal === 'title' && lines[index + 1]?.signal !== 'title' && !repeats.has(index) && !isElsewhere(line),
  );
  const inFull = new Set([...detailed.slice(0, 2), ...detailed.slice(-1)]);
  const context = new Float64Array(lines.length).fill(-Infinity);
  const shapes = new Map<string, number>();
  const texts = new Set<string>();
  const total = lines.length;
  lines.forEach((line, index) => {
    const { signal, text } = line;
    if (signal === 'plain' || signal === 'skip' || repeats.has(index)) return;
    const penalty = isElsewhere(line) ? ELSEWHERE : 0;
    const shape = penalty + shapeOf(line);
    const earlier = shapes.get(shape) ?? 0;
    const isCopy = earlier > 0 && signal !== 'verdict' && texts.has(text);
    texts.add(text);
    if (!isCopy) shapes.set(shape, earlier + 1);
    // Programs log errors and go on, so a late message counts for more. Among failures, the first cause the rest.
    const drift = signal === 'title' ? (2 * index) / total : 12 * (1 - index / total);
    const kind = signal === 'summary' && !COUNTS_FAILURES.test(text.slice(0, 200)) ? 'hint' : signal;
    const worth = WORTH[kind][earlier ? 1 : 0] - penalty - drift - (earlier * 2) / (earlier + 10);
    if (!isCopy) scores[index] = worth;
    // A runner names a failure as it happens and again above its detail, so a copy of a title has context too.
    if (inFull.has(line)) context[index] = 90;
    else if (signal === 'title') context[index] = (earlier ? 66 : 74) - penalty - drift * 3;
    else if (signal !== 'summary' && signal !== 'verdict' && !isCopy) context[index] = worth - 8;
  });
  spread(context, survey);
}

/** Gives the lines around each signal a share of its worth, which fades with distance. */
function spread(context: Float64Array, { lines, sizes, scores }: Survey): void {
  const total = lines.length;
  let after = -Infinity;
  let before = -Infinity;
  for (let index = 0, back = total - 1; index < total; index++, back--) {
    // The next failure ends the context of this one.
    if (lines[index]?.signal === 'title') after = -Infinity;
    after -= (sizes[index] ?? 0) / FADE.after;
    raise(scores, index, lines[index]?.signal === 'message' ? after + 4 : after);
    after = Math.max(after, context[index] ?? 0);
    // Python prints its indented frames above the message.
    before -= (sizes[back] ?? 0) / (lines[back]?.text.startsWith('  ') ? FADE.after : FADE.before);
    if (lines[back]?.signal === 'title') before = -Infinity;
    raise(scores, back, before);
    before = Math.max(before, (context[back] ?? 0) - 2);
  }
}

/** The same for lines that differ only in paths, quoted names and numbers. */
function shapeOf({ text, signal }: Line): string {
  // A summary that counts a failure is not like one that counts none.
  if (signal === 'summary') return text.slice(0, 200).replace(/[1-9][\d.]*/g, '1');
  return text.slice(0, 200).replace(/"[^"]*"|'[^']*'|(?<![^\s(])[^\s\d/\\]*[\d/\\]\S*/g, '');
}

/** Tools sum up at their end, which in a CI log is the end of the step that failed and not of the file. */
function scoreEndings({ lines, budget, sizes, repeats, failed, scores }: Survey): void {
  const counted = new Uint8Array(lines.length);
  const unit = budget / Math.sqrt(Math.max(1, failed.size));
  let distance = 0;
  let step = -1;
  for (let index = lines.length - 1; index >= 0; index--) {
    const line = lines[index] as Line;
    const inFailed = failed.has(line.step);
    if (failed.size ? inFailed && line.step !== step : line.signal === 'verdict') distance = 0;
    step = line.step;
    const share = distance / unit;
    const score = share < 0.25 ? 96 - 120 * share : 66 - 40 * (share - 0.25);
    // A repeat is never shown, so the line that it repeats takes its turn, unless that is a bare bracket or the like.
    const shown = line.text.length > 8 ? (repeats.get(index) ?? index) : index;
    raise(scores, shown, failed.size && !inFailed ? Math.min(score, 96 - 400 * share) - 62 : score);
    if (!counted[shown]) distance += sizes[index] ?? 0;
    counted[shown] = 1;
  }
}

/** The start of each failed step names its command. Output with no failure in it is read from the top. */
function scoreOpenings({ lines, budget, sizes, failed, scores }: Survey): void {
  const slope = hasFailure(lines) ? 500 : 40;
  let distance = 0;
  let step = -1;
  lines.forEach((line, index) => {
    if (failed.size && !failed.has(line.step)) return;
    if (failed.size && line.step !== step) distance = 0;
    step = line.step;
    raise(scores, index, distance ? 76 - (slope * distance) / budget : 92);
    distance += sizes[index] ?? 0;
  });
}
