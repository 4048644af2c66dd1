import type { Baseline, CheckRun, Failure, Run } from '../goal/evidence.ts';
import { type Commands, OUTPUT_BUDGET } from './commands.ts';
import { redGates } from './trials.ts';
import { list, named } from './wording.ts';

const FRESH_VIEW =
  'Checks run on a fresh copy: the base, its installed dependencies and your changes to files that git would ' +
  'track. If this passes in your shell, it leans on something that is not delivered: an ignored file, an edited ' +
  'or undeclared dependency, a variable or setting, a process that you left running, or an old build.';

const ALLOW = {
  tests: 'If the original is wrong, keep your change and call give_up with the reason, so that a person can decide.',
  definitions:
    'If the definition has to change, keep your change and call give_up with the reason, so that a person can decide.',
};

export const failedRuns = (trial: Baseline): Run[] => (trial.broken ? [trial.broken] : redGates(trial.checks));

export function whatHappened(run: Run & Partial<CheckRun>): string {
  const name = named(run.command);
  if (run.status === 'timed-out') return `${name} timed out after ${Math.round(run.seconds)} s`;
  if (run.status === 'could-not-run') return `${name} could not run`;
  if (run.check?.expect === 'no-matches') return `${name} still finds matches`;
  if (run.repeats) return `${name} failed in ${run.repeats.failed} of ${run.repeats.runs} runs`;
  return `${name} failed${run.exitCode === null ? '' : ` with exit code ${run.exitCode}`}`;
}

/** The outputs of the runs within one budget. What a short one leaves goes to the longer ones. */
export async function outputs(commands: Commands, runs: Run[]): Promise<string> {
  const texts = new Map<Run, string>();
  let left = OUTPUT_BUDGET;
  for (const run of runs.toSorted((a, b) => a.output.length - b.output.length)) {
    const text = await commands.output(run, Math.floor(left / (runs.length - texts.size)));
    texts.set(run, text);
    left -= text.length;
  }
  return runs.map((run) => `$ ${run.command}\n${texts.get(run)?.trimEnd() || '(no output)'}`).join('\n\n');
}

export async function redChecks(commands: Commands, trial: Baseline): Promise<Failure> {
  const runs = failedRuns(trial);
  const stage = trial.broken ? `The ${trial.broken.stage} command ` : '';
  return {
    kind: 'checks',
    reason: `${stage}${list(runs.map(whatHappened), 3)}.`,
    detail: `${await outputs(commands, runs)}\n\n${FRESH_VIEW}`,
  };
}

export function rewritten(paths: string[]): Failure {
  return {
    kind: 'checks',
    reason: `The build or a check rewrote ${list(paths)}, so what passed is not what would be delivered.`,
    detail: 'Run the build and the checks yourself and keep what they write, until a second run changes nothing.',
  };
}

export async function movedGoalposts(
  commands: Commands,
  moved: { what: 'tests' | 'definitions'; runs: Run[]; paths: string[]; patch: string },
): Promise<Failure> {
  const { what, runs, paths, patch } = moved;
  return {
    kind: 'goalposts',
    reason:
      `The checks pass only with the changed ${what === 'tests' ? 'tests' : 'check definitions'} (${list(paths)}). ` +
      `With the original ${what}, ${list(runs.map(whatHappened), 3)}.`,
    detail:
      `${await outputs(commands, runs)}\n\nThis run had your change, with these files as they were at the start ` +
      `and the added ones taken away: ${list(paths, 50)}. Make the code pass that way. ${ALLOW[what]}`,
    patch,
  };
}
