import { Stop } from '../goal/verdict.ts';
import { body, line, paragraphs } from '../report/blocks.ts';
import { titleOf, unprovenBody } from '../report/pull-request.ts';
import { fence } from '../text/markdown.ts';
import { runUrl } from './client.ts';
import { buryIfDead } from './conclude.ts';
import { patchFor } from './fork.ts';
import type { Job } from './job.ts';
import { publishPull } from './pulls.ts';
import { pushChange } from './push.ts';
import type { Result } from './runner.ts';
import { fetchWork } from './start.ts';
import { GoalStore } from './store.ts';
import { chooseBranch, fetchBranch, heads } from './target.ts';
import type { Thread } from './thread.ts';

/** `/goal pr`. It always makes a pull request of its own, since unproven work never goes onto a person's branch. */
export async function openUnproven(job: Job, thread: Thread): Promise<Result> {
  const { github, remote } = job;
  const store = new GoalStore(job, String(thread.number));
  const state = await store.load();
  const say = (reason: string): Result => ({ outcome: 'status', reason, state });
  if (await buryIfDead(job, state, thread.number))
    return say('This goal is still running. `/goal stop` ends it and saves its work.');
  const saved = state && (await fetchWork(job, store.key, state));
  if (!state?.base || !saved)
    return say(
      state?.pull ? `The work is in #${state.pull.number} already.` : 'There is no saved work in this thread.',
    );

  const pull = thread.isPull
    ? (await github.api.pulls.get({ ...github.repo, pull_number: thread.number })).data
    : undefined;
  const parents = state.base.merge?.parents ?? [await remote.git.run(['rev-parse', saved.from])];
  if (pull && pull.head.repo?.id !== pull.base.repo.id) {
    const { where, exhibit } = await patchFor(job, thread.number, { from: parents[0] as string, to: saved.work });
    const result = say(`This work is not proven.${where}`);
    return {
      ...result,
      summary: body([
        paragraphs(result.reason),
        exhibit && line(exhibit.caption, 600),
        exhibit && fence(exhibit.text, 'diff'),
      ]),
    };
  }

  const target: Parameters<typeof chooseBranch>[1] = { branch: '', commit: '' };
  await chooseBranch({ job, key: store.key, state }, target);
  const { branch } = target;
  if (target.follows)
    return say(`Someone else has pushed to \`${branch}\`. \`/goal resume\` carries the work onto it.`);
  const onto = pull?.head.ref ?? (state.baseBranch as string);
  const [tree, tip] = await Promise.all([remote.git.treeOf(saved.work), remote.tip(heads(branch))]);
  const onTop = tip !== undefined && tip === state.delivered?.commit;
  const proven = onTop && tree === state.delivered?.tree;
  const title = `Not proven: ${titleOf(state)}`;
  const announce = async (commit: string): Promise<void> => {
    if (!tip || state.pushed.includes(tip)) state.pushed.push(commit);
  };
  try {
    state.branch = branch;
    if (onTop) await fetchBranch(job, branch);
    if (!proven) {
      const commit = await pushChange(job, {
        branch,
        onto,
        tree,
        parents: onTop ? [tip] : parents,
        message: `${title}\n`,
        tip,
        announce,
      });
      state.delivered = onTop ? { commit, tree } : undefined;
    }
    state.pull = await publishPull(github, {
      head: branch,
      base: onto,
      title,
      body: unprovenBody({ state, thread, runUrl: runUrl(github) }),
    });
    return say(`The saved work is in #${state.pull.number}, marked "not proven".`);
  } catch (error) {
    if (error instanceof Stop) return { ...error.ending, state };
    throw error;
  } finally {
    await store.write(state);
  }
}
