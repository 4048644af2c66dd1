import { association, bodyHtml, commentJson, repoJson, reviewCommentJson, threadUrl } from './json.js';
import { matchesBranch } from './push-rules.js';
import { closedBy } from './threads.js';

/** An error that GitHub too would give for a well-formed query. */
const failure = (type, message) => Object.assign(new Error(message), { type });
const upper = (text) => text.replace('-', '_').toUpperCase();

function connection(items, toNode = (item) => item) {
  return ({ first, last, after, before }, _context, { fieldName }) => {
    const from = after ? Number(after) + 1 : 0;
    const to = before ? Number(before) : items.length;
    const [start, end] = last ? [Math.max(from, to - last), to] : [from, Math.min(to, from + (first ?? 0))];
    if ((first ?? last) > 100) throw new Error(`Requesting over 100 records on \`${fieldName}\` exceeds the limit.`);
    const nodes = () => {
      if ((first ?? last) == null)
        throw new Error(`You must provide a \`first\` or \`last\` value for \`${fieldName}\`.`);
      return items.slice(start, end).map(toNode);
    };
    const cursors = { startCursor: String(start), endCursor: String(end - 1) };
    return {
      nodes,
      edges: () => nodes().map((node, index) => ({ node, cursor: String(start + index) })),
      totalCount: items.length,
      pageInfo: { hasNextPage: end < items.length, hasPreviousPage: start > 0, ...cursors },
    };
  };
}

function actor(user) {
  return user
    ? { __typename: user.type, login: user.login.replace('[bot]', ''), id: `U_${user.id}`, databaseId: user.id }
    : null;
}

function authored(site, item, __typename, prefix) {
  const edit = item.edits.at(-1);
  const toEdit = ({ user, at, body }) => ({
    editor: actor(user),
    editedAt: at,
    createdAt: at,
    deletedAt: null,
    diff: body,
  });
  return {
    __typename,
    id: `${prefix}_${item.id}`,
    databaseId: item.id,
    fullDatabaseId: String(item.id),
    body: item.body ?? '',
    bodyHTML: () => bodyHtml(site, item.body),
    author: actor(item.user),
    authorAssociation: association(item.user),
    publishedAt: item.created_at,
    createdAt: item.created_at,
    updatedAt: item.updated_at,
    lastEditedAt: edit?.at ?? null,
    editor: actor(edit?.user),
    isMinimized: false,
    userContentEdits: connection(item.edits.toReversed(), toEdit),
  };
}

function comment(site, item) {
  return { ...authored(site, item, 'IssueComment', 'IC'), url: () => commentJson(site, item).html_url };
}

function place({ path, line, start_line = null, outdated }) {
  return {
    path,
    line: outdated ? null : line,
    originalLine: line,
    startLine: start_line,
    originalStartLine: start_line,
  };
}

function reviewComment(site, item) {
  return {
    ...authored(site, item, 'PullRequestReviewComment', 'PRRC'),
    ...place(item),
    diffHunk: item.diff_hunk,
    outdated: Boolean(item.outdated),
    url: () => reviewCommentJson(site, item).html_url,
  };
}

function reviewThread(site, first) {
  const comments = site.reviewComments.filter((item) => item === first || item.in_reply_to_id === first.id);
  return {
    ...place(first),
    id: `PRRT_${first.id}`,
    isResolved: Boolean(first.resolved),
    isOutdated: Boolean(first.outdated),
    comments: connection(comments, (item) => reviewComment(site, item)),
  };
}

function timelineItem(site, item) {
  if (!item.event) return comment(site, item);
  const source = site.issue(item.source);
  const name = item.event.replace(/(?:^|-)(.)/g, (_, letter) => letter.toUpperCase());
  return {
    __typename: item.rename ? 'RenamedTitleEvent' : `${name}Event`,
    id: `E_${item.id}`,
    actor: actor(item.actor),
    createdAt: item.created_at,
    label: item.label,
    previousTitle: item.rename?.from,
    currentTitle: item.rename?.to,
    source: () => thread(site, source),
    isCrossRepository: false,
    willCloseTarget: () => closedBy(site, source).some((target) => target.events.includes(item)),
  };
}

function timelineItems(site, { events, comments }) {
  return (args, ...rest) => {
    const items = [...events, ...comments]
      .filter((item) => !args.since || Date.parse(item.created_at) >= Date.parse(args.since))
      .sort((a, b) => a.created_at.localeCompare(b.created_at) || a.id - b.id)
      .map((item) => timelineItem(site, item))
      .filter(({ __typename }) => args.itemTypes?.includes(upper(__typename.replace(/\B[A-Z]/g, '_$&'))) ?? true);
    return connection(items)(args, ...rest);
  };
}

const stateOf = (issue) => (issue.pull?.merged_at ? 'MERGED' : upper(issue.state));

