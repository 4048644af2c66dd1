// The stand-in's records as the REST API shows them. Fields that nothing reads are filled in from the schema.
import { jobState, runState, workflowId } from './ci.js';
import { shaped } from './openapi.js';

const ASSOCIATIONS = { admin: 'MEMBER', none: 'NONE' };

export function association(user) {
  return ASSOCIATIONS[user.role] ?? 'COLLABORATOR';
}

export function userJson(site, { id, login, type }) {
  return shaped('simple-user', { id, login, type, node_id: `U_${id}`, html_url: `${site.serverUrl}/${login}` });
}

export function repoJson(site, fork) {
  const { name, owner, defaultBranch } = site.settings;
  const user = site.user(fork ?? owner);
  const fullName = `${user.login}/${name}`;
  return {
    id: user.id + 500_000,
    node_id: `R_${user.id}`,
    name,
    full_name: fullName,
    owner: userJson(site, user),
    fork: Boolean(fork),
    ...(fork && user.forkPushedAt && { pushed_at: user.forkPushedAt }),
    private: site.settings.private,
    default_branch: defaultBranch,
    url: `${site.apiUrl}/repos/${fullName}`,
    html_url: `${site.serverUrl}/${fullName}`,
    clone_url: `${site.serverUrl}/${fullName}.git`,
  };
}

export function labelJson(label) {
  return shaped('label', label);
}

export function threadUrl(site, issue) {
  return `${site.webUrl}/${issue.pull ? 'pull' : 'issues'}/${issue.number}`;
}

/** Enough of GitHub's rendering to carry attachments, whose addresses become signed ones. */
export function bodyHtml(site, body) {
  const escaped = (body ?? '').replaceAll('&', '&amp;').replaceAll('<', '&lt;');
  const images = [...escaped.matchAll(/user-attachments\/assets\/([\da-f-]{36})/g)].map(([, guid]) => {
    const url = `${site.storageUrl}/attachments/1-${guid}.png?jwt=${site.clock.now() + 300_000}`;
    return `<a href="${url}"><img src="${url}" alt="image"></a>`;
  });
  return `<p>${escaped.replace(/\S*user-attachments\/assets\/\S*/g, () => images.shift() ?? '')}</p>`;
}

function authoredJson(site, item, { accept = '' } = {}) {
  const { id, body, created_at, updated_at, user } = item;
  const json = { id, body, created_at, updated_at, user: userJson(site, user), author_association: association(user) };
  return /\.(full|html)\b/.test(accept) ? { ...json, body_html: bodyHtml(site, body) } : json;
}

export function issueJson(site, issue, media) {
  const { number, title, state, closed_at, pull } = issue;
  const html_url = threadUrl(site, issue);
  const links = { html_url, diff_url: `${html_url}.diff`, patch_url: `${html_url}.patch` };
  return {
    ...authoredJson(site, issue, media),
    ...{ number, title, state, closed_at, html_url },
    node_id: `${pull ? 'PR' : 'I'}_${issue.id}`,
    url: `${site.restUrl}/issues/${number}`,
    repository_url: site.restUrl,
    labels: issue.labels.map(labelJson),
    comments: issue.comments.length,
    closed_by: issue.closed_by ? userJson(site, issue.closed_by) : null,
    draft: pull?.draft,
    pull_request: pull && { ...links, url: `${site.restUrl}/pulls/${number}`, merged_at: pull.merged_at ?? undefined },
  };
}

export function pullJson(site, issue, media) {
  const { head, base, fork, sha, baseSha, mergeSha, merged_at } = issue.pull;
  const side = (ref, commit, repo) => ({
    ref,
    sha: commit,
    repo,
    user: repo.owner,
    label: `${repo.owner.login}:${ref}`,
  });
  return {
    ...issueJson(site, issue, media),
    url: `${site.restUrl}/pulls/${issue.number}`,
    head: side(head, sha, repoJson(site, fork)),
    base: side(base, baseSha, repoJson(site)),
    merged_at,
    merged: Boolean(merged_at),
    mergeable: Boolean(mergeSha),
    mergeable_state: mergeSha ? 'clean' : 'dirty',
    merge_commit_sha: mergeSha ?? null,
  };
}

