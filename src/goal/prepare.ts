import { type Contract, isGate } from './contract.ts';
import type { Goal, Stage, Start } from './ports.ts';
import { allGreen, findSurprises, proofMs, type Surprise, standingFailures } from './surprises.ts';
import { type Ending, Stop } from './verdict.ts';

/** Gets a contract and its baseline, and freezes it. Throws `Stop` when a person has to act first. */
export async function prepare(goal: Goal): Promise<Stage> {
  const { state, budget, host, emit } = goal;
  const frozen = state.planned === state.request.amendments.length ? state.contract : undefined;
  let stage = await measure(goal, frozen ?? (await plan(goal, state.contract)));
  let surprises = surprisesOf(goal, stage);
  if (surprises.length > 0 && !frozen) {
    const texts = surprises.map(({ text }) => text);
    stage = await measure(goal, await plan(goal, stage.contract, texts));
    surprises = surprisesOf(goal, stage);
  }
  const blocker = surprises.find(({ ending }) => ending)?.ending;
  if (blocker) throw new Stop(blocker);

  const { contract, baseline } = stage;
  // Green here and red there: only hosted CI can show that the failure is gone.
  if (contract.aboutCi && allGreen(baseline) && standingFailures(host.hosted).length > 0) contract.needsCi = true;
  state.contract = contract;
  state.planned = state.request.amendments.length;
  budget.update();
  budget.holdBack({ proofMs: proofMs(baseline), verdictUsd: goal.evaluator.reserveUsd });
  emit({ type: 'contract', contract, limits: state.limits });
  return stage;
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
  return answer.contract;
}

function surprisesOf({ host, budget }: Goal, { contract, baseline, base }: Stage): Surprise[] {
  // Conflict markers can break anything, and removing them is the work.
  if (base.merge?.conflicts.length) return [];
  return findSurprises(contract, baseline, host.hosted, budget.msLeft());
}

export function changesNothing({ base, baseTree }: Stage, tree: string): boolean {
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
