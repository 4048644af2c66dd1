import { commentJson, eventJson, issueJson, labelJson, userJson } from '../json.js';
import { shaped } from '../openapi.js';
import { checkLengths, found, invalid } from '../refusal.js';
import { addComment, editBody, removeComment } from '../threads.js';

const issueOf = (site, call) => found(site.issue(call.params.issue_number));
const commentOf = (site, call) => found(site.comments.find(({ id }) => id === Number(call.params.comment_id)));

export function since(items, query) {
  return query.since ? items.filter((item) => Date.parse(item.updated_at) >= Date.parse(query.since)) : items;
}

export function sorted(items, { sort, direction }) {
  const key = sort === 'updated' ? 'updated_at' : 'created_at';
  const ascending = items.toSorted((a, b) => a[key].localeCompare(b[key]) || a.id - b.id);
  return direction === 'asc' ? ascending : ascending.reverse();
}

export function inState(issue, { state = 'open' }) {
  return state === 'all' || issue.state === state;
}

export function react(site, call, item) {
  const { user, at } = call.act;
  const old = item.reactions.find((reaction) => reaction.user === user && reaction.content === call.body.content);
  const reaction = old ?? { id: site.id(), user, content: call.body.content, created_at: at };
  if (!old) item.reactions.push(reaction);
  return call.reply(old ? 200 : 201, { body: { ...reaction, user: userJson(site, user) } });
}

export function commentBody({ body }) {
  if (body.body.trim() === '') throw invalid('IssueComment', 'Body cannot be blank');
  checkLengths('IssueComment', body);
  return body.body;
}

function listIssues(site, call) {
  const { labels, creator } = call.query;
  const wanted = labels?.split(',').map((name) => site.labels.get(name.trim().toLowerCase())) ?? [];
  const issues = since(site.issues, call.query)
    .filter((issue) => inState(issue, call.query) && wanted.every((label) => issue.labels.includes(label)))
    .filter((issue) => !creator || issue.user.login === creator);
  return call.page(sorted(issues, call.query)).map((issue) => issueJson(site, issue, call));
}

function listEvents(site, call) {
  const events = issueOf(site, call).events.filter((event) => !event.source);
  return call.page(events).map((event) => eventJson(site, event));
}

function listRepositoryEvents(site, call) {
  const events = site.issues.flatMap((issue) => issue.events.filter((e) => !e.source).map((e) => ({ ...e, issue })));
  return call
    .page(sorted(events, {}))
    .map((event) => ({ ...eventJson(site, event), issue: issueJson(site, event.issue) }));
}

function timeline(site, call) {
  const { events, comments } = issueOf(site, call);
  return call.page(sorted([...events, ...comments], { direction: 'asc' })).map((item) => {
    if (item.event) return eventJson(site, item);
    const comment = commentJson(site, item, call);
    return shaped('timeline-comment-event', { ...comment, event: 'commented', actor: comment.user });
  });
}

function listComments(site, call, comments) {
  return call.page(since(comments, call.query)).map((comment) => commentJson(site, comment, call));
}

function updateComment(site, call) {
  const comment = commentOf(site, call);
  editBody(site, call.act, comment, commentBody(call));
  return commentJson(site, comment, call);
}

function deleteComment(site, call) {
  removeComment(site, commentOf(site, call));
  return call.reply(204);
}

export const issueRoutes = {
  'GET ~/issues': ['issues', listIssues],
  'GET ~/issues/events': ['issues', listRepositoryEvents],
  'GET ~/issues/comments': [
    'issues',
    (site, call) => listComments(site, call, sorted(site.comments, { direction: 'asc', ...call.query })),
  ],
  'GET ~/issues/{issue_number}': ['thread', (site, call) => issueJson(site, issueOf(site, call), call)],
  'GET ~/issues/{issue_number}/events': ['thread', listEvents],
  'GET ~/issues/{issue_number}/timeline': ['thread', timeline],
  'GET ~/issues/{issue_number}/labels': [
    'thread',
    (site, call) => call.page(issueOf(site, call).labels).map(labelJson),
  ],
  'GET ~/issues/{issue_number}/comments': [
    'thread',
    (site, call) => listComments(site, call, issueOf(site, call).comments),
  ],
  'POST ~/issues/{issue_number}/comments': [
    'thread',
    (site, call) => commentJson(site, addComment(site, call.act, issueOf(site, call), commentBody(call)), call),
  ],
  'POST ~/issues/{issue_number}/reactions': ['thread', (site, call) => react(site, call, issueOf(site, call))],
  'GET ~/issues/comments/{comment_id}': ['thread', (site, call) => commentJson(site, commentOf(site, call), call)],
  'PATCH ~/issues/comments/{comment_id}': ['thread', updateComment],
  'DELETE ~/issues/comments/{comment_id}': ['thread', deleteComment],
  'POST ~/issues/comments/{comment_id}/reactions': ['thread', (site, call) => react(site, call, commentOf(site, call))],
};