export function commentJson(site, comment, media) {
  return {
    ...authoredJson(site, comment, media),
    node_id: `IC_${comment.id}`,
    url: `${site.restUrl}/issues/comments/${comment.id}`,
    html_url: `${threadUrl(site, site.issue(comment.number))}#issuecomment-${comment.id}`,
    issue_url: `${site.restUrl}/issues/${comment.number}`,
  };
}

export function reviewCommentJson(site, comment, media) {
  const { id, path, line, start_line, diff_hunk, commit_id, in_reply_to_id, number } = comment;
  return {
    ...authoredJson(site, comment, media),
    ...{ path, start_line, diff_hunk, commit_id, in_reply_to_id },
    node_id: `PRRC_${id}`,
    side: 'RIGHT',
    line: comment.outdated ? undefined : line,
    original_line: line,
    original_commit_id: commit_id,
    url: `${site.restUrl}/pulls/comments/${id}`,
    html_url: `${site.webUrl}/pull/${number}#discussion_r${id}`,
    pull_request_url: `${site.restUrl}/pulls/${number}`,
  };
}

export function reviewJson(site, review) {
  const { id, state, created_at, commit_id, number } = review;
  const html_url = `${site.webUrl}/pull/${number}#pullrequestreview-${id}`;
  return { ...authoredJson(site, review), node_id: `PRR_${id}`, state, commit_id, html_url, submitted_at: created_at };
}

export function eventJson(site, { actor, source, label, ...event }) {
  const json = { ...event, actor: userJson(site, actor) };
  if (source) {
    const issue = { ...issueJson(site, site.issue(source)), repository: repoJson(site) };
    return shaped('timeline-cross-referenced-event', {
      ...json,
      updated_at: event.created_at,
      source: { type: 'issue', issue },
    });
  }
  const schema = /labeled|renamed/.test(event.event) ? `${event.event}-issue-event` : 'state-change-issue-event';
  return shaped(schema, { ...json, label, node_id: `E_${event.id}` });
}

export function runJson(site, run) {
  const { id, name, path, event, created_at } = run;
  const pull = site.issue(run.pull)?.pull;
  const repo = repoJson(site);
  const sides = pull && {
    head: { ref: pull.head, sha: pull.sha, repo },
    base: { ref: pull.base, sha: pull.baseSha, repo },
  };
  return {
    ...{ id, name, path, event, created_at, ...runState(run) },
    updated_at: created_at,
    run_started_at: created_at,
    display_title: name,
    head_sha: run.sha,
    head_branch: run.branch ?? null,
    run_number: run.number,
    run_attempt: run.attempt,
    check_suite_id: run.suite,
    workflow_id: workflowId(site, path),
    actor: userJson(site, run.actor),
    triggering_actor: userJson(site, run.actor),
    pull_requests: pull && !pull.fork ? [{ number: run.pull, ...sides }] : [],
    repository: repo,
    head_repository: repoJson(site, pull?.fork ?? run.fork),
    url: `${site.restUrl}/actions/runs/${id}`,
    html_url: `${site.webUrl}/actions/runs/${id}`,
  };
}

function checkJson(site, job) {
  const state = jobState(site, job);
  return {
    ...state,
    id: job.id,
    name: job.name,
    head_sha: job.sha,
    started_at: job.created_at,
    completed_at: state.conclusion && job.created_at,
    html_url: `${site.webUrl}/${job.runId ? `actions/runs/${job.runId}/job` : 'runs'}/${job.id}`,
  };
}

export function jobJson(site, job) {
  const run = site.runs.find(({ id }) => id === job.runId);
  const steps = (job.steps ?? [{ name: job.name }]).map((step, index) => ({
    number: index + 1,
    ...jobState(site, job),
    ...step,
  }));
  return {
    ...checkJson(site, job),
    steps,
    run_id: run.id,
    run_attempt: run.attempt,
    workflow_name: run.name,
    head_branch: run.branch,
    created_at: job.created_at,
    check_run_url: `${site.restUrl}/check-runs/${job.id}`,
  };
}

export function checkRunJson(site, check) {
  const { title, summary, text, annotations, app = 'github-actions' } = check;
  const json = checkJson(site, check);
  return {
    ...json,
    details_url: check.details_url ?? json.html_url,
    check_suite: { id: check.suite },
    app: { slug: app, name: app, owner: userJson(site, site.user(site.settings.owner)) },
    output: { title, summary, text, annotations_count: annotations.length },
  };
}
