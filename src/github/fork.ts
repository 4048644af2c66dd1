import { isUtf8 } from 'node:buffer';
import type { Proven } from '../goal/ports.ts';
import type { Ending } from '../goal/verdict.ts';
import { MAX_EXHIBIT } from '../report/comments.ts';
import { uploadPatch } from './artifact.ts';
import { repoUrl } from './client.ts';
import type { GoalRun } from './gather.ts';
import type { Job } from './job.ts';
import type { Target } from './target.ts';

/** The change as a patch in the thread or, if a comment cannot hold it exactly, as an artifact. */
export async function patchFor(
  job: Job,
  pull: number | undefined,
  change: { from: string; to: string; first?: string },
): Promise<Pick<Ending, 'exhibit'> & { where: string }> {
  const patch = await job.remote.git.patchBytes(change.from, change.to);
  if (patch.length > MAX_EXHIBIT || patch.includes('\r') || !isUtf8(patch))
    return { where: `\n\n${await uploadPatch(job, patch)}` };
  const apply = [`gh pr checkout ${pull}`, change.first, 'git apply --index goalpost.patch']
    .filter(Boolean)
    .join(' && ');
  const caption = `Goalpost never pushes a fork's code. Save this as \`goalpost.patch\`, and run \`${apply}\`:`;
  return { where: '', exhibit: { caption, language: 'diff', text: patch.toString() } };
}

export async function offerPatch(
  { job, thread }: GoalRun,
  target: Target,
  { stage, proof, verdict }: Proven,
): Promise<Ending> {
  const other = stage.base.merge?.parents[1];
  // The patch holds the merged files, and this records the second parent.
  const first = other && `git fetch ${repoUrl(job.github)} ${other} && git merge -s ours --no-commit ${other}`;
  const { where, exhibit } = await patchFor(job, thread?.number, { from: target.commit, to: proof.tree, first });
  if (!stage.contract.needsCi) return { outcome: 'met', reason: verdict.reason + where, exhibit };
  return {
    outcome: 'needs-input',
    reason: `The change passes here, but only hosted CI can prove this goal, so push it to the fork.${where}`,
    exhibit,
  };
}
