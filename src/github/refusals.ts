import { Fault, messageOf } from '../goal/errors.ts';
import { GitError } from '../workspace/git.ts';
import { statusOf } from './client.ts';

export const NEEDS_SIGNATURE = /must have verified signatures/i;

/** In order: the details come before the general codes that they appear under. */
const REMEDIES: [RegExp, string][] = [
  [
    /PUSH PROTECTION|cannot contain secrets/i,
    "GitHub's push protection found what looks like a secret in the change. Resume with a line that says to take it out, or allow it through the link in GitHub's message.",
  ],
  [
    /Unable to determine if workflow can be created/i,
    'GitHub timed out while checking the push for workflow changes. Resume to try again on the newest base, or use a `github-token` with the `workflow` scope.',
  ],
  [
    /refusing to allow .* to create or update workflow/i,
    'GitHub counts the push as changing a workflow file, because the base is behind or a merge brings one in. Resume to move onto the newest base, or use a personal `github-token` with the `workflow` scope.',
  ],
  [
    NEEDS_SIGNATURE,
    "The branch takes only signed commits. Use the job's token or a GitHub App, whose commits GitHub signs.",
  ],
  [
    /must be made through a pull request/i,
    'The branch takes changes only through pull requests. Set `deliver: pull-request`, and leave `goalpost/**` out of that rule.',
  ],
  [
    /GH006|protected branch/i,
    'The branch is protected. Leave `goalpost/**` out of the branch protection rule, under Settings > Branches.',
  ],
  [
    /GH013|repository rule violations/i,
    'A ruleset forbids the push. Leave `goalpost/**` out of it, or let Goalpost bypass it, under Settings > Rules.',
  ],
  [
    /GH001|exceeds GitHub's file size limit/i,
    'A file is too large for GitHub. Resume with a line that says to leave it out, or track it with Git LFS.',
  ],
  [
    /Resource not accessible|Permission to .* denied|Write access to repository not granted|returned error: 403/i,
    'The token may not write to this repository. Give the job `contents: write` under `permissions`.',
  ],
  [
    /Authentication failed|could not read Username|returned error: 401/i,
    'GitHub refused the token. Check `github-token`.',
  ],
];

export function saidBy(error: unknown): string {
  return error instanceof GitError ? `${error.stderr}${error.stdout}`.trim() : messageOf(error);
}

/** What a person can do about a refused push. */
export function remedyFor(error: unknown): string | undefined {
  return REMEDIES.find(([pattern]) => pattern.test(saidBy(error)))?.[1];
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