function thread(site, issue) {
  const closers = ({ includeClosedPrs }) =>
    site.issues.filter(
      (other) => closedBy(site, other).includes(issue) && (includeClosedPrs || stateOf(other) !== 'CLOSED'),
    );
  return {
    ...(issue.pull ? authored(site, issue, 'PullRequest', 'PR') : authored(site, issue, 'Issue', 'I')),
    ...(issue.pull && pullFields(site, issue)),
    number: issue.number,
    title: issue.title,
    state: stateOf(issue),
    closed: issue.state === 'closed',
    closedAt: issue.closed_at,
    url: threadUrl(site, issue),
    repository: { nameWithOwner: site.fullName },
    labels: connection(issue.labels),
    comments: connection(issue.comments, (item) => comment(site, item)),
    timelineItems: timelineItems(site, issue),
    closedByPullRequestsReferences: (args, ...rest) =>
      connection(closers(args), (pull) => thread(site, pull))(args, ...rest),
  };
}

function pullFields(site, { pull, number }) {
  const threads = site.reviewComments.filter((item) => item.number === number && !item.in_reply_to_id);
  const reviews = site.reviews.filter((item) => item.number === number);
  const review = (item) => ({
    ...authored(site, item, 'PullRequestReview', 'PRR'),
    state: item.state,
    submittedAt: item.created_at,
  });
  return {
    isDraft: pull.draft,
    merged: Boolean(pull.merged_at),
    mergedAt: pull.merged_at,
    headRefName: pull.head,
    headRefOid: pull.sha,
    baseRefName: pull.base,
    baseRefOid: pull.baseSha,
    isCrossRepository: Boolean(pull.fork),
    headRepository: () => ({ nameWithOwner: repoJson(site, pull.fork).full_name }),
    reviewThreads: connection(threads, (first) => reviewThread(site, first)),
    reviews: connection(reviews, review),
  };
}

function threadList(site, readable, isPull) {
  return (args, ...rest) => {
    const { labels = args.filterBy?.labels, states = args.filterBy?.states, orderBy, headRefName, baseRefName } = args;
    const key = orderBy?.field === 'UPDATED_AT' ? 'updated_at' : 'created_at';
    const items = site.issues
      .filter((issue) => Boolean(issue.pull) === isPull && (states?.includes(stateOf(issue)) ?? true))
      .filter((issue) => labels?.some((name) => issue.labels.includes(site.labels.get(name.toLowerCase()))) ?? true)
      .filter(({ pull }) => (!headRefName || pull.head === headRefName) && (!baseRefName || pull.base === baseRefName))
      .sort((a, b) => a[key].localeCompare(b[key]));
    return connection(orderBy?.direction === 'DESC' ? items.reverse() : items, readable)(args, ...rest);
  };
}

export function queryRoot(site, token) {
  const readable = (issue) => {
    if (token.permissions[issue.pull ? 'pull-requests' : 'issues']) return thread(site, issue);
    throw failure('FORBIDDEN', 'Resource not accessible by integration');
  };
  const numbered =
    (what, fits) =>
    ({ number }) => {
      if (site.issue(number) && fits(site.issue(number))) return readable(site.issue(number));
      throw failure('NOT_FOUND', `Could not resolve to ${what} with the number of ${number}.`);
    };
  const repository = {
    ref: ({ qualifiedName }) => ({
      refUpdateRule: {
        requiresSignatures: matchesBranch(site.settings.signedBranches, qualifiedName.replace('refs/heads/', '')),
      },
    }),
    nameWithOwner: site.fullName,
    defaultBranchRef: { name: site.settings.defaultBranch },
    issue: numbered('an Issue', (issue) => !issue.pull),
    pullRequest: numbered('a PullRequest', (issue) => issue.pull),
    issueOrPullRequest: numbered('an issue or pull request', () => true),
    issues: threadList(site, readable, false),
    pullRequests: threadList(site, readable, true),
  };
  const kinds = [
    [site.issues, readable],
    [site.comments, (item) => comment(site, item)],
    [site.reviewComments, (item) => reviewComment(site, item)],
    [site.reviews, (item) => authored(site, item, 'PullRequestReview', 'PRR')],
  ];
  const node = ({ id }) => {
    const [match] = kinds.flatMap(([items, toNode]) => items.filter((item) => id.endsWith(`_${item.id}`)).map(toNode));
    return match ?? failure('NOT_FOUND', `Could not resolve to a node with the global id of '${id}'`);
  };
  return {
    node,
    nodes: ({ ids }) =>
      ids.length > 100 ? new Error('You may not provide more than 100 node ids.') : ids.map((id) => node({ id })),
    viewer: { ...actor(token.user), login: token.user.login },
    repository: ({ owner, name }) =>
      `${owner}/${name}` === site.fullName
        ? repository
        : failure('NOT_FOUND', `Could not resolve to a Repository with the name '${owner}/${name}'.`),
  };
}
