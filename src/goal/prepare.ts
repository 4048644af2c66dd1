import { type Check, type Contract, isGate } from './contract.ts';
import type { Goal, Stage, Start } from './ports.ts';
import { allGreen, findSurprises, proofMs, type Surprise, standingFailures } from './surprises.ts';
import { type Ending, Stop, withLastVerdict } from './verdict.ts';

/** Gets a contract and its baseline, and freezes it. Throws `Stop` when a person has to act first. */
export async function prepare(goal: Goal): Promise<Stage> {
  const { state, budget, host, emit } = goal;
  const frozen = state.planned === state.request.amendments.length ? state.contract : undefined;
  const stage = frozen ? await resume(goal, frozen) : await draft(goal);
  const blocker = surprisesOf(goal, stage).find(({ ending }) => ending);
  // Checks that fitted before have not become slower: the goal's time has run out.
  if (blocker?.slow && (frozen || budget.reached())) throw atLimit(goal, budget.reached() ?? budget.stop('minutes'));
  if (blocker?.ending) throw new Stop(blocker.ending);

  const { contract, baseline } = stage;
  // Green here and red there: only hosted CI can show that the failure is gone.
  if (contract.aboutCi && allGreen(baseline) && standingFailures(host.hosted).length > 0) contract.needsCi = true;
  if (!frozen) state.rejected = undefined;
  state.contract = contract;
  state.planned = state.request.amendments.length;
  budget.holdBack({ proofMs: proofMs(baseline), verdict: goal.evaluator.reserve });
  emit({ type: 'contract', contract, limits: state.limits });
  return stage;
}

async function draft(goal: Goal): Promise<Stage> {
  const stage = await measure(goal, await plan(goal, goal.state.contract));
  const surprises = surprisesOf(goal, stage).map(({ text }) => text);
  if (surprises.length === 0) return stage;
  const second = await plan(goal, stage.contract, surprises);
  if (stage.baseline.broken || whatRuns(second) !== whatRuns(stage.contract)) return measure(goal, second);
  // A slow suite is not run again for the sake of a narrow version. The prover holds these very objects.
  const { checks } = stage.contract;
  for (const [index, check] of checks.entries()) Object.assign(check, second.checks[index]);
  for (const [index, run] of stage.baseline.checks.entries()) run.check = checks[index] as Check;
  Object.assign(stage.contract, second, { checks });
  return stage;
}

function whatRuns({ setup, build, checks, mergeBase }: Contract): string {
  const runs = checks.map((check) => [check.command, check.expect, check.static, check.repeat]);
  return JSON.stringify([setup, build, runs, mergeBase]);
}

/** With no turn to be had, only unjudged work or a new base is worth a baseline. */
async function resume(goal: Goal, contract: Contract): Promise<Stage> {
  const { state, budget, host } = goal;
  const start = await host.start(contract);
  const judged = changesNothing(start, start.tree) || start.tree === state.rejected;
  const limit = judged && start.base.commit === state.base?.commit && budget.reached();
  if (limit) throw atLimit(goal, limit);
  return measure(goal, contract, start);
}

function atLimit({ state }: Goal, { ending }: Stop): Stop {
  return new Stop(withLastVerdict(ending, state.reason));
}

export async function measure(goal: Goal, contract: Contract, from?: Start): Promise<Stage> {
  const start = from ?? (await goal.host.start(contract));
  goal.emit({ type: 'phase', phase: 'baseline' });
  const baseline = await goal.prover.baseline(contract, start.base);
  goal.emit({ type: 'baseline', baseline });
  return { ...start, contract, baseline };
}

async function plan(goal: Goal, previous?: Contract, surprises?: string[]): Promise<Contract> {
  goal.emit({ type: 'phase', phase: 'planning' });
  const answer = await goal.planner.plan(previous, surprises);
  if ('question' in answer) throw new Stop({ outcome: 'needs-input', reason: answer.question });
  goal.budget.adopt(answer.contract.limits);
  return answer.contract;
}

function surprisesOf({ state, host, budget }: Goal, { contract, baseline, base }: Stage): Surprise[] {
  // Conflict markers can break anything, and removing them is the work.
  if (base.merge?.conflicts.length) return [];
  // A goal that has begun may have work to prove, however little time is left. The budget alone ends it.
  const msLeft = state.contract ? Number.POSITIVE_INFINITY : budget.msLeft();
  return findSurprises(contract, baseline, host.hosted, msLeft);
}

export function changesNothing({ base, baseTree }: Start, tree: string): boolean {
  return tree === baseTree && !base.merge;
}

/** The ending of a goal that needs no turn. */
export function endsAtOnce({ host }: Goal, stage: Stage): Ending | undefined {
  const { contract, baseline } = stage;
  const provable = contract.checks.some(isGate) && contract.criteria.length === 0 && !contract.needsCi;
  if (!provable || stage.base.merge || !allGreen(baseline)) return undefined;
  const open = contract.aboutCi && host.hosted?.checks.find(({ state }) => state !== 'passed');
  if (open) {
    const why = open.needsPerson ? 'needs a person' : `is ${open.state}`;
    return { outcome: 'needs-input', reason: `Every check passes here, but the hosted check \`${open.name}\` ${why}.` };
  }
  return { outcome: 'already-met', reason: 'Every check already passes, so nothing was changed.' };
}
