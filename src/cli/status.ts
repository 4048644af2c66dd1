import type { GoalState } from '../goal/state.ts';
import { logLines } from '../report/log.ts';
import type { Report } from '../report/terminal.ts';
import { leftInPlace, type Session } from './session.ts';
import { isRunning, LocalStore } from './store.ts';

function standing(state: GoalState): string {
  return state.ending?.outcome ?? (isRunning(state) ? 'active' : 'interrupted');
}

export async function status({ local }: Session): Promise<Report & { goal?: string }> {
  const store = new LocalStore(local);
  const [saved, refs] = await Promise.all([store.load(), store.workRefs()]);
  if (!saved) return { outcome: 'status', reason: 'This working tree has no goal.' };
  const { state, next } = saved;
  const { request, contract, limits, ending, holder } = state;
  const goal = standing(state);
  const reason = ending?.reason ?? state.reason;
  const work = state.work && store.workRef(state);
  const earlier = refs.filter((ref) => ref !== work);
  const notes = [
    [request.text, ...request.amendments.map((text) => `Amended: ${text}`)].join('\n'),
    contract && logLines({ type: 'contract', contract, limits }, { verbose: false }),
    reason && `Last reason: ${reason}`,
    await leftInPlace(store, saved),
    earlier.length > 0 &&
      `Earlier work, kept until you delete it with \`git update-ref -d\`:\n  ${earlier.join('\n  ')}`,
  ];
  return {
    outcome: 'status',
    reason: goal === 'active' ? `◎ goal active, in process ${holder?.run}` : `goal: ${goal}`,
    goal,
    state,
    work,
    notes: notes.filter((note): note is string => Boolean(note)),
    next: goal === 'interrupted' ? ['To go on:\n  goalpost resume'] : next,
  };
}
