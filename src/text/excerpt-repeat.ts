import { largest } from './excerpt-render.ts';

/** A shorter repeat costs less than the look back. */
const MIN_CHARS = 600;
/** These lines of a repeat stay, so that what follows them keeps its heading. */
const CONTEXT_LINES = 6;

/** Names the opening lines of an output in place of showing them, if they stand word for word in one of `shown`. */
export function withoutRepeat(output: string, shown: string[]): string {
  if (output.length < MIN_CHARS) return output;
  const lines = output.split('\n');
  const opening = (count: number): string => lines.slice(0, count).join('\n');
  const framed = shown.map((text) => `\n${text}\n`);
  const isShown = (count: number): boolean => framed.some((text) => text.includes(`\n${opening(count)}\n`));
  const count = Math.max(0, largest(0, lines.length, isShown) - CONTEXT_LINES);
  if (opening(count).length < MIN_CHARS) return output;
  return [`[The first ${count} lines are the same as in the run above. It goes on:]`, ...lines.slice(count)].join('\n');
}

/** `withoutRepeat` for a report that has an output under a `$ command` line. */
export function withoutRepeatedRun(text: string, shown: string[]): string {
  // With several commands, "the run above" would not say which.
  const [intro = '', command, output, ...others] = text.split(/^(\$ .*\n)/m);
  return output === undefined || others.length > 0 ? text : intro + command + withoutRepeat(output, shown);
}
