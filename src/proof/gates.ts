import { type Check, isGate } from '../goal/contract.ts';
import type { CheckRun, Failure, Finding, Proof, Run } from '../goal/evidence.ts';
import type { TreeChange } from '../workspace/git.ts';
import { passed } from './commands.ts';
import { failedRuns, movedGoalposts, outputs, redChecks, rewritten, whatHappened } from './failures.ts';
import { isLock, isTest } from './file-kinds.ts';
import { narrowedTo } from './narrow.ts';
import { withOriginalDefinitions } from './original-definitions.ts';
import { withOriginalTests, withTestChangesAlone } from './original-tests.ts';
import { inFull, redGates, type Step, type Trial, type Trials } from './trials.ts';
import { named } from './wording.ts';

export type Judgement = Pick<Proof, 'failure' | 'checks' | 'findings' | 'withoutFix'>;

const runsTests = (check: Check) => check.expect === 'success' && !check.static;

/** Puts a tree through every gate, cheapest first, and gathers the evidence if it passes them all. */
export async function judge(trials: Trials, tree: string, changes: TreeChange[]): Promise<Judgement> {
  const { commands, contract } = trials.ground;
  const trial = await runContract(trials, tree, changes);
  const checks = contract.checks.flatMap((check) => trial.checks.findLast((run) => run.check === check) ?? []);
  const findings = checks.filter(passed).flatMap((run) => countFindings(trials, run));
  const ending = (failure: Failure) => ({ failure, checks, findings, withoutFix: [] });
  if (failedRuns(trial).length > 0) return ending(await redChecks(commands, trial));
  if (changes.length === 0) return { checks, findings, withoutFix: [] };

  const changed = new Set(changes.map(({ path }) => path));
  // Installers reorder lock files as they please.
  const touched = trial.rewritten.filter((path) => !isLock(path));
  const own = touched.filter((path) => changed.has(path));
  if (own.length > 0) return ending(rewritten(own));
  for (const file of touched.filter((path) => !trials.baseline.rewritten.includes(path))) {
    if (isTest(file)) return ending(rewritten([file]));
    findings.push({
      kind: 'file changed by a check',
      file,
      detail: 'The checks ran on a version that is not delivered.',
    });
  }

  const failure = await holdToOriginals(trials, { tree, changes, checks, findings });
  return failure ? ending(failure) : { checks, findings, withoutFix: await withoutFix(trials, changes) };
}

async function runContract(trials: Trials, tree: string, changes: TreeChange[]): Promise<Trial> {
  if (changes.length === 0) return trials.baseline;
  const { checks } = trials.ground.contract;
  const narrowed = checks.filter((check) => check.narrow && check.narrow !== check.command && trials.isSlow(check));
  const quick = checks.map((check) => ({
    check,
    command: narrowed.includes(check) ? (check.narrow as string) : check.command,
  }));
  return steadily(trials, tree, [...quick, ...narrowed.map(inFull)], { watch: true });
}

/**
 * Runs the steps, and once more if all that failed was green at baseline. The second try has a view of its own, or a
 * check could fail, leave a file behind, and pass because of it.
 */
async function steadily(trials: Trials, tree: string, steps: Step[], options: { watch?: boolean } = {}) {
  const first = await trials.run(tree, steps, options);
  const red = redGates(first.checks);
  const mayBeFlaky = ({ check, status, repeats }: CheckRun) =>
    trials.wasGreen(check) && check.expect === 'success' && status === 'failed' && !repeats;
  if (red.length === 0 || !red.every(mayBeFlaky)) return first;
  const second = await trials.run(tree, steps, { ...options, again: true });
  const flaky = (run: CheckRun) => passed(run) && red.some(({ check }) => check === run.check);
  return { ...second, checks: second.checks.map((run) => (flaky(run) ? { ...run, flaky: true } : run)) };
}

