import { isDeepStrictEqual } from 'node:util';
import type { Contract } from '../goal/contract.ts';
import type { Base } from '../goal/evidence.ts';
import type { GoalState } from '../goal/state.ts';
import { standingFailures } from '../goal/surprises.ts';
import { Stop } from '../goal/verdict.ts';
import { Delivered } from './delivered.ts';
import type { GoalRun } from './gather.ts';
import type { Ground } from './host.ts';
import { wasMerged } from './pulls.ts';
import { fetchWork, type Work } from './start.ts';
import { fetchBranch, heads } from './target.ts';

/** What an earlier run left to go on from. */
export interface Earlier {
  /** Set when the work must stay where it is. */
  base?: Base;
  saved?: Work;
}

/** How far behind a branch's tip the delivered commit is looked for. */
const DEPTH = 50;

/** Finds the saved work, and what people have done since with the part of it that was delivered. */
export async function followUp(run: GoalRun, ground: Ground, contract: Contract): Promise<Earlier> {
  const { job, key, state, signal } = run;
  const { remote, github } = job;
  const { target } = ground;
  const { delivered, pull } = state;
  const saved = await fetchWork(job, key, state);
  if (saved) await remote.fetchLargeFiles(saved.from, saved.work, signal);
  if (!delivered || target.way === 'patch') return { saved };

  const { branch } = target;
  const merged = target.way === 'propose' && (await wasMerged(github, { pull, branch, commit: delivered.commit }));
  const tip = await remote.tip(heads(branch));
  if (tip) await fetchBranch(job, branch, DEPTH);
  // Delivered work stays on its base: a new push would throw away CI's approval and its result.
  if (!merged && tip === delivered.commit) return { base: state.base, saved };

  const takenOver = merged || tip === target.commit;
  const complete = !saved || (await remote.git.treeOf(saved.work)) === delivered.tree;
  if (takenOver && complete && contract.needsCi && !isAmended(state, contract))
    await leaveToCi(run, ground, { contract, branch: merged ? target.onto : branch });
  state.delivered = undefined;
  if (merged) state.pull = undefined;
  if (!takenOver || !saved) return { saved };
  // What people made of the delivered part stands, even if they undid it. Only later work is carried over.
  return { saved: (await remote.git.has(delivered.tree)) ? { from: delivered.tree, work: saved.work } : saved };
}

function isAmended({ contract: frozen }: GoalState, contract: Contract): boolean {
  const asks = (some?: Contract) => [some?.checks.map(({ command }) => command), some?.criteria, some?.invariants];
  return !isDeepStrictEqual(asks(frozen), asks(contract));
}

/** Ends the goal, unless CI has failures on the branch that the worker will be shown. */
async function leaveToCi(run: GoalRun, ground: Ground, on: { contract: Contract; branch: string }): Promise<void> {
  const { contract, branch } = on;
  const ci = await new Delivered(run, ground).wait(contract, { commit: ground.target.commit, branch, dispatched: [] });
  const known = new Set(standingFailures(ground.hosted).map(({ url }) => url));
  if (ci.state === 'red' && standingFailures(ci.hosted).some(({ url }) => known.has(url))) return;
  for (const text of ci.notes) run.emit({ type: 'note', text });
  if (ci.state === 'green')
    throw new Stop({ outcome: 'met', reason: `The change is on \`${branch}\`, and hosted CI passes there.` });
  const next = ci.state === 'red' ? ' Resume again to work on that.' : '';
  throw new Stop({ outcome: 'needs-input', reason: `Only hosted CI can prove this goal. ${ci.why}${next}` });
}
