import { redactAll } from '../assemble.ts';
import type { Base } from '../goal/evidence.ts';
import type { GoalState } from '../goal/state.ts';
import { Stop } from '../goal/verdict.ts';
import { body, folded, line, output, paragraphs } from '../report/blocks.ts';
import { titleOf, unprovenBody } from '../report/pull-request.ts';
import { fence } from '../text/markdown.ts';
import { runUrl } from './client.ts';
import { buryIfDead } from './conclude.ts';
import { patchFor } from './fork.ts';
import type { Job } from './job.ts';
import { openPullOf, publishPull } from './pulls.ts';
import { pushChange } from './push.ts';
import type { Result } from './runner.ts';
import { fetchWork } from './start.ts';
import { GoalStore } from './store.ts';
import { chooseBranch, fetchBranch, heads } from './target.ts';
import type { Thread } from './thread.ts';

interface Saved {
  job: Job;
  key: string;
  state: GoalState;
  base: Base;
  tree: string;
}

/** `/goal pr`. It always makes a pull request of its own, since unproven work never goes onto a person's branch. */
export async function openUnproven(job: Job, thread: Thread): Promise<Result> {
  const { github, remote } = job;
  const store = new GoalStore(job, String(thread.number));
  const state = await store.load();
  const say = (reason: string): Result => ({ outcome: 'status', reason, state });
  if (await buryIfDead(job, state, thread.number))
    return say('This goal is still running. `/goal stop` ends it and saves its work.');
  const work = state && (await fetchWork(job, store.key, state))?.work;
  if (!state?.base || !work)
    return say(
      state?.pull ? `The work is in #${state.pull.number} already.` : 'There is no saved work in this thread.',
    );

  // After a refused save, the work is older than the state's base.
  const parent = await remote.git.run(['rev-parse', `${work}^`]);
  const base = parent === state.base.commit ? state.base : { commit: parent };
  const saved = { job, key: store.key, state, base, tree: await remote.git.treeOf(work) };
  const pull = thread.isPull && (await github.api.pulls.get({ ...github.repo, pull_number: thread.number })).data;
  if (pull && pull.head.repo?.id !== pull.base.repo.id) {
    const { where, exhibit } = await patchFor(saved, saved);
    const result = say(`This work is not proven.${where}`);
    const shown = exhibit ? [line(exhibit.caption, 600), fence(exhibit.text, 'diff')] : [];
    return { ...result, summary: body([paragraphs(result.reason), ...shown]) };
  }
  if (pull && pull.state !== 'open') return say('This pull request is closed. Reopen it first.');
  try {
    return say(await propose(saved, { thread, onto: pull ? pull.head.ref : (state.baseBranch as string) }));
  } catch (error) {
    if (!(error instanceof Stop)) throw error;
    const { reason, detail } = redactAll(job.runner.redactor, error.ending);
    const next = '**Next:** comment `/goal pr` again when that is done.';
    const summary = body([paragraphs(reason), next, detail && folded('Output', [output(detail)])]);
    return { outcome: error.ending.outcome, reason, state, summary };
  } finally {
    await store.write(state);
  }
}

/** Returns the answer for the thread. */
async function propose(saved: Saved, { thread, onto }: { thread: Thread; onto: string }): Promise<string> {
  const { job, state, base, tree } = saved;
  const { github, remote } = job;
  const { delivered } = state;
  const pushed = delivered?.tree === tree;
  // With `deliver: push`, what was delivered is on the branch that the pull request is for.
  const under = delivered && state.branch === onto ? delivered.commit : undefined;
  if (under && pushed) return `The work is on \`${onto}\` already.`;
  const target: Parameters<typeof chooseBranch>[1] = { branch: '', commit: '' };
  await chooseBranch(saved, target);
  const { branch } = target;
  if (target.follows) return `Someone else has pushed to \`${branch}\`. \`/goal resume\` carries the work onto it.`;
  const tip = await remote.tip(heads(branch));
  const onTop = tip !== undefined && tip === delivered?.commit;
  const open = onTop && pushed && (await openPullOf(github, branch));
  if (open) return `The work is in #${open.number} already.`;

  const title = `Not proven: ${titleOf(state)}`;
  if (!onTop || !pushed) {
    const parent = onTop ? tip : under;
    if (parent) await fetchBranch(job, onTop ? branch : onto, 50);
    const parents = parent ? [parent] : (base.merge?.parents ?? [base.commit]);
    const announce = async (commit: string): Promise<void> => {
      if (!tip || state.pushed.includes(tip)) state.pushed.push(commit);
    };
    const commit = await pushChange(job, { branch, onto, tree, parents, message: `${title}\n`, tip, announce });
    if (!under) state.delivered = onTop ? { commit, tree } : undefined;
  }
  if (!under) state.branch = branch;
  const text = unprovenBody({ state, thread, runUrl: runUrl(github) });
  state.pull = await publishPull(github, { head: branch, base: onto, title, body: text });
  return `The saved work is in #${state.pull.number}, marked "not proven".`;
}
