// Changes to issues and comments, shared by the API and by the people in a test. `act` is `{ user, at }`.

export function addIssue(site, act, { title, body = null, pull }) {
  const issue = { ...authored(site, act, body), number: site.issues.length + 1, title, state: 'open', pull };
  Object.assign(issue, { labels: [], events: [], comments: [], closed_at: null });
  site.issues.push(issue);
  crossReference(site, act, issue, body);
  return issue;
}

export function authored(site, { user, at }, body) {
  return { id: site.id(), user, body, created_at: at, updated_at: at, edits: [], reactions: [] };
}

export function addEvent(site, { user, at }, issue, details) {
  issue.events.push({ id: site.id(), actor: user, created_at: at, ...details });
  if (details.event !== 'cross-referenced') issue.updated_at = at;
}

export function addComment(site, act, issue, body) {
  const comment = { ...authored(site, act, body), number: issue.number };
  site.comments.push(comment);
  issue.comments.push(comment);
  issue.updated_at = act.at;
  crossReference(site, act, issue, body);
  return comment;
}

export function addReviewComment(site, act, issue, details) {
  const comment = { ...details, ...authored(site, act, details.body), number: issue.number };
  site.reviewComments.push(comment);
  issue.updated_at = act.at;
  return comment;
}

export function removeComment(site, comment) {
  for (const list of [site.comments, site.reviewComments, site.issue(comment.number).comments]) {
    if (list.includes(comment)) list.splice(list.indexOf(comment), 1);
  }
}

/** Edits the text of an issue or of either kind of comment. */
export function editBody(site, act, item, body) {
  if (body === item.body) return;
  // GitHub's history starts with the original text, which appears with the first edit.
  if (item.edits.length === 0) item.edits.push({ user: item.user, at: item.created_at, body: item.body });
  item.edits.push({ ...act, body });
  Object.assign(item, { body, updated_at: act.at });
  site.issue(item.number).updated_at = act.at;
  crossReference(site, act, site.issue(item.number), body);
}

export function rename(site, act, issue, title) {
  if (title !== issue.title) addEvent(site, act, issue, { event: 'renamed', rename: { from: issue.title, to: title } });
  issue.title = title;
}

export function setLabel(site, act, issue, { name, present }) {
  const label = site.label(name);
  if (issue.labels.includes(label) === present) return label;
  issue.labels = present ? [...issue.labels, label] : issue.labels.filter((other) => other !== label);
  addEvent(site, act, issue, { event: present ? 'labeled' : 'unlabeled', label });
  return label;
}

export function setState(site, act, issue, state) {
  if (issue.state === state) return;
  const closed = state === 'closed';
  Object.assign(issue, { state, closed_at: closed ? act.at : null, closed_by: closed ? act.user : null });
  addEvent(site, act, issue, { event: closed ? 'closed' : 'reopened' });
}

/** The issues that a pull request closes when it is merged. */
export function closedBy(site, { pull, body }) {
  if (pull?.base !== site.settings.defaultBranch) return [];
  const links = (body ?? '').matchAll(/\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +([\w.-]+\/[\w.-]+)?#(\d+)/gi);
  return [...links].flatMap(([, name = site.fullName, number]) => (name === site.fullName && site.issue(number)) || []);
}

function crossReference(site, act, source, text) {
  for (const [, number] of (text ?? '').matchAll(/#(\d+)\b/g)) {
    const target = site.issue(number);
    if (!target || target === source || target.events.some((event) => event.source === source.number)) continue;
    addEvent(site, act, target, { event: 'cross-referenced', source: source.number });
  }
}
