/** What `github_read` may ask for, and the fields of each answer that are worth a model's attention. */
import type { RestEndpointMethodTypes as Rest } from '@octokit/rest';
import { clean } from '../text/clean.ts';
import { clip } from '../text/clip.ts';
import { visible } from '../text/invisible.ts';
import type { Written } from './read-trust.ts';

type Data<Method extends { response: { data: unknown } }> = Method['response']['data'];
type Issue = Data<Rest['issues']['get']>;
type Pull = Data<Rest['pulls']['get']>;
type Commit = Data<Rest['repos']['getCommit']>;
type File = NonNullable<Commit['files']>[number];
export type Row = Record<string, unknown>;

export interface Route {
  path: RegExp;
  /** The key of the list, where GitHub wraps it in an object. */
  list?: string;
  /** Anyone may have written the items. Their `title`, `body` and `head` are shown only after screening. */
  written?: (item: never) => Written;
  /** The route shows a pull request's code, which its author may have changed since the approval. */
  pullCode?: true;
  rows(item: never): Row[];
}

const MARKDOWN_FIELDS = ['body', 'summary'];
const name = (text: string | null | undefined) => text && clip(visible(text), 256);

/** Cleans a row's texts, and drops its empty fields. */
export function tidy(row: Row): Row {
  const entries = Object.entries(row).map(([key, value]) => {
    if (typeof value !== 'string') return [key, value];
    return [key, MARKDOWN_FIELDS.includes(key) ? clean(value) : visible(value)];
  });
  return Object.fromEntries(entries.filter(([, value]) => value !== false && String(value ?? '') !== ''));
}

const mergedAt = (item: Issue | Pull) => ('merged_at' in item ? item.merged_at : item.pull_request?.merged_at);

function thread(item: Issue | Pull): Row[] {
  const pull = 'head' in item ? item : undefined;
  return [
    {
      number: item.number,
      pull_request: 'pull_request' in item,
      title: item.title,
      author: item.user?.login,
      state: mergedAt(item) ? 'merged' : item.state,
      draft: item.draft,
      labels: item.labels.map((label) => name(typeof label === 'string' ? label : label.name)),
      milestone: item.milestone?.title,
      created_at: item.created_at,
      merged_at: mergedAt(item),
      closed_at: mergedAt(item) ? undefined : item.closed_at,
      base: pull?.base.ref,
      head: pull && `${pull.head.ref} at ${pull.head.sha}`,
      comments: item.comments || undefined,
      body: item.body,
    },
  ];
}

function remark(item: Partial<Data<Rest['pulls']['getReviewComment']> & Data<Rest['pulls']['getReview']>>): Row[] {
  const { id, user, state, path, in_reply_to_id, body } = item;
  const [created_at, line] = [item.created_at ?? item.submitted_at, item.line ?? item.original_line];
  return [{ id, author: user?.login, created_at, state, path, line, in_reply_to_id, body }];
}

function file({ filename, previous_filename, status, additions, deletions, patch }: File): Row[] {
  return [{ filename, previous_filename, status, additions, deletions, patch }];
}

function commit({ sha, author, commit, files = [] }: Commit): Row[] {
  const row = { sha, author: author?.login ?? name(commit.author?.name), date: commit.committer?.date };
  return [{ ...row, message: commit.message }, ...files.flatMap(file)];
}

function comparison({
  status,
  ahead_by,
  behind_by,
  commits,
  files = [],
}: Data<Rest['repos']['compareCommits']>): Row[] {
  return [
    { status, ahead_by, behind_by },
    ...commits.flatMap((each) => commit({ ...each, files: [] })),
    ...files.flatMap(file),
  ];
}

function release({ tag_name, name, draft, prerelease, published_at, body }: Data<Rest['repos']['getRelease']>): Row[] {
  return [{ tag_name, name, draft, prerelease, published_at, body }];
}

