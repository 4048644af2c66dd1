import { ZERO } from './repository.js';

const PULL_REQUEST = 'Changes must be made through a pull request.';
const SIGNATURES = 'Commits must have verified signatures.';

export function matchesBranch(patterns, branch) {
  return patterns.some((pattern) =>
    pattern.endsWith('*') ? branch.startsWith(pattern.slice(0, -1)) : pattern === branch,
  );
}

export function rulesFor(site, branch) {
  return site.settings.rules.filter((rule) => matchesBranch(rule.branches ?? ['*'], branch));
}

/** Why GitHub would refuse one ref's update: git's `reason`, and the `remote:` lines. Undefined if it would not. */
export function refuseUpdate(site, token, update) {
  const scripted = site.settings.refusePush?.(update);
  if (scripted) return { reason: scripted, lines: [] };
  const commits = update.sha === ZERO ? [] : site.repo.list(['rev-list', update.sha, '--not', '--all']);
  const push = { ...update, commits, branch: /^refs\/heads\/(.+)/.exec(update.ref)?.[1] };
  return workflowFiles(site, token, push) ?? protection(site, push) ?? ruleset(site, push);
}

function workflowFiles({ repo, settings }, token, { commits, sha, old }) {
  if (token.permissions.workflows === 'write' || commits.length === 0) return undefined;
  if (settings.workflowCheckTimesOut) {
    const reason =
      'Unable to determine if workflow can be created or updated due to timeout; `workflows` scope may be required.';
    return { reason, lines: [] };
  }
  const entries = (tip) => repo.list(['ls-tree', '-r', '-z', tip, '.github/workflows/']);
  const pushed = [...new Set([sha, ...commits])].flatMap(entries);
  if (pushed.length === 0) return undefined;
  const tips = [...Object.values(repo.refs('refs/heads/')), ...(old === ZERO ? [] : [old])];
  const known = new Set(tips.flatMap(entries));
  const touched = repo.list(['log', '-z', '-m', '--format=', '--name-only', '--no-walk', ...commits, '--', '.github']);
  const paths = pushed.filter((entry) => !known.has(entry)).map((entry) => entry.split('\t')[1]);
  const path = paths.find((name) => touched.includes(name));
  if (!path) return undefined;
  const reason =
    token.kind === 'personal'
      ? `refusing to allow a Personal Access Token to create or update workflow \`${path}\` without \`workflow\` scope`
      : `refusing to allow a GitHub App to create or update workflow \`${path}\` without \`workflows\` permission`;
  return { reason, lines: [] };
}

function protection(site, push) {
  const { ref, branch, old } = push;
  const { protectedBranches, signedBranches } = site.settings;
  if (!branch) return undefined;
  const broken =
    (old !== ZERO && matchesBranch(protectedBranches, branch) && PULL_REQUEST) ||
    (matchesBranch(signedBranches, branch) && brokenRule(site, { type: 'required_signatures' }, push));
  if (!broken) return undefined;
  return {
    reason: 'protected branch hook declined',
    lines: [`error: GH006: Protected branch update failed for ${ref}.`, '', `- ${broken}`],
  };
}

function ruleset(site, push) {
  const rules = push.branch ? rulesFor(site, push.branch) : [];
  const broken = [...rules.map((rule) => brokenRule(site, rule, push)), secrets(site, push)].filter(Boolean);
  if (broken.length === 0) return undefined;
  return {
    reason: 'push declined due to repository rule violations',
    lines: [
      `error: GH013: Repository rule violations found for ${push.ref}.`,
      '',
      ...broken.map((text) => `- ${text}`),
    ],
  };
}

function brokenRule({ repo, verified }, { type, parameters }, { old, sha, branch }) {
  const moves = old !== ZERO && sha !== ZERO;
  // A commit that was first pushed to a ref with no rules is still new to the branches.
  const commits = sha === ZERO ? [] : repo.list(['rev-list', sha, '--not', '--branches']);
  const message = (commit) => repo.git(['log', '-1', '--format=%B', commit]);
  const rules = {
    pull_request: () => moves && PULL_REQUEST,
    required_signatures: () => commits.some((commit) => !verified.has(commit)) && SIGNATURES,
    creation: () => old === ZERO && 'Cannot create ref due to creations being restricted.',
    update: () => moves && 'Cannot update this protected ref.',
    deletion: () => sha === ZERO && 'Cannot delete this branch',
    non_fast_forward: () => moves && !repo.isAncestor(old, sha) && 'Cannot force-push to this branch',
    branch_name_pattern: () => !fits(parameters, branch) && `Branch name must match: ${parameters.pattern}`,
    commit_message_pattern: () =>
      commits.some((commit) => !fits(parameters, message(commit))) &&
      `Commit message must match: ${parameters.pattern}`,
  };
  return rules[type]?.();
}

function fits({ operator, pattern, negate = false }, text) {
  const method = { starts_with: 'startsWith', ends_with: 'endsWith', contains: 'includes' }[operator];
  return negate !== (method ? text[method](pattern) : new RegExp(pattern).test(text));
}

function secrets({ repo, settings }, { commits }) {
  const holds = (secret) => repo.git(['log', '--format=%H', '--no-walk', `-S${secret}`, ...commits]) !== '';
  if (commits.length === 0 || !settings.pushProtection.some(holds)) return undefined;
  return 'GITHUB PUSH PROTECTION\n    Resolve the following violations before pushing again\n\n    - Push cannot contain secrets';
}
