import { ALLOW_GOALPOSTS } from './contract.ts';
import type { Failure, Proof } from './evidence.ts';
import type { Case, Feedback, Goal, Stage, Turn } from './ports.ts';
import { changesNothing } from './prepare.ts';
import { allGreen } from './surprises.ts';
import type { Ending, Verdict } from './verdict.ts';

export type Decision =
  { kind: 'met'; verdict: Verdict } | { kind: 'not-met'; feedback: Feedback } | { kind: 'ended'; ending: Ending };

/** The checks decide first: the evaluator can veto a pass, and can never excuse a failure. */
export async function decide(
  goal: Goal,
  stage: Stage,
  proof: Proof,
  turn: Turn & { insists: boolean },
): Promise<Decision> {
  const { failure } = proof;
  const forPerson = failure && (turn.insists || turn.gaveUp !== undefined) && askPerson(failure, turn.gaveUp);
  if (forPerson) return { kind: 'ended', ending: forPerson };
  if (failure && turn.gaveUp === undefined) return { kind: 'not-met', feedback: failure };

  const verdict = await judge(goal, { stage, proof, gaveUp: turn.gaveUp });
  const { reason } = verdict;
  if (verdict.verdict === 'impossible') return { kind: 'ended', ending: { outcome: 'impossible', reason } };
  if (verdict.verdict === 'needs_input') return { kind: 'ended', ending: { outcome: 'needs-input', reason } };
  if (failure) {
    const advice = verdict.verdict === 'not_met' ? `The evaluator sees a way forward: ${reason}\n\n` : '';
    return { kind: 'not-met', feedback: { reason: failure.reason, detail: advice + failure.detail } };
  }
  const unmet = verdict.criteria.filter(({ met }) => !met);
  if (verdict.verdict === 'not_met' || unmet.length > 0) {
    const detail = unmet.map(({ criterion, evidence }) => `Not met: ${criterion} (${evidence})`).join('\n');
    return { kind: 'not-met', feedback: { reason: verdict.verdict === 'met' ? detail : reason, detail } };
  }
  if (!changesNothing(stage, proof.tree)) return { kind: 'met', verdict };
  return {
    kind: 'ended',
    ending: notReproduced(goal, stage, proof.tree, reason) ?? { outcome: 'already-met', reason },
  };
}

async function judge({ state, evaluator, emit }: Goal, evidence: Case): Promise<Verdict> {
  const fingerprint = evaluator.fingerprint(evidence);
  if (state.judged?.evidence !== fingerprint) {
    emit({ type: 'phase', phase: 'judging' });
    state.judged = { evidence: fingerprint, verdict: await evaluator.judge(evidence) };
  }
  return state.judged.verdict;
}

/** The ending for a change that only a person may allow. */
export function askPerson({ kind, reason, patch }: Failure, account?: string): Ending | undefined {
  const said = account ? ` The worker says: ${account}` : '';
  if (kind === 'goalposts') {
    return {
      outcome: 'needs-input',
      reason: `${reason} That needs your approval.${said}`,
      exhibit: patch ? { caption: 'This is the change to decide on:', language: 'diff', text: patch } : undefined,
      amendment: ALLOW_GOALPOSTS,
    };
  }
  if (kind !== 'protected' || !patch) return undefined;
  return {
    outcome: 'needs-input',
    reason: `The fix belongs in files that Goalpost never changes. ${reason}${said}`,
    exhibit: { caption: 'Apply this patch yourself, with `git apply`:', language: 'diff', text: patch },
  };
}

/** A green suite does not show that a reported failure is gone. */
export function notReproduced({ state }: Goal, stage: Stage, tree: string, why: string): Ending | undefined {
  const reported = state.request.kind === 'issue' || stage.contract.needsCi;
  if (!reported || !changesNothing(stage, tree) || !allGreen(stage.baseline)) return undefined;
  return {
    outcome: 'needs-input',
    reason: `Goalpost could not reproduce the problem, and changed nothing. Add the steps or the input that show it. ${why}`,
  };
}
