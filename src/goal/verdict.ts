import * as z from 'zod';

export const Verdict = z.object({
  verdict: z.enum(['met', 'not_met', 'impossible', 'needs_input']),
  reason: z.string(),
  criteria: z.array(z.object({ criterion: z.string(), met: z.boolean(), evidence: z.string() })),
  /** The evaluator's account of each of the proof's findings, in their order. */
  accounts: z.array(z.string()),
  title: z.string(),
  summary: z.string(),
  /** The repository's pull request template, filled in. */
  description: z.string(),
});
export type Verdict = z.infer<typeof Verdict>;

export const Outcome = z.enum([
  'met',
  'already-met',
  'needs-input',
  'cleared',
  'status',
  'swept',
  'skipped',
  'impossible',
  'stalled',
  'limit',
  'error',
]);
export type Outcome = z.infer<typeof Outcome>;

export interface Ending {
  outcome: Outcome;
  reason: string;
  /** Output that explains the reason. */
  detail?: string;
  /** Something to read before all else: a change to decide on, a patch to apply, a step to paste. */
  exhibit?: { caption: string; language: string; text: string };
  /** The line that would allow what was refused, to be given as an amendment. */
  amendment?: string;
  /** The cause lies outside the goal (an outage, a bad key, a cancelled job), so a sweep takes it up again. */
  transient?: boolean;
  /** The cause would hit every goal, so a sweep stops. */
  shared?: boolean;
}

/** Ends a goal from wherever it is: thrown, or given as the reason of an abort. */
export class Stop extends Error {
  constructor(readonly ending: Ending) {
    super(ending.reason);
  }
}

export function withLastVerdict(ending: Ending, reason: string): Ending {
  return reason ? { ...ending, reason: `${ending.reason} Last verdict: ${reason}` } : ending;
}

export function failsJob(outcome: Outcome): boolean {
  return ['impossible', 'stalled', 'limit', 'error'].includes(outcome);
}

export function isDone(outcome: Outcome | undefined): boolean {
  return outcome === 'met' || outcome === 'already-met';
}
