import {
  commentJson,
  issueJson,
  labelJson,
  pullJson,
  repoJson,
  reviewCommentJson,
  reviewJson,
  runJson,
  userJson,
} from './json.js';
import { shaped } from './openapi.js';
import { addPull, headRef, refsMoved } from './pulls.js';
import * as threads from './threads.js';

/**
 * Acts on the site as one person, with no check of their role. An act that fires a webhook returns
 * `{ name, payload, number, id }`. A thread or comment is named by its number or id, or by such an event.
 */
export class Person {
  #site;
  #user;
  #at;

  constructor(site, login, at) {
    this.#site = site;
    this.#user = site.user(login);
    this.#at = at;
  }

  /** The same person, acting at a fixed time. */
  at(time) {
    return new Person(this.#site, this.#user.login, time);
  }

  /** `labels` are applied in the author's name, as an issue template does. */
  openIssue({ title = 'Something is wrong', body = null, labels = [] } = {}) {
    const act = this.#act();
    const issue = threads.addIssue(this.#site, act, { title, body });
    for (const name of labels) threads.setLabel(this.#site, act, issue, { name, present: true });
    return this.#threadEvent(issue, 'opened');
  }

  edit(thread, body) {
    const issue = this.#issue(thread);
    const changes = { body: { from: issue.body } };
    threads.editBody(this.#site, this.#act(), issue, body);
    return this.#threadEvent(issue, 'edited', { changes });
  }

  rename(thread, title) {
    const issue = this.#issue(thread);
    const changes = { title: { from: issue.title } };
    threads.rename(this.#site, this.#act(), issue, title);
    return this.#threadEvent(issue, 'edited', { changes });
  }

  label(thread, name = 'ai-fix-me') {
    return this.#setLabel(thread, { name, present: true });
  }

  unlabel(thread, name = 'ai-fix-me') {
    return this.#setLabel(thread, { name, present: false });
  }

  close(thread) {
    threads.setState(this.#site, this.#act(), this.#issue(thread), 'closed');
    return this.#threadEvent(this.#issue(thread), 'closed');
  }

  reopen(thread) {
    threads.setState(this.#site, this.#act(), this.#issue(thread), 'open');
    return this.#threadEvent(this.#issue(thread), 'reopened');
  }

  comment(thread, body) {
    return this.#commentEvent(threads.addComment(this.#site, this.#act(), this.#issue(thread), body), 'created');
  }

  editComment(target, body) {
    const comment = this.#comment(target);
    const changes = { body: { from: comment.body } };
    threads.editBody(this.#site, this.#act(), comment, body);
    return this.#commentEvent(comment, 'edited', { changes });
  }

  deleteComment(target) {
    const comment = this.#comment(target);
    threads.removeComment(this.#site, comment);
    return this.#commentEvent(comment, 'deleted');
  }

  /** Commits to a branch, which starts at `from` if it is new. `fork` pushes to this person's fork. Returns the SHA. */
  push({ files = {}, branch, from, message = 'Change files', fork = false }) {
    const { repo, settings } = this.#site;
    const { login } = this.#user;
    const ref = headRef({ head: branch ?? settings.defaultBranch, fork: fork && login });
    const parent = from ? repo.sha(from) : (repo.sha(ref) ?? repo.sha('HEAD'));
    const act = this.#act();
    const sha = repo.commit({ ref, parent, files, message, login, at: act.at });
    if (fork) this.#user.forkPushedAt = act.at;
    refsMoved(this.#site, act);
    return sha;
  }

  deleteBranch(branch) {
    this.#site.repo.git(['update-ref', '-d', `refs/heads/${branch}`]);
    refsMoved(this.#site, this.#act());
  }

  /** With `files`, pushes them to the branch first. */
  openPull({
    branch = 'feature',
    base = this.#site.settings.defaultBranch,
    title = 'Change things',
    body,
    files,
    fork,
    draft,
  } = {}) {
    if (files) this.push({ files, branch, fork, from: `refs/heads/${base}`, message: title });
    const details = { title, body, base, draft, head: branch, fork: fork ? this.#user.login : undefined };
    return this.#threadEvent(addPull(this.#site, this.#act(), details), 'opened');
  }

  merge(thread) {
    const issue = this.#issue(thread);
    const act = this.#act();
    if (!issue.pull.mergeSha) throw new Error(`Pull request ${issue.number} has conflicts.`);
    this.#site.repo.git(['update-ref', `refs/heads/${issue.pull.base}`, issue.pull.mergeSha]);
    issue.pull.merged_at = act.at;
    threads.addEvent(this.#site, act, issue, { event: 'merged' });
    for (const item of [issue, ...threads.closedBy(this.#site, issue)])
      threads.setState(this.#site, act, item, 'closed');
    refsMoved(this.#site, act);
    return this.#threadEvent(issue, 'closed');
  }

  /** Takes `{ body, path, line, start_line, resolved, outdated }`, or `{ body, replyTo }`. */
  reviewComment(thread, { replyTo, ...details }) {
    const issue = this.#issue(thread);
    const parent = replyTo && this.#comment(replyTo);
    const { path, line = 1 } = parent ?? details;
    const lines = (this.#site.repo.read(issue.pull.sha, path) ?? '').split('\n').slice(0, line);
    const diff_hunk = [`@@ -0,0 +1,${line} @@`, ...lines.map((text) => `+${text}`)].join('\n');
    const place = { path, line, diff_hunk, commit_id: issue.pull.sha, in_reply_to_id: parent?.id };
    return this.#commentEvent(
      threads.addReviewComment(this.#site, this.#act(), issue, { ...place, ...details }),
      'created',
    );
  }

  review(thread, { body = '', state = 'COMMENTED' }) {
    const site = this.#site;
    const issue = this.#issue(thread);
    const review = {
      ...threads.authored(site, this.#act(), body),
      state,
      number: issue.number,
      commit_id: issue.pull.sha,
    };
    site.reviews.push(review);
    const json = shaped('pull-request-review', { ...reviewJson(site, review), state: state.toLowerCase() });
    return this.#event('pull_request_review', { action: 'submitted', review: json, ...this.#pull(issue) }, review);
  }

  release({ tag, ...details }) {
    const site = this.#site;
    const { at } = this.#act();
    site.repo.git(['update-ref', `refs/tags/${tag}`, 'HEAD']);
    const author = userJson(site, this.#user);
    site.releases.push({
      id: site.id(),
      tag_name: tag,
      name: tag,
      author,
      created_at: at,
      published_at: at,
      ...details,
    });
  }

  dispatch({ inputs = {}, branch = this.#site.settings.defaultBranch } = {}) {
    return this.#event('workflow_dispatch', { inputs, ref: `refs/heads/${branch}` });
  }

  schedule() {
    return { name: 'schedule', payload: { schedule: '0 3 * * *' }, actor: this.#user.login };
  }

  /** The event that follows the end of a run of hosted CI. */
  workflowRun(run) {
    return this.#event('workflow_run', {
      action: 'completed',
      workflow_run: shaped('workflow-run', runJson(this.#site, run)),
    });
  }

  #act() {
    return { user: this.#user, kind: 'person', at: this.#site.clock.tick(this.#at) };
  }

  #issue(thread) {
    return this.#site.issue(thread.number ?? thread);
  }

  #comment(target) {
    return [...this.#site.comments, ...this.#site.reviewComments].find(({ id }) => id === (target.id ?? target));
  }

  #setLabel(thread, change) {
    const label = labelJson(threads.setLabel(this.#site, this.#act(), this.#issue(thread), change));
    return this.#threadEvent(this.#issue(thread), change.present ? 'labeled' : 'unlabeled', { label });
  }

  #pull(issue) {
    return { pull_request: shaped('pull-request', pullJson(this.#site, issue)) };
  }

  #threadEvent(issue, action, extra) {
    if (issue.pull)
      return this.#event('pull_request', { action, number: issue.number, ...this.#pull(issue), ...extra }, issue);
    return this.#event('issues', { action, issue: shaped('issue', issueJson(this.#site, issue)), ...extra }, issue);
  }

  #commentEvent(item, action, extra) {
    const site = this.#site;
    const thread = site.issue(item.number);
    if (item.path) {
      const comment = shaped('pull-request-review-comment', reviewCommentJson(site, item));
      return this.#event('pull_request_review_comment', { action, comment, ...this.#pull(thread), ...extra }, item);
    }
    const [issue, comment] = [
      shaped('issue', issueJson(site, thread)),
      shaped('issue-comment', commentJson(site, item)),
    ];
    return this.#event('issue_comment', { action, issue, comment, ...extra }, item);
  }

  #event(name, fields, { number, id } = {}) {
    const site = this.#site;
    const payload = { ...fields, repository: shaped('repository', repoJson(site)), sender: userJson(site, this.#user) };
    return { name, payload: JSON.parse(JSON.stringify(payload)), number, id };
  }
}
