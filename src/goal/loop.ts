import { Fault, messageOf } from './errors.ts';
import type { Proof } from './evidence.ts';
import { askPerson, decide, notReproduced } from './judge.ts';
import type { Feedback, Goal, Stage, Turn } from './ports.ts';
import { changesNothing, endsAtOnce, measure, prepare } from './prepare.ts';
import { type Ending, Stop, withLastVerdict } from './verdict.ts';

const MAX_IDLE_TURNS = 3;
const SAVE_EVERY_USD = 0.5;

/** Works, proves and judges until the goal ends. May throw: `endingOf` makes an ending of whatever it throws. */
export async function pursue(goal: Goal): Promise<Ending> {
  const { state, prover, host, store, emit } = goal;
  let stage = await prepare(goal);
  const atOnce = endsAtOnce(goal, stage);
  if (atOnce) return atOnce;
  await begin(goal, stage);
  // Saved work, a clean merge and rebased work are proven before any turn is paid for.
  let turn: Turn | undefined = changesNothing(stage, stage.tree) ? undefined : { tree: stage.tree };
  let feedback: Feedback | undefined;
  let proof: Proof | undefined;

  for (;;) {
    turn ??= await work(goal, proof?.tree ?? stage.tree, feedback);
    if (turn.limit && turn.tree === (proof?.tree ?? stage.tree)) return lastWord(goal, proof, turn.limit);
    const insists = turn.tree === proof?.tree;
    emit({ type: 'phase', phase: 'proving' });
    [proof] = await Promise.all([prover.prove(turn.tree, state.demonstrations), store.save(turn.tree)]);
    const decision = await decide(goal, stage, proof, { ...turn, insists });
    state.rejected = decision.kind === 'met' ? undefined : turn.tree;
    if (decision.kind === 'ended') return decision.ending;
    if (decision.kind === 'not-met') feedback = decision.feedback;
    else {
      record(goal, 'met', decision.verdict.reason);
      emit({ type: 'phase', phase: 'delivering' });
      const delivery = await host.deliver({ stage, proof, verdict: decision.verdict });
      if (delivery.kind === 'ended') return delivery.ending;
      if (delivery.kind === 'moved') {
        stage = await measure(goal, stage.contract, delivery.start);
        await begin(goal, stage);
        [turn, proof] = [{ tree: stage.tree }, undefined];
        continue;
      }
      feedback = delivery.feedback;
    }
    record(goal, 'not_met', feedback.reason);
    if (turn.limit) return lastWord(goal, proof, turn.limit);
    const end = stalled(goal) ?? goal.budget.reached()?.ending;
    if (end) return notReproduced(goal, stage, proof.tree, feedback.reason) ?? lastWord(goal, proof, end);
    turn = undefined;
  }
}

export function endingOf(error: unknown, signal: AbortSignal): Ending {
  // Whatever an abort broke on its way out, the abort is the cause.
  const cause = signal.aborted ? signal.reason : error;
  if (cause instanceof Stop) return cause.ending;
  const shared = cause instanceof Fault && cause.options.shared;
  return { outcome: 'error', reason: messageOf(cause), shared, transient: shared || !(cause instanceof Fault) };
}

async function begin({ state, worker, store }: Goal, stage: Stage): Promise<void> {
  state.base = stage.base;
  if (stage.conflicts.length > 0) state.conflicted = true;
  for (const tree of [stage.baseTree, stage.tree]) if (!state.seenTrees.includes(tree)) state.seenTrees.push(tree);
  await Promise.all([worker.begin(stage), store.saveSoon(stage.tree)]);
}

async function work({ state, budget, worker, store, emit }: Goal, tree: string, feedback?: Feedback): Promise<Turn> {
  const limit = budget.reached()?.ending;
  if (limit) return { tree, limit };
  const { calls } = budget;
  let savedAt = state.spent.usd;
  const checkpoint = async (): Promise<void> => {
    if (state.spent.usd - savedAt < SAVE_EVERY_USD) return;
    savedAt = state.spent.usd;
    await store.save(await worker.take());
  };
  emit({ type: 'turn', turn: ++state.spent.turns });
  try {
    const turn = await worker.turn(feedback, checkpoint);
    const isNew = !state.seenTrees.includes(turn.tree);
    if (isNew) state.seenTrees.push(turn.tree);
    state.idleTurns = isNew ? 0 : state.idleTurns + 1;
    return turn;
  } finally {
    // A turn in which the model never answered was not taken.
    if (budget.calls === calls) state.spent.turns -= 1;
  }
}

function record({ state, store, emit }: Goal, verdict: 'met' | 'not_met', reason: string): void {
  state.reason = reason;
  emit({ type: 'verdict', verdict, reason });
  void store.saveSoon();
}

function stalled({ state }: Goal): Ending | undefined {
  if (state.idleTurns < MAX_IDLE_TURNS) return undefined;
  return { outcome: 'stalled', reason: `${MAX_IDLE_TURNS} turns in a row brought no new change.` };
}

/** A goal that runs out while it waits on a person's decision ends by asking for it. */
function lastWord({ state }: Goal, proof: Proof | undefined, end: Ending): Ending {
  return (proof?.failure && askPerson(proof.failure)) ?? withLastVerdict(end, state.reason);
}
