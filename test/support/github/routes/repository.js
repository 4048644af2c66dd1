import { labelJson, pullJson, repoJson, userJson } from '../json.js';
import { matchesBranch, rulesFor } from '../push-rules.js';
import { found, Refusal } from '../refusal.js';
import { changedFiles, commitJson, diffReply, gitCommits } from './commits.js';
import { inState } from './issues.js';

const PERMISSIONS = { admin: 'admin', maintain: 'write', write: 'write', triage: 'read', read: 'read' };
const EMPTY_TREE = '4b825dc642cb6eb9a060e54bf8d69288fbee4904';

export function commitOf(site, ref) {
  const sha = site.repo.sha(ref);
  if (!sha) throw new Refusal(422, `No commit found for SHA: ${ref}`);
  return sha;
}

function permission(site, { params }) {
  const user = site.users.get(params.username.toLowerCase());
  if (!user || user.login === 'Copilot') throw new Refusal(404, `${params.username} is not a user`);
  const fallback = site.settings.private || user.type === 'Bot' ? 'none' : 'read';
  const role_name = user.role === 'none' ? fallback : user.role;
  return { permission: PERMISSIONS[user.role] ?? fallback, role_name, user: { ...userJson(site, user), role_name } };
}

function authenticatedUser(site, { token }) {
  if (token.kind !== 'personal') throw new Refusal(403, 'Resource not accessible by integration');
  return profile(site, token.user);
}

function profile(site, user) {
  const unset = Object.fromEntries(
    ['name', 'company', 'blog', 'location', 'email', 'hireable', 'bio'].map((key) => [key, null]),
  );
  const counts = { public_repos: 0, public_gists: 0, followers: 0, following: 0 };
  const dates = { created_at: '2020-01-01T00:00:00Z', updated_at: '2020-01-01T00:00:00Z' };
  return { ...userJson(site, user), ...unset, ...counts, ...dates };
}

function branch(site, { params: { branch: name } }) {
  const sha = site.repo.sha(`refs/heads/${name}`);
  if (!sha) throw new Refusal(404, 'Branch not found');
  const { protectedBranches, signedBranches } = site.settings;
  const guarded = matchesBranch([...protectedBranches, ...signedBranches], name) || rulesFor(site, name).length > 0;
  return { name, protected: guarded, commit: commitJson(site, gitCommits(site, ['-1', sha])[0]) };
}

function rules(site, call) {
  const source = { ruleset_source_type: 'Repository', ruleset_source: site.fullName, ruleset_id: 1 };
  return call.page(rulesFor(site, call.params.branch)).map(({ type, parameters }) => ({ type, parameters, ...source }));
}

function listCommits(site, call) {
  const { sha = 'HEAD', path, since, until } = call.query;
  const span = [since && `--since=${since}`, until && `--until=${until}`].filter(Boolean);
  const commits = gitCommits(site, [...span, found(site.repo.sha(sha)), '--', ...(path ? [path] : [])]);
  return call.page(commits).map((commit) => commitJson(site, commit));
}

function getCommit(site, call) {
  const [commit] = gitCommits(site, ['-1', commitOf(site, call.params.ref)]);
  const range = [commit.parents[0]?.sha ?? EMPTY_TREE, commit.sha];
  return diffReply(site, call, range) ?? { ...commitJson(site, commit), files: changedFiles(site, range) };
}

function pullsOfCommit(site, call) {
  const { commit_sha } = call.params;
  const pulls = site.issues.filter(({ pull }) => pull && [pull.sha, pull.mergeSha].includes(commit_sha));
  return call.page(pulls).map((issue) => pullJson(site, issue));
}

function compare(site, call) {
  const [base, head] = call.params.basehead.split('...').map((ref) => found(site.repo.sha(ref)));
  const mergeBase = found(site.repo.attempt(['merge-base', base, found(head)]));
  const one = (sha) => commitJson(site, gitCommits(site, ['-1', sha])[0]);
  const ahead = gitCommits(site, ['--reverse', `${base}..${head}`]);
  const behind = site.repo.list(['rev-list', `${head}..${base}`]).length;
  return (
    diffReply(site, call, [mergeBase, head]) ?? {
      status: ['identical', 'ahead', 'behind', 'diverged'][Math.sign(ahead.length) + 2 * Math.sign(behind)],
      ahead_by: ahead.length,
      behind_by: behind,
      total_commits: ahead.length,
      base_commit: one(base),
      merge_base_commit: one(mergeBase),
      commits: ahead.map((commit) => commitJson(site, commit)),
      files: changedFiles(site, [mergeBase, head]),
    }
  );
}

function named(site, call, prefix) {
  const refs = Object.entries(site.repo.refs(prefix));
  return call.page(refs).map(([ref, sha]) => ({ name: ref.slice(prefix.length), commit: { sha } }));
}

export const repositoryRoutes = {
  'GET /user': [null, authenticatedUser],
  'GET /users/{username}': [
    null,
    (site, { params }) => profile(site, found(site.users.get(params.username.toLowerCase()))),
  ],
  'GET ~': [null, (site) => repoJson(site)],
  'GET ~/collaborators/{username}/permission': [null, permission],
  'GET ~/rules/branches/{branch}': [null, rules],
  'GET ~/branches': ['contents', (site, call) => named(site, call, 'refs/heads/')],
  'GET ~/branches/{branch}': ['contents', branch],
  'GET ~/commits': ['contents', listCommits],
  'GET ~/commits/{ref}': ['contents', getCommit],
  'GET ~/commits/{commit_sha}/pulls': ['pull-requests', pullsOfCommit],
  'GET ~/compare/{basehead}': ['contents', compare],
  'GET ~/tags': ['contents', (site, call) => named(site, call, 'refs/tags/')],
  'GET ~/releases': ['contents', (site, call) => call.page(site.releases.toReversed())],
  'GET ~/releases/latest': ['contents', (site) => found(site.releases.at(-1))],
  'GET ~/labels': ['issues', (site, call) => call.page([...site.labels.values()]).map(labelJson)],
  'GET ~/milestones': [
    'issues',
    (site, call) => call.page(site.milestones.filter((item) => inState(item, call.query))),
  ],
};
