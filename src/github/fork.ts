import { isUtf8 } from 'node:buffer';
import { messageOf } from '../goal/errors.ts';
import type { Base } from '../goal/evidence.ts';
import type { Proven } from '../goal/ports.ts';
import type { Ending } from '../goal/verdict.ts';
import { MAX_EXHIBIT } from '../report/comments.ts';
import { clip, oneLine } from '../text/clip.ts';
import { uploadPatch } from './artifact.ts';
import { repoUrl } from './client.ts';
import type { GoalRun } from './gather.ts';
import { refsOf } from './store.ts';

export interface Offer extends Pick<Ending, 'exhibit'> {
  /** How to get the change, where no exhibit holds it. */
  where: string;
  /** It is nowhere but in the saved work. */
  stranded?: boolean;
}

/** The change as a patch in the thread or, if a comment cannot hold it exactly, as an artifact. */
export async function patchFor(
  { job, key, state }: Pick<GoalRun, 'job' | 'key' | 'state'>,
  { base, tree }: { base: Base; tree: string },
): Promise<Offer> {
  const url = repoUrl(job.github);
  const [from, other] = base.merge?.parents ?? [base.commit];
  const patch = await job.remote.git.patchBytes(from, tree);
  // The patch holds the merged files, and this records the second parent.
  const merge = other ? ` && git fetch ${url} ${other} && git merge -s ours --no-commit --no-ff ${other}` : '';
  const prepare = `gh pr checkout ${key}${merge}`;
  if (patch.length === 0) return { where: `\n\nNo file changes. To record the merge, run \`${prepare}\`, and commit.` };
  const text = patch.toString();
  if (
    patch.length <= MAX_EXHIBIT &&
    !patch.includes('\r') &&
    isUtf8(patch) &&
    job.runner.redactor.redact(text) === text
  ) {
    const caption = `Goalpost never pushes a fork's code. Save this as \`goalpost.patch\`, with a line break at its end, run \`${prepare} && git apply --index goalpost.patch\`, and commit:`;
    return { where: '', exhibit: { caption, language: 'diff', text } };
  }
  try {
    return { where: `\n\nFirst run \`${prepare}\`. ${await uploadPatch(job, patch)}` };
  } catch (error) {
    const fetch = `git fetch ${url} ${refsOf(key, state.id).work}`;
    const apply = `git diff-tree -p --binary --output=goalpost.patch ${from} FETCH_HEAD && git apply --index goalpost.patch`;
    const why = `A comment cannot hold the patch, and uploading it failed (${clip(oneLine(messageOf(error)), 200)}).`;
    return { where: `\n\n${why} Take it from the saved work: \`${prepare} && ${fetch} && ${apply}\``, stranded: true };
  }
}

export async function offerPatch(run: GoalRun, { stage, proof, verdict }: Proven): Promise<Ending> {
  const { where, exhibit, stranded } = await patchFor(run, { base: stage.base, tree: proof.tree });
  // The reason is cut at its end, where the commands are.
  if (!stage.contract.needsCi && !stranded)
    return { outcome: 'met', reason: clip(verdict.reason, 2000) + where, exhibit };
  const next = stage.contract.needsCi ? ', but only hosted CI can prove this goal, so push it to the fork' : '';
  return { outcome: 'needs-input', reason: `The change passes here${next}.${where}`, exhibit };
}
