import { Fault } from '../goal/errors.ts';
import type { GoalState } from '../goal/state.ts';
import { Stop } from '../goal/verdict.ts';
import type { GoalRun } from './gather.ts';
import type { Job } from './job.ts';
import { openPullOf } from './pulls.ts';

/** Where a goal starts from, and where its result goes. */
export interface Target {
  /** `propose`: a pull request from `branch` onto `onto`. `push`: a commit on `branch` itself. `patch`: for a fork. */
  way: 'propose' | 'push' | 'patch';
  branch: string;
  onto: string;
  commit: string;
  /** A ref that must still be at `commit` at delivery. */
  follows?: string;
  /** The commit that instructions are taken from. */
  trusted: string;
  /** For a goal on a pull request: that pull request's base branch. */
  upstream?: string;
  /** The commit whose hosted failures are not this goal's doing. */
  baseCommit?: string;
}

export const heads = (branch: string): string => `refs/heads/${branch}`;

export function branchFor(key: string, { request }: GoalState): string {
  const words = request.title
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .toLowerCase()
    .match(/[a-z\d]+/g) ?? ['goal'];
  return `goalpost/${key}-${words
    .join('-')
    .replace(/^(.{20,40})-.*/, '$1')
    .slice(0, 48)
    .replace(/-$/, '')}`;
}

export const nameOf = (ref: string): string => ref.replace(/^refs\/(heads\/)?/, '');

export async function fetchRef(
  { remote }: Job,
  ref: string,
  depth: number | 'all' = 1,
  signal?: AbortSignal,
): Promise<string> {
  const commit = await remote.fetch(ref, depth, signal);
  if (!commit)
    throw new Fault(`The branch \`${nameOf(ref)}\` no longer exists. Restore it, or set the goal again elsewhere.`);
  return commit;
}

export function fetchBranch(job: Job, branch: string, depth = 1): Promise<string> {
  return fetchRef(job, heads(branch), depth);
}

export async function findTarget(run: GoalRun): Promise<Target> {
  const target = run.thread?.isPull ? await onPull(run, run.thread.number) : await onBranch(run);
  const { state, emit } = run;
  if (target.way === 'propose') await chooseBranch(run, target);
  if (target.way === 'propose' && target.follows === heads(target.branch)) {
    const text = `\`${target.branch}\` has commits by others, so the work starts from them. What its pull request already fixes cannot be reproduced there: to start from \`${target.onto}\`, close that and set the goal again.`;
    emit({ type: 'note', text });
  }
  if (target.way === 'push' && state.pull) {
    emit({
      type: 'note',
      text: `The work goes onto \`${target.branch}\` itself, so #${state.pull.number} can be closed.`,
    });
    state.pull = undefined;
  }
  if (target.way !== 'patch') state.branch = target.branch;
  return target;
}

async function onBranch({ job, state }: GoalRun): Promise<Target> {
  const { branch, checkout } = await job.checkout();
  const { api, repo } = job.github;
  // A tag, or a pull request's merge commit, is no branch to open a pull request onto.
  state.baseBranch ??= branch ?? (job.env.GITHUB_HEAD_REF || (await api.repos.get({ ...repo })).data.default_branch);
  const onto = state.baseBranch;
  const commit = onto === branch ? checkout.head : await fetchBranch(job, onto);
  return { way: 'propose', branch: '', onto, commit, trusted: commit, baseCommit: commit };
}

async function onPull({ job, emit, state: { approvedAt } }: GoalRun, number: number): Promise<Target> {
  const { github, remote } = job;
  const { head, base, state, user } = (await github.api.pulls.get({ ...github.repo, pull_number: number })).data;
  if (state !== 'open')
    throw new Stop({ outcome: 'needs-input', reason: 'This pull request is closed. Reopen it first.' });
  const about = { branch: head.ref, onto: head.ref, upstream: base.ref };
  if (head.repo?.id !== base.repo.id) {
    if (!job.settings().sandbox) {
      throw new Stop({
        outcome: 'needs-input',
        reason: "A fork's code runs only in the sandbox. Remove `sandbox: off` from the workflow.",
      });
    }
    // A comment names no commit, and a commit's own date is its maker's word. The time of the push is GitHub's.
    if (Date.parse(head.repo?.pushed_at ?? '') >= Date.parse(approvedAt) && !(await job.access.trusts(user))) {
      throw new Stop({
        outcome: 'needs-input',
        reason: 'The fork was pushed to after this goal was asked for. Look at what the pull request holds now.',
      });
    }
    const trusted = await fetchBranch(job, base.ref);
    const follows = `refs/pull/${number}/head`;
    return { ...about, way: 'patch', commit: await fetchRef(job, follows), follows, trusted, baseCommit: trusted };
  }
  const [commit, baseCommit] = await Promise.all([fetchBranch(job, head.ref), remote.tip(heads(base.ref))]);
  const wanted = job.settings().deliver === 'push' || head.ref.startsWith('goalpost/');
  const guarded =
    wanted &&
    (head.ref === base.repo.default_branch ||
      (await github.api.repos.getBranch({ ...github.repo, branch: head.ref })).data.protected);
  if (guarded)
    emit({
      type: 'note',
      text: `\`${head.ref}\` is a default or protected branch, so the result is a pull request onto it.`,
    });
  return {
    ...about,
    way: wanted && !guarded ? 'push' : 'propose',
    commit,
    follows: heads(head.ref),
    trusted: commit,
    baseCommit,
  };
}

/** A person's commits on Goalpost's branch are built on while its pull request is open, and otherwise left alone. */
export async function chooseBranch(
  { job, key, state }: Pick<GoalRun, 'job' | 'key' | 'state'>,
  target: Pick<Target, 'branch' | 'commit' | 'follows'>,
): Promise<void> {
  const wanted = state.branch?.startsWith(`goalpost/${key}-`) ? state.branch : branchFor(key, state);
  const tips = await job.remote.tips(`${heads(wanted)}*`);
  const isFree = (branch: string): boolean => {
    const tip = tips.get(heads(branch));
    return !tip || state.pushed.includes(tip) || tip === state.delivered?.commit;
  };
  target.branch = wanted;
  if (isFree(wanted)) return;
  if (await openPullOf(job.github, wanted)) {
    target.commit = await fetchBranch(job, wanted);
    target.follows = heads(wanted);
    return;
  }
  for (let suffix = 2; !isFree(target.branch); suffix++) target.branch = `${wanted}-${suffix}`;
}
