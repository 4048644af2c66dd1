import { pullJson, reviewCommentJson, reviewJson } from '../json.js';
import { addPull, followBranches } from '../pulls.js';
import { checkLengths, found, invalid, Refusal } from '../refusal.js';
import { addReviewComment, editBody, rename, setState } from '../threads.js';
import { changedFiles, commitJson, diffReply, gitCommits } from './commits.js';
import { commentBody, inState, react, since, sorted } from './issues.js';

const range = ({ pull }) => [`${pull.baseSha}...${pull.sha}`];
const commentOf = (site, call) => found(site.reviewComments.find(({ id }) => id === Number(call.params.comment_id)));

function pullOf(site, call) {
  const issue = site.issue(call.params.pull_number);
  return found(issue?.pull && issue);
}

function list(site, call) {
  const { head, base } = call.query;
  const label = (pull) => `${pull.fork ?? site.settings.owner}:${pull.head}`;
  const pulls = site.issues
    .filter((issue) => issue.pull && inState(issue, call.query) && (!base || issue.pull.base === base))
    // GitHub ignores a `head` that names no owner.
    .filter(({ pull }) => !head?.includes(':') || label(pull) === head);
  return call.page(sorted(pulls, call.query)).map((issue) => pullJson(site, issue, call));
}

function get(site, call) {
  const issue = pullOf(site, call);
  return diffReply(site, call, range(issue)) ?? pullJson(site, issue, call);
}

function create(site, call) {
  const { settings, repo } = site;
  const { title, body, base, draft } = call.body;
  const head = call.body.head.replace(`${settings.owner}:`, '');
  if (call.token.kind === 'job' && !settings.pullRequestsAllowed) {
    throw new Refusal(403, 'GitHub Actions is not permitted to create or approve pull requests.');
  }
  for (const [field, branch] of Object.entries({ base, head })) {
    if (!repo.sha(`refs/heads/${branch}`)) throw invalid('PullRequest', { field, code: 'invalid' });
  }
  if (!title?.trim()) throw invalid('PullRequest', { field: 'title', code: 'missing_field' });
  checkLengths('Issue', call.body);
  const twin = ({ pull, state }) => state === 'open' && pull?.head === head && pull.base === base && !pull.fork;
  if (site.issues.some(twin))
    throw invalid('PullRequest', `A pull request already exists for ${settings.owner}:${head}.`);
  if (repo.isAncestor(`refs/heads/${head}`, `refs/heads/${base}`)) {
    throw invalid('PullRequest', `No commits between ${base} and ${head}`);
  }
  if (!repo.attempt(['merge-base', `refs/heads/${head}`, `refs/heads/${base}`])) {
    throw invalid('PullRequest', `The ${head} branch has no history in common with ${base}`);
  }
  if (draft && !settings.draftsAllowed) {
    throw invalid('PullRequest', 'Draft pull requests are not supported in this repository.');
  }
  return pullJson(site, addPull(site, call.act, { title, body, head, base, draft }), call);
}

function update(site, call) {
  const issue = pullOf(site, call);
  const { title, body, state, base } = call.body;
  checkLengths('Issue', call.body);
  if (base && !site.repo.sha(`refs/heads/${base}`)) throw invalid('PullRequest', { field: 'base', code: 'invalid' });
  if (title) rename(site, call.act, issue, title);
  if (body !== undefined) editBody(site, call.act, issue, body);
  if (state) setState(site, call.act, issue, state);
  if (base) issue.pull.base = base;
  if (issue.state === 'open') followBranches(site, call.act, issue, site.repo.refs());
  return pullJson(site, issue, call);
}

function commits(site, call) {
  const { baseSha, sha } = pullOf(site, call).pull;
  return call.page(gitCommits(site, ['--reverse', `${baseSha}..${sha}`])).map((commit) => commitJson(site, commit));
}

function reviews(site, call) {
  const { number } = pullOf(site, call);
  return call.page(site.reviews.filter((review) => review.number === number)).map((review) => reviewJson(site, review));
}

function reviewComments(site, call) {
  const { number } = pullOf(site, call);
  const comments = since(site.reviewComments, call.query).filter((comment) => comment.number === number);
  return call
    .page(sorted(comments, { direction: 'asc', ...call.query }))
    .map((comment) => reviewCommentJson(site, comment, call));
}

function replyTo(site, call) {
  const parent = commentOf(site, call);
  const details = { ...parent, body: commentBody(call), in_reply_to_id: parent.in_reply_to_id ?? parent.id };
  return reviewCommentJson(site, addReviewComment(site, call.act, pullOf(site, call), details), call);
}

function updateComment(site, call) {
  const comment = commentOf(site, call);
  editBody(site, call.act, comment, commentBody(call));
  return reviewCommentJson(site, comment, call);
}

const handlers = {
  'GET ~/pulls': list,
  'POST ~/pulls': create,
  'GET ~/pulls/{pull_number}': get,
  'PATCH ~/pulls/{pull_number}': update,
  'GET ~/pulls/{pull_number}/files': (site, call) => changedFiles(site, range(pullOf(site, call)), call.page),
  'GET ~/pulls/{pull_number}/commits': commits,
  'GET ~/pulls/{pull_number}/reviews': reviews,
  'GET ~/pulls/{pull_number}/comments': reviewComments,
  'POST ~/pulls/{pull_number}/comments/{comment_id}/replies': replyTo,
  'GET ~/pulls/comments/{comment_id}': (site, call) => reviewCommentJson(site, commentOf(site, call), call),
  'PATCH ~/pulls/comments/{comment_id}': updateComment,
  'POST ~/pulls/comments/{comment_id}/reactions': (site, call) => react(site, call, commentOf(site, call)),
};

export const pullRoutes = Object.fromEntries(
  Object.entries(handlers).map(([key, handler]) => [key, ['pull-requests', handler]]),
);
