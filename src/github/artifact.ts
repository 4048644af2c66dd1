import { randomUUID } from 'node:crypto';
import { mkdtemp, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { runUrl } from './client.ts';
import type { Job } from './job.ts';

/** Uploads a patch, and returns a sentence that says where it is and how to apply it. */
export async function uploadPatch({ github, scratch }: Job, patch: string | Buffer): Promise<string> {
  const { default: artifacts } = await import('@actions/artifact');
  const folder = await mkdtemp(join(scratch, 'artifact-'));
  const [name, file] = [`goalpost-patch-${randomUUID().slice(0, 8)}`, join(folder, 'goalpost.patch')];
  await writeFile(file, patch);
  await artifacts.uploadArtifact(name, [file], folder);
  const apply = `gh run download ${github.run.id} -n ${name} && git apply --3way goalpost.patch`;
  return `The patch is the artifact \`${name}\` of ${runUrl(github)}. Apply it with \`${apply}\`.`;
}