/** A run's title and its commit's message repeat text that anyone may have written, so they are left out. */
function run(item: Data<Rest['actions']['getWorkflowRun']>): Row[] {
  const { id, path, event, status, conclusion, created_at, head_branch, head_sha } = item;
  const fork = item.head_repository?.id !== item.repository.id;
  return [
    { id, event, status, conclusion, created_at, ...(fork ? { fork } : { workflow: path, head_branch, head_sha }) },
  ];
}

function job(item: Data<Rest['actions']['getJobForWorkflowRun']>): Row[] {
  const { id, run_id, status, conclusion, started_at, completed_at, steps = [] } = item;
  const failed_steps = steps.filter((step) => step.conclusion === 'failure').map((step) => name(step.name));
  return [{ id, run_id, name: name(item.name), status, conclusion, started_at, completed_at, failed_steps }];
}

function check({ id, name: title, status, conclusion, output }: Data<Rest['checks']['get']>): Row[] {
  return [{ id, name: name(title), status, conclusion, title: output.title, summary: output.summary }];
}

const only =
  (...keys: string[]) =>
  (item: Row) => [Object.fromEntries(keys.map((key) => [key, item[key]]))];

const asThread = (item: Issue | Pull): Written => ({ ...item, merged_at: mergedAt(item) });
const asRemark = (item: Written & { submitted_at?: string }): Written => ({
  ...item,
  created_at: item.created_at ?? item.submitted_at,
});

export const ROUTES: Route[] = [
  { path: /^(?:issues|pulls)(?:\/\d+)?$|^commits\/.+\/pulls$/, rows: thread, written: asThread },
  {
    path: /^(?:issues|pulls)\/(?:\d+\/comments|comments(?:\/\d+)?)$|^pulls\/\d+\/reviews$/,
    rows: remark,
    written: asRemark,
  },
  { path: /^pulls\/\d+\/files$/, rows: file, pullCode: true },
  { path: /^pulls\/\d+\/commits$/, rows: commit, pullCode: true },
  { path: /^commits\/.+\/check-runs$/, list: 'check_runs', rows: check },
  { path: /^check-runs\/\d+$/, rows: check },
  { path: /^commits(?:\/(?!.*\/(?:comments|status|statuses|check-suites|branches-where-head)$).+)?$/, rows: commit },
  { path: /^compare\/.+\.\.\..+$/, rows: comparison },
  { path: /^releases(?:\/(?:latest|\d+|tags\/.+))?$/, rows: release },
  {
    path: /^tags$/,
    rows: (tag: { name: string; commit: { sha: string } }) => [{ name: tag.name, sha: tag.commit.sha }],
  },
  { path: /^labels$/, rows: only('name', 'description') },
  {
    path: /^milestones(?:\/\d+)?$/,
    rows: only('number', 'title', 'state', 'due_on', 'open_issues', 'closed_issues', 'description'),
  },
  { path: /^actions\/(?:workflows\/[^/]+\/)?runs$/, list: 'workflow_runs', rows: run },
  { path: /^actions\/runs\/\d+$/, rows: run },
  { path: /^actions\/runs\/\d+\/jobs$/, list: 'jobs', rows: job },
  { path: /^actions\/jobs\/\d+$/, rows: job },
];

export const ROUTE_LIST =
  'GET paths, with a query if needed (pulls?state=closed&sort=updated&direction=desc&page=2): issues, issues/N, issues/N/comments, pulls, pulls/N, pulls/N/{comments,reviews,files,commits}, commits, commits/REF, commits/REF/{pulls,check-runs}, compare/A...B, releases, releases/latest, tags, labels, milestones, actions/runs, actions/runs/N, actions/runs/N/jobs, actions/jobs/N, check-runs/N.';

export const PARAMETERS = (
  'page per_page state sort direction since until labels milestone assignee creator mentioned type head base ' +
  'sha path author committer actor branch event status created head_sha check_name filter'
).split(' ');
