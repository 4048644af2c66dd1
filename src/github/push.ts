import { Stop } from '../goal/verdict.ts';
import { RefMoved } from '../workspace/remote.ts';
import { query } from './client.ts';
import type { Job } from './job.ts';
import { NEEDS_SIGNATURE, remedyFor, saidBy } from './refusals.ts';
import { createSignedCommit } from './signed.ts';
import { fetchBranch, heads } from './target.ts';

export interface Change {
  branch: string;
  /** The branch that it will be merged into, whose rules its commit must also meet. */
  onto: string;
  tree: string;
  parents: string[];
  message: string;
  /** The branch's tip as last seen. Any other tip is left alone, with `RefMoved`. */
  tip: string | undefined;
  /** Awaited before the branch moves, so that a run that dies just after still knows the commit as its own. */
  announce(commit: string): Promise<void>;
}

export async function pushChange(job: Job, change: Change): Promise<string> {
  try {
    await job.remote.pushLargeFiles(change.parents[0] as string, change.tree);
    const canSign = (await job.credentials.identity()).kind !== 'person';
    if (canSign && (await wantsSignature(job, change))) return await pushSigned(job, change);
    return await pushPlain(job, change).catch((error: unknown) =>
      canSign && NEEDS_SIGNATURE.test(saidBy(error)) ? pushSigned(job, change) : Promise.reject(error),
    );
  } catch (error) {
    const remedy = remedyFor(error, { theirs: !change.branch.startsWith('goalpost/') });
    if (!remedy) throw error;
    throw new Stop({
      outcome: 'needs-input',
      reason: `GitHub refused the push to \`${change.branch}\`. ${remedy}`,
      detail: saidBy(error),
    });
  }
}

const CLASSIC_RULE = `query($owner: String!, $repo: String!, $ref: String!) {
  repository(owner: $owner, name: $repo) { ref(qualifiedName: $ref) { refUpdateRule { requiresSignatures } } }
}`;
type ClassicRule = { repository: { ref?: { refUpdateRule?: { requiresSignatures: boolean } } } };

/** The branch's own rules show when the push is refused, but those of the base only when someone tries to merge. */
async function wantsSignature({ github }: Job, { onto }: Change): Promise<boolean> {
  const where = { ...github.repo, branch: onto, request: { retries: 0 } };
  const byRuleset = async (): Promise<boolean> => {
    const { data } = await github.api.repos.getBranchRules({ ...where, per_page: 100 });
    return data.some(({ type }) => type === 'required_signatures');
  };
  // REST shows a classic rule to administrators only.
  const byProtection = async (): Promise<boolean> => {
    if (!(await github.api.repos.getBranch(where)).data.protected) return false;
    const { repository } = await query<ClassicRule>(github, CLASSIC_RULE, { ref: heads(onto) });
    return repository.ref?.refUpdateRule?.requiresSignatures ?? false;
  };
  return (await Promise.all([byRuleset(), byProtection()].map((asked) => asked.catch(() => false)))).includes(true);
}

async function pushPlain(
  { remote, credentials }: Job,
  { branch, tree, parents, message, tip, announce }: Change,
): Promise<string> {
  const commit = await remote.git.commit(tree, parents, message, await credentials.identity());
  await announce(commit);
  await remote.push([{ ref: heads(branch), commit, expect: tip ?? '' }]);
  return commit;
}

async function pushSigned(job: Job, change: Change): Promise<string> {
  const { github, remote } = job;
  const { branch, tip, parents } = change;
  const sha = await createSignedCommit(github, remote.git, change);
  await change.announce(sha);
  // The API has no lease, so the tip is compared just before, and only a replacement is forced.
  if ((await remote.tip(heads(branch))) !== tip) throw new RefMoved();
  try {
    if (tip)
      await github.api.git.updateRef({ ...github.repo, ref: `heads/${branch}`, sha, force: !parents.includes(tip) });
    else await github.api.git.createRef({ ...github.repo, ref: heads(branch), sha });
  } catch (error) {
    const now = await remote.tip(heads(branch));
    if (now !== sha) throw now === tip ? error : new RefMoved();
  }
  await fetchBranch(job, branch, 2);
  return sha;
}
