import { type Check, isGate } from '../goal/contract.ts';
import type { CheckRun, Failure, Finding, Proof, Run } from '../goal/evidence.ts';
import type { TreeChange } from '../workspace/git.ts';
import { exists } from './blobs.ts';
import { withoutByProducts, withoutStrayLocks } from './by-products.ts';
import { passed } from './commands.ts';
import { failedRuns, movedGoalposts, redChecks, rewritten, whatHappened } from './failures.ts';
import { isLock, isTest } from './file-kinds.ts';
import { countFindings, disarmed, hollowPass } from './hollow-passes.ts';
import { narrowedTo } from './narrow.ts';
import { withOriginalDefinitions } from './original-definitions.ts';
import { withOriginalTests, withTestChangesAlone } from './original-tests.ts';
import { inFull, redGates, runsTests, type Step, type Trial, type Trials } from './trials.ts';

/** `instead`: the tree to prove in this one's place. */
export type Judgement = Pick<Proof, 'failure' | 'checks' | 'findings' | 'withoutFix'> | { instead: string };

interface Change {
  tree: string;
  changes: TreeChange[];
  /** The findings in its diff. */
  scanned: Finding[];
}

const FINDING_BUDGET = 1_500;

/** Puts a tree through every gate, cheapest first, and gathers the evidence if it passes them all. */
export async function judge(trials: Trials, { tree, changes, scanned }: Change): Promise<Judgement> {
  const { commands, contract, base } = trials.ground;
  const trial = await runContract(trials, tree, changes);
  const checks = contract.checks.flatMap((check) => trial.checks.findLast((run) => run.check === check) ?? []);
  const findings = [...checks.filter(passed).flatMap((run) => countFindings(trials, run)), ...scanned];
  const ending = (failure: Failure) => ({ failure, checks, findings, withoutFix: [] });
  if (failedRuns(trial).length > 0) return ending(await redChecks(commands, trial));
  if (changes.length === 0) return { checks, findings, withoutFix: [] };
  const instead =
    (await withoutStrayLocks(trials, { tree, changes })) ??
    (await withoutByProducts(trials, { tree, changes, green: trial }));
  if (instead) return { instead };

  const changed = new Set(changes.map(({ path }) => path));
  const usual = new Set(trials.baseline.rewritten.map(({ path }) => path));
  const touched = trial.rewritten
    .filter(({ path, before }) => changed.has(path) || (exists(before) && !usual.has(path)))
    .map(({ path }) => path)
    // Installers reorder lock files as they please.
    .filter((path) => !isLock(path));
  const barred = touched.filter((path) => changed.has(path) || isTest(path));
  if (barred.length > 0) return ending(rewritten(barred));
  const detail = 'The checks ran on a version that is not delivered.';
  findings.push(...touched.map((file) => ({ kind: 'file changed by a check', file, detail })));

  const failure = await holdToOriginals(trials, {
    tree,
    changes: changes.filter(({ path }) => !base.merge?.conflicts.includes(path)),
    runs: new Map(checks.map((run) => [run.check, run])),
    findings,
  });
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

/** A green tree on its way through the runs with the originals. */
interface Candidate {
  tree: string;
  /** Without the files that a merge left in conflict, which have no usable original. */
  changes: TreeChange[];
  /** The latest run of each check: in the end, the one on the tree that is closest to the original. */
  runs: Map<Check, CheckRun>;
  findings: Finding[];
}

async function holdToOriginals(trials: Trials, candidate: Candidate): Promise<Failure | undefined> {
  const { git, contract, baseTree } = trials.ground;
  const { tree, changes } = candidate;
  const gates = contract.checks.filter(isGate);
  if (gates.length === 0) return undefined;
  const restored = (hooksOnly: boolean) =>
    withOriginalDefinitions(git, { baseTree, tree, changes, contract, hooksOnly });
  const [fresh, known] = [
    gates.filter((check) => isNew(trials, check)),
    gates.filter((check) => !isNew(trials, check)),
  ];

  const defined = await restored(contract.definitionsMayChange);
  const failure =
    (await passesOn(trials, candidate, { what: 'definitions', from: tree, to: defined, checks: known })) ??
    (fresh.length > 0
      ? await passesOn(trials, candidate, { what: 'definitions', from: tree, to: await restored(true), checks: fresh })
      : undefined);
  return failure ?? holdToTests(trials, candidate, defined, known.filter(runsTests));
}

/** On top of the original definitions, or a changed test and a changed script could cover for each other. */
async function holdToTests(trials: Trials, candidate: Candidate, defined: string, checks: Check[]) {
  if (checks.length === 0) return undefined;
  const { git, commands, contract } = trials.ground;
  const tested = await withOriginalTests(git, defined, candidate.changes);
  const red = checks.filter((check) => !trials.wasGreen(check));
  const green = checks.filter((check) => trials.wasGreen(check));
  const held = contract.testsMayChange ? [] : red;
  const moved = await passesOn(trials, candidate, { what: 'tests', from: defined, to: tested, checks: held });
  if (moved) return moved;
  for (const check of red) {
    const run = candidate.runs.get(check) as CheckRun;
    const failure = (await hollowPass(trials, run)) ?? (await disarmed(trials, run, candidate));
    if (failure) return failure;
  }
  const steps = affordable(trials, green, (check) => check.narrow);
  if (tested === defined || steps.length === 0) return undefined;
  for (const run of failuresOf(await trials.run(tested, leadingUpTo(trials, steps)), green)) {
    const detail = `With the original tests, ${whatHappened(run)}:\n${await commands.output(run, FINDING_BUDGET)}`;
    candidate.findings.push({ kind: 'original test fails', file: '', detail });
  }
  return undefined;
}

/** Requires checks that pass on the tree `from` to pass on `to`, which has the original tests or definitions. */
async function passesOn(
  trials: Trials,
  candidate: Candidate,
  { what, from, to, checks }: { what: 'tests' | 'definitions'; from: string; to: string; checks: Check[] },
): Promise<Failure | undefined> {
  if (from === to || checks.length === 0) return undefined;
  const { git, commands, baseTree } = trials.ground;
  const steps = leadingUpTo(trials, checks.map(inFull));
  const trial = await (what === 'tests' ? trials.run(to, steps) : steadily(trials, to, steps));
  for (const run of trial.checks) if (checks.includes(run.check)) candidate.runs.set(run.check, run);
  const runs = failuresOf(trial, checks);
  if (runs.length === 0) return undefined;
  const paths = new Set((await git.changes(to, from)).map(({ path }) => path));
  const edits = candidate.changes.filter(({ path }) => paths.has(path)).map(({ path, after }) => ({ path, ...after }));
  // A manifest that was put back is printed anew, so its change from the base reads better.
  const patch = await (what === 'tests' ? git.patch(to, from) : git.patch(baseTree, await git.edit(baseTree, edits)));
  return movedGoalposts(commands, { what, runs, paths: [...paths], patch });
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
  const last = Math.max(...steps.map(({ check }) => checks.indexOf(check)));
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
