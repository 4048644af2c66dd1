import type { Outcome } from '../goal/verdict.ts';

export const EXIT = { done: 0, failed: 1, usage: 2, needsInput: 3 };

export function exitCodeOf(outcome: Outcome): number {
  if (['met', 'already-met', 'status'].includes(outcome)) return EXIT.done;
  return outcome === 'needs-input' ? EXIT.needsInput : EXIT.failed;
}
