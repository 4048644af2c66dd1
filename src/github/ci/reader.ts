import { messageOf } from '../../goal/errors.ts';
import { type GitHub, statusOf } from '../client.ts';
import {
  type CheckRun,
  currentRuns,
  isJob,
  isOwn,
  type Result,
  resultOfCheckRun,
  resultOfStatus,
  resultsOfRun,
  type Status,
  stateOf,
  type WorkflowRun,
} from './results.ts';

type Permission = 'actions' | 'checks' | 'statuses';

const PAGE = 100;

/** Aborting rejects at once with the signal's reason, even while a request waits to be retried. */
export async function withReader<T>(
  github: GitHub,
  signal: AbortSignal,
  use: (reader: Reader) => Promise<T>,
): Promise<T> {
  signal.throwIfAborted();
  let onAbort = () => {};
  const aborted = new Promise<never>((_, reject) => {
    onAbort = () => reject(signal.reason);
    signal.addEventListener('abort', onAbort);
  });
  try {
    return await Promise.race([aborted, use(new Reader(github, signal))]);
  } finally {
    signal.removeEventListener('abort', onAbort);
  }
}

/** Reads CI results. Whatever it cannot read becomes a note, and is treated as empty. */
export class Reader {
  readonly notes = new Set<string>();
  /** Refusals count against the rate limit, so each permission is refused only once. */
  readonly refused = new Set<Permission>();
  /** Reads that failed for a reason that may pass. */
  readonly troubles = new Set<string>();
  /** How many lists have differed from their last reading, and so were not free. */
  changes = 0;
  private readonly seen = new Map<string, string>();

  constructor(
    readonly github: GitHub,
    readonly signal: AbortSignal,
  ) {}

  get where() {
    return { ...this.github.repo, request: { signal: this.signal } };
  }

  /** `gone` is the note for a thing that does not exist, or no longer does. */
  async attempt<T>(
    about: { what: string; permission: Permission; gone?: string },
    read: () => Promise<T>,
  ): Promise<T | undefined> {
    const { what, permission, gone } = about;
    if (this.refused.has(permission)) return undefined;
    try {
      return await read();
    } catch (error) {
      this.signal.throwIfAborted();
      const status = statusOf(error);
      if (gone && (status === 404 || status === 410)) this.notes.add(gone);
      else if (status === 403 && /not accessible/i.test(messageOf(error))) {
        this.refused.add(permission);
        this.notes.add(`Could not read ${what}. Add \`${permission}: read\` to the token's permissions.`);
      } else this.troubles.add(`Could not read ${what}: ${messageOf(error).slice(0, 200)}. Try again later.`);
      return undefined;
    }
  }

  /** Every run on the commit, Goalpost's own among them. */
  runs(commit: string): Promise<WorkflowRun[]> {
    const { actions } = this.github.api.rest;
    return this.list({ what: 'workflow runs', permission: 'actions', of: commit }, async (page) => {
      const { data } = await actions.listWorkflowRunsForRepo({ ...page, head_sha: commit });
      return { total: data.total_count, items: data.workflow_runs };
    });
  }

  /** Everything that has reported on the commit. Three requests at once, unless `known` spares the first. */
  async results(commit: string, known?: WorkflowRun[]): Promise<Result[]> {
    const [all, checks, statuses] = await Promise.all([
      known ?? this.runs(commit),
      this.checkRuns(commit),
      this.statuses(commit),
    ]);
    const runs = currentRuns(all, this.github);
    const suites = new Set(all.map((run) => run.check_suite_id));
    const current = new Set(runs.map((run) => run.check_suite_id));
    const ownUrl = `/actions/runs/${this.github.run.id}/`;
    const others = checks.filter((check) =>
      suites.has(check.check_suite?.id)
        ? current.has(check.check_suite?.id) && !isJob(check)
        : !check.html_url?.includes(ownUrl),
    );
    const ofRuns = runs.map((run) => {
      const jobs = checks.filter((check) => check.check_suite?.id === run.check_suite_id && isJob(check));
      // A re-run job leaves its earlier attempts in the suite.
      const newest = [...new Map(jobs.sort((a, b) => a.id - b.id).map((job) => [job.name, job])).values()];
      const unexplained = stateOf(run) === 'failed' && !newest.some((job) => stateOf(job) === 'failed');
      return unexplained ? this.jobsOf(run) : resultsOfRun(run, newest);
    });
    return [
      ...(await Promise.all(ofRuns)).flat(),
      ...others.flatMap(resultOfCheckRun),
      ...statuses.map(resultOfStatus),
    ];
  }

  /** The results of one run, on whatever commit. */
  async linked(id: number): Promise<Result[]> {
    const gone = `Run ${id} was not found: it may have expired. Link to a newer run.`;
    const reply = await this.attempt({ what: 'workflow runs', permission: 'actions', gone }, () =>
      this.github.api.rest.actions.getWorkflowRun({ ...this.where, run_id: id }),
    );
    return reply && !isOwn(reply.data, this.github) ? this.jobsOf(reply.data) : [];
  }

  private async jobsOf(run: WorkflowRun): Promise<Result[]> {
    const { actions } = this.github.api.rest;
    const jobs = await this.list({ what: 'jobs', permission: 'actions', of: run.id }, async (page) => {
      const { data } = await actions.listJobsForWorkflowRun({ ...page, run_id: run.id });
      return { total: data.total_count, items: data.jobs };
    });
    return resultsOfRun(run, jobs);
  }

  private checkRuns(commit: string): Promise<CheckRun[]> {
    return this.list({ what: 'check runs', permission: 'checks', of: commit }, async (page) => {
      const { data } = await this.github.api.rest.checks.listForRef({ ...page, ref: commit });
      return { total: data.total_count, items: data.check_runs };
    });
  }

  private statuses(commit: string): Promise<Status[]> {
    return this.list({ what: 'commit statuses', permission: 'statuses', of: commit }, async (page) => {
      const { data } = await this.github.api.rest.repos.getCombinedStatusForRef({ ...page, ref: commit });
      return { total: data.total_count, items: data.statuses };
    });
  }

  /** Octokit's `paginate` drops the abort signal and cannot unwrap the combined status, so pages are counted here. */
  private async list<T>(
    about: { what: string; permission: Permission; of: string | number },
    read: (page: Reader['where'] & { per_page: number; page: number }) => Promise<{ total: number; items: T[] }>,
  ): Promise<T[]> {
    const all = await this.attempt(about, async () => {
      const all: T[] = [];
      for (let page = 1; ; page++) {
        const { total, items } = await read({ ...this.where, per_page: PAGE, page });
        all.push(...items);
        if (items.length < PAGE || all.length >= total) return all;
      }
    });
    const [key, content] = [`${about.what} ${about.of}`, JSON.stringify(all ?? null)];
    if (this.seen.has(key) && this.seen.get(key) !== content) this.changes++;
    this.seen.set(key, content);
    return all ?? [];
  }
}
