import { sections } from '../agents/briefing.ts';
import type { Setting } from '../assemble.ts';
import type { Budget } from '../goal/budget.ts';
import type { Emit } from '../goal/events.ts';
import type { GoalState } from '../goal/state.ts';
import { tagged } from '../text/clean.ts';
import { clip } from '../text/clip.ts';
import { recentSubjects, survey } from '../workspace/digest.ts';
import type { Workspace } from '../workspace/view.ts';
import { approvedUntil, isOutdated } from './approval.ts';
import { readHosted, runsLinkedIn } from './ci/read.ts';
import { repoUrl } from './client.ts';
import { discussionOf } from './discussion.ts';
import { GitHubHost } from './host.ts';
import type { Job } from './job.ts';
import { loadPictures } from './pictures.ts';
import { createReader } from './read.ts';
import { findTarget } from './target.ts';
import type { Thread } from './thread.ts';

/** One run of one goal. */
export interface GoalRun {
  job: Job;
  key: string;
  state: GoalState;
  budget: Budget;
  thread?: Thread;
  linkedRun?: number;
  emit: Emit;
  signal: AbortSignal;
  /** What the report must say so far. */
  notes: Set<string>;
  persist(): Promise<void>;
  /** Throws if the goal was stopped. */
  confirm(): Promise<void>;
}

const MAX_LINKED_ISSUES = 3;

/** Reads all that GitHub and the repository say about a goal. */
export async function gather(run: GoalRun, logs: Promise<Workspace['logs']>): Promise<Setting> {
  const { job, state, thread, emit, signal } = run;
  const { github, remote, runner, access, env } = job;
  const { request } = state;
  const note = (text: string): void => emit({ type: 'note', text });
  const asked = [request.title, request.text, ...request.amendments].join('\n');
  const approved = thread && {
    number: thread.number,
    title: state.thread?.title ?? request.title,
    body: state.thread?.body ?? request.text,
  };
  if (thread && request.kind === 'issue' && isOutdated(request, thread) && thread.updatedAt !== state.setAt)
    note(
      'The issue has been edited since it was approved, and the approved text was used. Apply the label again to start over with the new text.',
    );
  const reader = createReader(github, {
    trusted: (login) => access.trusts({ login }),
    approvedAt: approvedUntil(state),
    approved,
  });
  const numbers = [...asked.replaceAll(`${repoUrl(github)}/issues/`, ' #').matchAll(/(?<![\w/&])#(\d{1,9})\b/g)].map(
    (match) => Number(match[1]),
  );
  const linked = [...new Set(numbers)].filter((number) => number !== thread?.number).slice(0, MAX_LINKED_ISSUES);

  const repository = async (): Promise<Pick<Setting, 'host' | 'survey' | 'subjects'>> => {
    const [target, { root }] = await Promise.all([findTarget(run), job.checkout()]);
    const { commit, trusted, baseCommit } = target;
    const linkedRuns = [...(run.linkedRun ? [run.linkedRun] : []), ...runsLinkedIn(asked, github)];
    const [hosted, surveyed, subjects] = await Promise.all([
      readHosted(github, { commit, baseCommit, linkedRuns, logs, redact: runner.redactor.redact, signal }),
      survey({ git: remote.git, commit, trusted, request: `${asked}\n${state.anchor?.path ?? ''}`, root, env }),
      subjectsOf(job, trusted),
    ]);
    for (const text of hosted.notes) note(text);
    return { host: new GitHubHost(run, { target, hosted, survey: surveyed, logs }), survey: surveyed, subjects };
  };
  const [known, discussion, issues] = await Promise.all([
    repository(),
    thread && discussionOf(job, thread, state, note),
    Promise.all(
      linked.map(async (number) =>
        tagged('linked_issue', clip(await reader.read(`issues/${number}`), 8000), { number }),
      ),
    ),
  ]);
  const pictures = thread && discussion ? await loadPictures(github, thread.number, discussion.illustrated, note) : [];
  await run.confirm();
  return { ...known, reader, pictures, context: sections(discussion?.context, ...issues) };
}

/** A shallow clone has one subject, which is too few to show a style. */
async function subjectsOf({ github, remote }: Job, commit: string): Promise<string[]> {
  const local = await recentSubjects(remote.git, commit);
  if (!remote.shallow) return local;
  return github.api.repos.listCommits({ ...github.repo, sha: commit, per_page: 8, request: { retries: 0 } }).then(
    ({ data }) => data.map(({ commit: { message } }) => message.split('\n')[0] as string),
    () => local,
  );
}
