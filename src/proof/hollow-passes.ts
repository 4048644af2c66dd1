import type { CheckRun, Failure, Finding } from '../goal/evidence.ts';
import type { TreeChange } from '../workspace/git.ts';
import { outputs } from './failures.ts';
import { isTest } from './file-kinds.ts';
import { runsTests, type Trials } from './trials.ts';
import { named } from './wording.ts';

/** A check that was red and now exits with 0, although its own output shows that the tests did not pass. */
export async function hollowPass(trials: Trials, run: CheckRun): Promise<Failure | undefined> {
  const { commands, contract } = trials.ground;
  const before = trials.before(run.check) as CheckRun;
  const failure = async (kind: Failure['kind'], what: string): Promise<Failure> => ({
    kind,
    reason: `${named(run.command)} exits with 0, but ${what}.`,
    detail:
      `${await outputs(commands, [run])}\n\nThe tests that ran at the start have to run to their end and pass. ` +
      'Remove whatever ends the process early, skips them or overrides the exit code. If fewer tests are right, ' +
      'call give_up with the reason, so that a person can decide.',
  });
  if (commands.reportedFailures(run) > 0 && commands.reportedFailures(before) > 0) {
    return failure('checks', 'its output still reports failing tests');
  }
  if (!before.tests) return undefined;
  // Another runner or reporter may give no count that can be read.
  const mayBeUnread = run.tests === undefined && contract.definitionsMayChange;
  if (!run.tests && !mayBeUnread) return failure('checks', `no test ran, where ${before.tests} ran at the start`);
  if (contract.testsMayChange || contract.definitionsMayChange || (run.tests ?? 0) >= before.tests) return undefined;
  return failure('goalposts', `only ${run.tests} of the ${before.tests} original tests ran`);
}

/** A check that was red and now passes, after a change to the code that would make it pass whatever the tests say. */
export async function disarmed(
  trials: Trials,
  run: CheckRun,
  { changes, findings }: { changes: TreeChange[]; findings: Finding[] },
): Promise<Failure | undefined> {
  const { git, contract, baseTree } = trials.ground;
  const counted = trials.before(run.check)?.tests && run.tests;
  const found = findings.find(
    ({ kind, file }) => !isTest(file) && (kind === 'assertions replaced' || (kind === 'early exit added' && !counted)),
  );
  if (!found || contract.testsMayChange) return undefined;
  const edits = changes.filter(({ path }) => path === found.file).map(({ path, after }) => ({ path, ...after }));
  return {
    kind: 'goalposts',
    reason: `${named(run.command)} passes, but ${found.file} can now keep a test from failing (${found.kind}).`,
    detail: `The line in question: ${found.detail}\nFix the cause without it. If it is right, call give_up with the reason.`,
    patch: await git.patch(baseTree, await git.edit(baseTree, edits)),
  };
}

export function countFindings(trials: Trials, run: CheckRun): Finding[] {
  if (!runsTests(run.check) || run.command !== run.check.command) return [];
  const before = trials.before(run.check)?.tests ?? 0;
  const finding = (kind: string, what: string) => [{ kind, file: '', detail: `${named(run.command)} ${what}.` }];
  if (trials.ground.commands.reportedFailures(run) > 0) {
    return finding('failures in a passing run', 'exits with 0, but its output reports failing tests');
  }
  if (run.tests === 0 || (run.tests === undefined && before > 0)) {
    return finding('no tests ran', `passed, but reports no test as run (${before} at the start)`);
  }
  if (run.tests === undefined || run.tests >= before) return [];
  return finding('fewer tests ran', `ran ${run.tests} of the ${before} tests that it ran at the start`);
}
