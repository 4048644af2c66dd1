import { Fault, messageOf } from '../goal/errors.ts';
import { GitError } from '../workspace/git.ts';
import { statusOf } from './client.ts';

export const NEEDS_SIGNATURE = /must have verified signatures/i;

const SECRET = /PUSH PROTECTION|cannot contain secrets/i;
const TOO_LARGE = /GH001|exceeds GitHub's file size limit/i;
const RULE = /must be made through a pull request|GH006|protected branch|GH013|repository rule violations/i;
const WITH_SCOPE = 'a personal token with the `workflow` scope as `github-token`, and no App';

/** In order: the details come before the general codes that they appear under. */
const REMEDIES: [RegExp, string][] = [
  [
    SECRET,
    "GitHub's push protection found what looks like a secret in the change. Resume with a line that says to take it out, or allow it through the link in GitHub's message.",
  ],
  [
    /Unable to determine if workflow can be created/i,
    `GitHub timed out while checking the push for workflow changes. Resume to try again on the newest base, or use ${WITH_SCOPE}.`,
  ],
  [
    /refusing to allow .* to create or update workflow/i,
    `GitHub counts the push as changing a workflow file. If the base was behind, resume to move onto the newest one. If a merge brings the change in, use ${WITH_SCOPE}.`,
  ],
  [
    NEEDS_SIGNATURE,
    "The branch takes only signed commits, and GitHub signs none for a personal token. Leave `github-token` out to use the job's token, or use a GitHub App.",
  ],
  [
    /GH006|protected branch/i,
    'The branch is protected. Leave `goalpost/**` out of the branch protection rule, under Settings > Branches.',
  ],
  [RULE, 'A ruleset forbids the push. Leave `goalpost/**` out of it, under Settings > Rules.'],
  [
    TOO_LARGE,
    'A file is too large for GitHub. Resume with a line that says to leave it out, or track it with Git LFS.',
  ],
  [
    /directory.file conflict|' exists; cannot create|refname conflict/i,
    'Git cannot have a branch named `goalpost` beside `goalpost/…`. Rename or delete that branch.',
  ],
  [/'lfs' is not a git command/, 'The change has Git LFS files. Install `git-lfs` in a step before Goalpost.'],
  [
    /LFS budget|data quota/i,
    "The repository's Git LFS allowance is used up. Raise it in its owner's billing settings.",
  ],
  [/was archived/i, 'The repository is archived. Unarchive it under Settings.'],
  [
    /Resource not accessible|Permission to .* denied|Write access to repository not granted|Repository not found|returned error: 403/i,
    'The token may not write to this repository. Give it `contents: write`: for the job, under `permissions`.',
  ],
  [
    /Authentication failed|could not read Username|returned error: 401/i,
    'GitHub refused the token. Check `github-token`.',
  ],
  [/\[remote rejected\]/, "Its message says why. A hook or a rule of the server's may have to allow the push."],
];

export function saidBy(error: unknown): string {
  return error instanceof GitError ? `${error.stderr}${error.stdout}`.trim() : messageOf(error);
}

/** What a person can do about a refused push. `theirs`: the branch is not one of Goalpost's. */
export function remedyFor(error: unknown, { theirs = false } = {}): string | undefined {
  const said = saidBy(error);
  if (theirs && RULE.test(said) && !SECRET.test(said) && !NEEDS_SIGNATURE.test(said))
    return "The branch's rules forbid it. Set `deliver: pull-request`.";
  return REMEDIES.find(([pattern]) => pattern.test(said))?.[1];
}

/** The cause lies in the change itself, so the worker can mend it. */
export function isAboutContent(said: string): boolean {
  return SECRET.test(said) || TOO_LARGE.test(said);
}

/** Gives an error from GitHub its remedy, where there is one. */
export function explained(error: unknown): unknown {
  if (error instanceof GitError) {
    const remedy = remedyFor(error);
    return remedy ? new Fault(`${remedy} GitHub said: ${saidBy(error)}`, { shared: true }) : error;
  }
  if (statusOf(error) === 401) return new Fault('GitHub refused the token. Check `github-token`.', { shared: true });
  if (!/Resource not accessible/.test(messageOf(error))) return error;
  const remedy = 'Give the job `contents: write`, `issues: write` and `pull-requests: write` under `permissions`.';
  return new Fault(`The token lacks a permission (${messageOf(error)}). ${remedy}`, { shared: true });
}
