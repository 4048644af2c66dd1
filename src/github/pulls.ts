import { messageOf } from '../goal/errors.ts';
import { Stop } from '../goal/verdict.ts';
import { type GitHub, repoUrl } from './client.ts';

export interface Pull {
  number: number;
  url: string;
}

export interface Draft {
  head: string;
  base: string;
  title: string;
  body: string;
}

export async function openPullOf({ api, repo }: GitHub, branch: string): Promise<Pull | undefined> {
  const { data } = await api.pulls.list({ ...repo, head: `${repo.owner}:${branch}`, state: 'open' });
  return data[0] && { number: data[0].number, url: data[0].html_url };
}

/** Whether `commit` reached its base, through the pull request that Goalpost opened or through one that a person did. */
export async function wasMerged(
  { api, repo }: GitHub,
  sent: { pull?: Pull; branch: string; commit: string },
): Promise<boolean> {
  if (sent.pull) return (await api.pulls.get({ ...repo, pull_number: sent.pull.number })).data.merged;
  const { data } = await api.pulls.list({ ...repo, head: `${repo.owner}:${sent.branch}`, state: 'closed' });
  return data.some(({ merged_at, head }) => merged_at && head.sha === sent.commit);
}

/** Opens the branch's draft pull request, or updates the one that is open. */
export async function publishPull(github: GitHub, draft: Draft, known?: Pull): Promise<Pull> {
  const open = known ?? (await openPullOf(github, draft.head));
  if (!open) return create(github, draft, true);
  await github.api.pulls.update({ ...github.repo, pull_number: open.number, title: draft.title, body: draft.body });
  return open;
}

async function create(github: GitHub, draft: Draft, asDraft: boolean): Promise<Pull> {
  try {
    const { data } = await github.api.pulls.create({ ...github.repo, ...draft, draft: asDraft });
    return { number: data.number, url: data.html_url };
  } catch (error) {
    const said = messageOf(error);
    // A request that was sent again after it took effect.
    const twin = /pull request already exists/i.test(said) && (await openPullOf(github, draft.head));
    if (twin) return twin;
    if (asDraft && /draft pull requests are not supported/i.test(said)) return create(github, draft, false);
    const remedy =
      (/not permitted to create or approve/i.test(said) &&
        'Switch on "Allow GitHub Actions to create and approve pull requests" under Settings > Actions > General') ||
      (/Resource not accessible/i.test(said) &&
        "Give the token `pull-requests: write` (for the job's, under `permissions`)");
    if (!remedy) throw error;
    const path = (branch: string): string => branch.split('/').map(encodeURIComponent).join('/');
    const compare = `${repoUrl(github)}/compare/${path(draft.base)}...${path(draft.head)}?expand=1`;
    throw new Stop({
      outcome: 'needs-input',
      reason: `The change is pushed to \`${draft.head}\`, but GitHub does not let this workflow open pull requests. ${remedy}, or open it yourself: <${compare}>`,
    });
  }
}
