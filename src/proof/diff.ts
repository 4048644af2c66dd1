import { randomUUID } from 'node:crypto';
import { open, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { ChangedFile, Proof } from '../goal/evidence.ts';
import type { Git, TreeChange } from '../workspace/git.ts';
import { putBack } from './blobs.ts';
import { changedLines } from './patch-lines.ts';
import { classify, summary } from './summaries.ts';

/** Several times what any model can read. */
export const MOST_DIFF_BYTES = 8 * 2 ** 20;
/** A generated file's change is shown when it is this small: it costs little, and is more likely made by hand. */
const SMALL_PATCH = 2_000;

export interface FilePatch {
  file: ChangedFile;
  /** Git's text for this file, headers included. */
  text: string;
}

type Described = Pick<Proof, 'files' | 'diff' | 'tooLarge'> & { patches: FilePatch[] };

const DIFF = ['diff-tree', '-r', '-M', '-l2000', '--no-ext-diff', '--no-textconv'];
const STATUSES: Record<string, ChangedFile['status']> = { A: 'added', D: 'deleted', R: 'renamed' };

/** The whole change as the evaluator reads it. No attribute or name that the change brings can hide a file. */
export async function describeDiff(git: Git, from: string, to: string): Promise<Described> {
  if (from === to) return { files: [], diff: '', patches: [] };
  const changes = await git.changes(from, to);
  const kinds = await classify(git, from, to, changes);
  const only = (kept: (change: TreeChange) => boolean) =>
    git.edit(to, changes.filter((change) => !kept(change)).map(putBack));

  const shown = await readPatches(git, from, await only(({ path }) => !kinds.has(path)));
  const files = shown.patches.map(({ file }) => file);
  const texts = shown.patches.map(({ text }) => text);
  if (kinds.size > 0) {
    const isBinary = ({ path }: TreeChange) => kinds.get(path) === 'binary';
    const bulky = await readPatches(git, from, await only((change) => kinds.has(change.path) && !isBinary(change)));
    const binary = await listFiles(git, from, await only(isBinary));
    for (const { file, text } of [...bulky.patches, ...binary.map((file) => ({ file, text: '' }))]) {
      const kind = kinds.get(file.path);
      const whole = kind === 'generated' && text !== '' && text.length <= SMALL_PATCH;
      files.push(whole || !kind ? file : { ...file, summarised: kind });
      texts.push(whole ? text : summary(files.at(-1) as ChangedFile, text));
    }
  }
  if (shown.overflow === undefined) return { files, diff: texts.join(''), patches: shown.patches };
  const notice = `This diff is over ${MOST_DIFF_BYTES / 2 ** 20} MB. Only its start follows, so it cannot be judged.\n`;
  return { files, diff: notice + shown.overflow, patches: [], tooLarge: true };
}

async function listFiles(git: Git, from: string, to: string): Promise<ChangedFile[]> {
  const fields = (await git.list([...DIFF, '-z', '--raw', '--numstat', from, to])).reverse();
  const files: ChangedFile[] = [];
  while (fields.at(-1)?.startsWith(':')) {
    const status = STATUSES[fields.pop()?.split(' ')[4]?.[0] ?? ''] ?? 'modified';
    const origin = status === 'renamed' ? { from: fields.pop() as string } : {};
    files.push({ path: fields.pop() as string, status, ...origin, additions: 0, deletions: 0 });
  }
  for (const file of files) {
    const [additions, deletions] = (fields.pop() as string).split('\t');
    if (file.status === 'renamed') fields.length -= 2;
    Object.assign(file, { additions: Number(additions) || 0, deletions: Number(deletions) || 0 });
  }
  return files;
}

/** Past the limit every text is empty, and `overflow` holds the start. */
async function readPatches(git: Git, from: string, to: string): Promise<{ patches: FilePatch[]; overflow?: string }> {
  const files = await listFiles(git, from, to);
  const path = join(git.dir, `diff-${randomUUID()}`);
  let bytes: Buffer;
  try {
    await git.run([...DIFF, '-p', '--text', `--output=${path}`, from, to]);
    const handle = await open(path);
    bytes = Buffer.alloc(Math.min((await handle.stat()).size, MOST_DIFF_BYTES + 1));
    await handle.read(bytes, 0, bytes.length, 0).finally(() => handle.close());
  } finally {
    await rm(path, { force: true });
  }
  const text = bytes.toString().replaceAll('\0', '␀');
  if (bytes.length > MOST_DIFF_BYTES) return { patches: files.map((file) => ({ file, text: '' })), overflow: text };
  const sections: string[] = [];
  for (const section of text.split(/(?<=\n)(?=diff --git )/)) {
    // A file that becomes a link has two sections under one header.
    const header = section.slice(0, section.indexOf('\n') + 1);
    sections.push(sections.at(-1)?.startsWith(header) ? sections.pop() + section : section);
  }
  return { patches: files.map((file, i) => withCounts(file, sections[i] ?? '')) };
}

/** Git counts no lines in a file with a NUL byte. */
function withCounts(file: ChangedFile, text: string): FilePatch {
  if (file.additions + file.deletions > 0) return { file, text };
  const { added, removed } = changedLines(text);
  return { file: { ...file, additions: added.length, deletions: removed.length }, text };
}
