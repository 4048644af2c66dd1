import * as z from 'zod';

export const Check = z.object({
  command: z.string(),
  /** `success`: exit 0 under pipefail. `no-matches`: a search ran and found nothing. `observe`: evidence, no gate. */
  expect: z.enum(['success', 'no-matches', 'observe']),
  /** A search, linter or type check, which runs no tests. */
  static: z.boolean(),
  /** A quick version for the turns, used only if the full command proves slow. */
  narrow: z.string().optional(),
  /** For a goal about flakiness: this many runs, all of which must pass. */
  repeat: z.number().optional(),
  /** The planner's forecast for the baseline. `missing`: the work creates the command. */
  atStart: z.enum(['passes', 'fails', 'missing']).optional(),
});
export type Check = z.infer<typeof Check>;

export const Limits = z.object({ turns: z.number(), minutes: z.number(), usd: z.number() });
export type Limits = z.infer<typeof Limits>;

export const Contract = z.object({
  checks: z.array(Check),
  criteria: z.array(z.string()),
  invariants: z.array(z.string()),
  /** Gitignore-style, on top of `ALWAYS_PROTECTED`. */
  protected: z.array(z.string()),
  setup: z.array(z.string()),
  build: z.array(z.string()),
  testsMayChange: z.boolean(),
  /** The request is about the scripts or configuration that define the checks. */
  definitionsMayChange: z.boolean(),
  /** The failure cannot be reproduced here, so only hosted CI can show that it is gone. */
  needsCi: z.boolean(),
  /** The goal is to make hosted CI pass, so failures that the base has too are chased. */
  aboutCi: z.boolean(),
  /** The goal is to merge a pull request's base branch into it. */
  mergeBase: z.boolean(),
  /** Only those that the request names. */
  limits: Limits.partial(),
});
export type Contract = z.infer<typeof Contract>;

export const ALWAYS_PROTECTED = ['/.github/workflows/', '/.github/actions/'];

/** The amendment that a person is offered when only changed tests or definitions pass. */
export const ALLOW_GOALPOSTS = 'The tests and check definitions may change as shown.';

/** A check that takes this long at baseline is slow: its narrow version runs first. */
export const SLOW_SECONDS = 90;

export function isGate(check: Pick<Check, 'expect'>): boolean {
  return check.expect !== 'observe';
}
