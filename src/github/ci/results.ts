import { posix } from 'node:path';
import type { RestEndpointMethodTypes as Endpoints } from '@octokit/rest';
import type { HostedCheck } from '../../goal/evidence.ts';
import type { GitHub } from '../client.ts';

export type WorkflowRun = Endpoints['actions']['getWorkflowRun']['response']['data'];
export type CheckRun = Endpoints['checks']['listForRef']['response']['data']['check_runs'][number];
export type Status = Endpoints['repos']['getCombinedStatusForRef']['response']['data']['statuses'][number];
export type Job = Endpoints['actions']['getJobForWorkflowRun']['response']['data'];

/** A check, with what is needed to find its evidence and its twin on another commit. */
export interface Result {
  check: HostedCheck;
  /** The same for this check on any commit, whatever event started it. */
  key: string;
  /** What the check says of itself. */
  text?: string;
  /** Set for an Actions job, which has a log. */
  jobId?: number;
  /** Set for a check run that may have annotations. */
  annotatedId?: number;
  run?: WorkflowRun;
}

/** GitHub files runs of these events under the default branch's newest commit, which they do not test. */
const NOT_CI = /^(?:issues|issue_comment|discussion(?:_comment)?|label|milestone|watch|fork|gollum|delete)$/;

const FOR_A_PERSON =
  /\b(?:(?:easy)?cla|cla ?assistant|dco|contributor licen[sc]e|(?:pr|pull request) (?:title|description|body|labels?)|title (?:check|lint)|(?:check|lint|validate) title|semantic (?:pr|pull request)|(?:require|enforce|check)d? (?:labels?|milestone|approvals?|reviews?)|(?:label|milestone|approval|review)s? (?:check|required)|pullapprove|wip|do not merge|authorization required)\b/i;

export function needsPerson(name: string): boolean {
  const words = name.replace(/[-_]/g, ' ');
  return FOR_A_PERSON.test(words) && !/\b(?:tests?|build)\b/i.test(words);
}

/** A workflow's file name, from a path that may end in `@ref`. */
export function fileOf(path: string): string {
  return posix.basename(path.trim().replace(/(\.ya?ml)@.*$/, '$1'));
}

export function isOwn(run: WorkflowRun, github: GitHub): boolean {
  return run.id === github.run.id || fileOf(run.path) === fileOf(github.run.workflowPath);
}

/** The runs that speak for a commit: not Goalpost's, and only the newest of each workflow and event. */
export function currentRuns(runs: WorkflowRun[], github: GitHub): WorkflowRun[] {
  const relevant = runs.filter((run) => !isOwn(run, github) && !NOT_CI.test(run.event)).sort((a, b) => a.id - b.id);
  return [...new Map(relevant.map((run) => [`${run.path} ${run.event}`, run])).values()];
}

/** Undefined for what was skipped or is neutral: it shows nothing either way. */
export function stateOf(item: { status: string | null; conclusion: string | null }): HostedCheck['state'] | undefined {
  const { status, conclusion } = item;
  if (status === 'waiting' || status === 'action_required' || conclusion === 'action_required') return 'held';
  if (status !== 'completed' || !conclusion) return 'pending';
  if (conclusion === 'success') return 'passed';
  if (conclusion === 'skipped' || conclusion === 'neutral') return undefined;
  return conclusion === 'cancelled' || conclusion === 'stale' ? 'cancelled' : 'failed';
}

/** Jobs never have a summary. A check run that a step made through the API belongs to the same app, and has one. */
export function isJob(check: CheckRun): boolean {
  return check.app?.slug === 'github-actions' && !check.output.title && !check.output.summary;
}

/** A run's jobs, and the run itself where they do not account for its state. */
export function resultsOfRun(run: WorkflowRun, jobs: (Job | CheckRun)[]): Result[] {
  const title = run.name || fileOf(run.path);
  const overall = stateOf(run);
  const results = jobs.flatMap((job): Result[] => {
    const state = stateOf(job);
    // In a run that passed, a job that did not was allowed to fail.
    if (!state || (overall === 'passed' && state !== 'passed')) return [];
    const check: HostedCheck = { name: `${title} / ${job.name}`, url: job.html_url ?? run.html_url, state };
    if (needsPerson(jobs.length === 1 ? check.name : job.name)) check.needsPerson = true;
    const annotated = !('output' in job) || job.output.annotations_count > 0;
    return [{ check, key: `${run.path} ${job.name}`, jobId: job.id, annotatedId: annotated ? job.id : undefined, run }];
  });
  const accounted = overall === 'passed' ? jobs.length > 0 : results.some(({ check }) => check.state === overall);
  if (!overall || accounted) return results;
  const check: HostedCheck = { name: title, url: run.html_url, state: overall };
  if (needsPerson(title)) check.needsPerson = true;
  const text = `The run failed, but none of its jobs did. Usually ${run.path} is not a valid workflow.`;
  return [...results, { check, key: run.path, text, run }];
}

export function resultOfCheckRun(item: CheckRun): Result[] {
  // From an app, `action_required` asks a person to do something, and no approval will start a run.
  const asks = item.conclusion === 'action_required';
  const state = asks ? 'failed' : stateOf(item);
  if (!state) return [];
  const check: HostedCheck = { name: item.name, url: item.html_url ?? item.details_url ?? '', state };
  if (asks || needsPerson(item.name)) check.needsPerson = true;
  const { title, summary, text, annotations_count: annotations } = item.output;
  return [
    {
      check,
      key: `${item.app?.slug} ${item.name}`,
      text: [title, summary, text].filter(Boolean).join('\n'),
      annotatedId: annotations ? item.id : undefined,
    },
  ];
}

export function resultOfStatus({ context, state, target_url: url, description }: Status): Result {
  const check: HostedCheck = {
    name: context,
    url: url ?? '',
    state: state === 'success' ? 'passed' : state === 'pending' ? 'pending' : 'failed',
  };
  if (needsPerson(context) || /^authorization required/i.test(description ?? '')) check.needsPerson = true;
  return { check, key: `status ${context}`, text: description ?? '' };
}