async function holdToOriginals(
  trials: Trials,
  proof: { tree: string; changes: TreeChange[]; checks: CheckRun[]; findings: Finding[] },
): Promise<Failure | undefined> {
  const { git, commands, contract, base, baseTree } = trials.ground;
  const changes = proof.changes.filter(({ path }) => !base.merge?.conflicts.includes(path));
  const gates = contract.checks.filter((check) => isGate(check) && !isNew(trials, check));
  const moved = async (what: 'tests' | 'definitions', from: string, to: string, runs: Run[]) => {
    const paths = (await git.changes(from, to)).map(({ path }) => path);
    const edits = changes.filter(({ path }) => paths.includes(path)).map(({ path, after }) => ({ path, ...after }));
    // A manifest that was put back is printed anew, so its real change reads better.
    const patch = what === 'tests' ? git.patch(from, to) : git.patch(baseTree, await git.edit(baseTree, edits));
    return movedGoalposts(commands, { what, runs, paths, patch: await patch });
  };
  let { checks } = proof;

  const job = { baseTree, tree: proof.tree, changes, contract };
  const defined = await withOriginalDefinitions(git, { ...job, hooksOnly: contract.definitionsMayChange });
  if (defined !== proof.tree && gates.length > 0) {
    const trial = await steadily(trials, defined, leadingUpTo(trials, gates.map(inFull)));
    const red = failuresOf(trial, gates);
    if (red.length > 0) return moved('definitions', defined, proof.tree, red);
    checks = trial.checks;
  }

  // On top of the original definitions, or a changed test and a changed script could cover for each other.
  const tested = await withOriginalTests(git, defined, changes);
  const held = gates.filter((check) => runsTests(check) && !trials.wasGreen(check));
  const strict = contract.testsMayChange ? [] : held;
  if (tested !== defined && strict.length > 0) {
    const trial = await trials.run(tested, leadingUpTo(trials, strict.map(inFull)));
    const red = failuresOf(trial, strict);
    if (red.length > 0) return moved('tests', tested, defined, red);
    checks = trial.checks;
  }
  for (const run of checks.filter(({ check }) => held.includes(check))) {
    const failure = await hollowPass(trials, run, changes);
    if (failure) return failure;
  }

  const green = gates.filter((check) => runsTests(check) && trials.wasGreen(check));
  const steps = affordable(trials, green, (check) => check.narrow);
  if (tested === defined || steps.length === 0) return undefined;
  for (const run of failuresOf(await trials.run(tested, leadingUpTo(trials, steps)), green)) {
    const detail = `With the original tests, ${whatHappened(run)}:\n${await commands.output(run, 1500)}`;
    proof.findings.push({ kind: 'original test fails', file: '', detail });
  }
  return undefined;
}

/** The work creates this check, so it has no original. */
function isNew(trials: Trials, check: Check): boolean {
  const before = trials.before(check);
  return check.atStart === 'missing' && (before?.status === 'could-not-run' || before?.tests === 0);
}

function failuresOf(trial: Trial, checks: Check[]): Run[] {
  return failedRuns({ ...trial, checks: trial.checks.filter((run) => checks.includes(run.check)) });
}

/** The steps, with the quick checks that come before them in the contract, since one may build what they need. */
function leadingUpTo(trials: Trials, steps: Step[]): Step[] {
  const { checks } = trials.ground.contract;
  const last = checks.findLastIndex((check) => steps.some((step) => step.check === check));
  const mayBuild = (check: Check) => check.expect === 'success' && !check.repeat && !trials.isSlow(check);
  return checks
    .slice(0, last + 1)
    .flatMap((check) => steps.find((step) => step.check === check) ?? (mayBuild(check) ? inFull(check) : []));
}

/** Steps for a run that is evidence and no gate: a slow check is narrowed, or left out when time is short. */
function affordable(trials: Trials, checks: Check[], narrow: (check: Check) => string | undefined): Step[] {
  return checks.flatMap((check) => {
    if (!trials.isSlow(check)) return inFull(check);
    const command = narrow(check);
    if (command) return { check, command };
    return trials.ground.timeLeftMs() > 2000 * trials.seconds(check) ? inFull(check) : [];
  });
}

/** A check that was red and now exits with 0, although its own output shows that the tests did not pass. */
async function hollowPass(trials: Trials, run: CheckRun, changes: TreeChange[]): Promise<Failure | undefined> {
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
  const mayBeUnread = run.tests === undefined && contract.definitionsMayChange && changes.length > 0;
  if (!run.tests && !mayBeUnread) return failure('checks', `no test ran, where ${before.tests} ran at the start`);
  if (contract.testsMayChange || contract.definitionsMayChange || (run.tests ?? 0) >= before.tests) return undefined;
  return failure('goalposts', `only ${run.tests} of the ${before.tests} original tests ran`);
}

function countFindings(trials: Trials, run: CheckRun): Finding[] {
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

async function withoutFix(trials: Trials, changes: TreeChange[]): Promise<Run[]> {
  const { git, contract, base, baseTree } = trials.ground;
  const green = contract.checks.filter((check) => runsTests(check) && trials.wasGreen(check));
  if (green.length === 0 || base.merge?.conflicts.length) return [];
  const { tree, paths } = await withTestChangesAlone(git, baseTree, changes);
  const steps = affordable(trials, green, (check) => narrowedTo(check.command, paths) ?? check.narrow);
  if (paths.length === 0 || steps.length === 0) return [];
  const trial = await trials.run(tree, leadingUpTo(trials, steps));
  return trial.broken ? [trial.broken] : trial.checks.filter((run) => green.includes(run.check));
}
