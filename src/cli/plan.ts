import type { Goal } from '../goal/ports.ts';
import { endsAtOnce, prepare } from '../goal/prepare.ts';
import type { Ending } from '../goal/verdict.ts';
import type { Report } from '../report/terminal.ts';
import { refuseIfRunning } from './run.ts';
import { attemptHere, needsGitHub, newGoal, type Session, whenReady } from './session.ts';
import { LocalStore } from './store.ts';

const PROVABLE = 'This condition can be proven here. Nothing was changed: `goalpost run` does the work.';

async function planOnly(goal: Goal): Promise<Ending> {
  const stage = await prepare(goal);
  return needsGitHub(stage.contract) ?? endsAtOnce(goal, stage) ?? { outcome: 'status', reason: PROVABLE };
}

/** Gets the contract and its baseline. It saves nothing, so a saved goal stays as it is. */
export function plan(session: Session): Promise<Report> {
  return whenReady(session, async (ready) => {
    if (!ready.settings.sandbox) refuseIfRunning(await new LocalStore(ready.local).load({ replacing: true }));
    const state = newGoal(ready);
    const { ending, notes, cleanUp } = await attemptHere(ready, { state, run: planOnly, persist: async () => {} });
    await cleanUp();
    return { ...ending, state, notes };
  });
}
