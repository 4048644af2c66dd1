import { type Contract, isGate, SLOW_SECONDS } from './contract.ts';
import type { Baseline, CheckRun, Hosted, HostedCheck, Run } from './evidence.ts';
import type { Ending } from './verdict.ts';

/** Something in the baseline that the planner should see. With `ending`, no turn can start while it lasts. */
export interface Surprise {
  text: string;
  ending?: Ending;
  /** Lack of time is the cause. */
  slow?: boolean;
}

export function allGreen({ broken, checks }: Baseline): boolean {
  return !broken && checks.every((run) => !isGate(run.check) || run.status === 'passed');
}

export function proofMs({ checks }: Baseline): number {
  return checks.reduce((sum, run) => sum + (run.status === 'timed-out' ? 0 : run.seconds * 1000), 0);
}

/** Hosted failures that a change to the code could fix. */
export function standingFailures(hosted: Hosted | undefined): HostedCheck[] {
  return hosted?.checks.filter((check) => check.state === 'failed' && !check.needsPerson) ?? [];
}

export function findSurprises(
  contract: Contract,
  baseline: Baseline,
  hosted: Hosted | undefined,
  msLeft: number,
): Surprise[] {
  const { broken, checks } = baseline;
  if (broken?.status === 'timed-out') return [unfinished(`The ${broken.stage} command`, broken)];
  // A build that runs and fails may be the very thing to fix.
  if (broken && (broken.stage === 'setup' || broken.status === 'could-not-run')) {
    return [cannotRun(`The ${broken.stage} command`, broken)];
  }
  const surprises = checks.filter((run) => isGate(run.check)).flatMap((run) => surpriseIn(run, !broken) ?? []);
  if (proofMs(baseline) > msLeft) {
    const seconds = Math.ceil(proofMs(baseline) / 1000);
    surprises.push(tooSlow(`The checks take ${seconds} s, and the time left cannot fit another run of them.`));
  }
  const failing = standingFailures(hosted).filter((check) => contract.aboutCi || !check.onBase);
  const concerned = contract.aboutCi || contract.criteria.length === 0;
  if (failing.length > 0 && concerned && !contract.needsCi && allGreen(baseline)) {
    surprises.push({
      text: `Every check passes here, but hosted CI fails: ${failing.map(({ name }) => name).join(', ')}.`,
    });
  }
  return surprises;
}

function surpriseIn(run: CheckRun, built: boolean): Surprise | undefined {
  const { atStart, narrow } = run.check;
  const name = `The check \`${run.command}\``;
  if (run.status === 'could-not-run' && atStart !== 'missing' && built) return cannotRun('The check', run);
  if (run.status === 'timed-out' && atStart !== 'fails') return unfinished('The check', run);
  if (run.status === 'failed' && atStart === 'passes') {
    return { text: `${name} was expected to pass, and fails before any change:\n${run.output}` };
  }
  if (run.seconds >= SLOW_SECONDS && !narrow) {
    return { text: `${name} takes ${Math.round(run.seconds)} s and has no narrow version.` };
  }
  return undefined;
}

function cannotRun(what: string, run: Run): Surprise {
  const reason = `${what} \`${run.command}\` ${run.status === 'could-not-run' ? 'cannot run' : 'fails'} here, so no turn was started.`;
  return {
    text: `${reason}\n${run.output}`,
    ending: {
      outcome: 'needs-input',
      reason,
      detail: run.output,
      exhibit: {
        caption: 'In a workflow, make it work in a step before Goalpost, after installing the tools that it needs:',
        language: 'yaml',
        text: `- name: Prepare for Goalpost\n  run: ${JSON.stringify(run.command)}${what === 'The check' ? '\n  continue-on-error: true' : ''}`,
      },
    },
  };
}

function unfinished(what: string, { command, seconds }: Run): Surprise {
  return tooSlow(
    `${what} \`${command}\` had not finished after ${Math.round(seconds)} s, so the time limit cannot fit it.`,
  );
}

function tooSlow(text: string): Surprise {
  return {
    text,
    slow: true,
    ending: { outcome: 'needs-input', reason: `${text} Raise \`max-minutes\`, or name a quicker check.` },
  };
}
