import { createReadStream } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join, posix } from 'node:path';
import type { Git, TreeChange } from '../workspace/git.ts';

export type Side = TreeChange['before'];
export type Entry = Side & { path: string };

const BATCH_BYTES = 4 * 2 ** 20;
const OVERLAP_BYTES = 2 ** 16;

export const exists = (side: Side) => side.mode !== '000000';
export const isFile = (side: Side) => side.mode.startsWith('100');
export const putBack = ({ path, before }: TreeChange): Entry => ({ path, ...before });

/** Every folder that holds one of the paths, however deep, with `.` first. */
export function foldersAbove(paths: string[]): string[] {
  const folders = new Set(['.']);
  for (const path of paths) {
    for (let folder = posix.dirname(path); !folders.has(folder); folder = posix.dirname(folder)) folders.add(folder);
  }
  return [...folders];
}

export async function textOf(git: Git, side: Side): Promise<string | undefined> {
  return isFile(side) ? (await git.blobs([side.oid]))[0]?.toString() : undefined;
}

export async function textsAt(git: Git, tree: string, paths: string[]): Promise<(string | undefined)[]> {
  if (paths.length === 0) return [];
  return (await git.blobs(paths.map((path) => `${tree}:${path}`))).map((blob) => blob?.toString());
}

/** An entry that gives the changed path this text, or removes it. */
export async function withText(git: Git, change: TreeChange, text: string | undefined): Promise<Entry> {
  if (text === undefined) return { path: change.path, mode: '000000', oid: change.after.oid };
  const { mode } = isFile(change.before) ? change.before : change.after;
  return { path: change.path, mode, oid: await git.writeBlob(text) };
}

/** Calls `visit` with each blob in bounded memory. A large one comes in overlapping pieces, the first with `first`. */
export async function scanBlobs(
  git: Git,
  oids: string[],
  visit: (oid: string, bytes: Buffer, first: boolean) => void,
): Promise<void> {
  if (oids.length === 0) return;
  const listing = await git.run(['cat-file', '--batch-check'], { input: `${[...new Set(oids)].join('\n')}\n` });
  const batches: { oids: string[]; bytes: number }[] = [];
  for (const line of listing.split('\n')) {
    const [oid = '', type, size] = line.split(' ');
    if (type !== 'blob') continue;
    const last = batches.at(-1);
    if (last && last.bytes + Number(size) <= BATCH_BYTES) {
      last.oids.push(oid);
      last.bytes += Number(size);
    } else batches.push({ oids: [oid], bytes: Number(size) });
  }
  for (const batch of batches) {
    if (batch.bytes > BATCH_BYTES) await scanLarge(git, batch.oids[0] as string, visit);
    else {
      for (const [i, blob] of (await git.blobs(batch.oids)).entries()) {
        visit(batch.oids[i] as string, blob as Buffer, true);
      }
    }
  }
}

async function scanLarge(git: Git, oid: string, visit: Parameters<typeof scanBlobs>[2]): Promise<void> {
  const path = join(git.dir, await git.run(['unpack-file', oid], { cwd: git.dir }));
  try {
    let tail = Buffer.alloc(0);
    for await (const chunk of createReadStream(path, { highWaterMark: 2 ** 20 })) {
      visit(oid, Buffer.concat([tail, chunk]), tail.length === 0);
      tail = chunk.subarray(-OVERLAP_BYTES);
    }
  } finally {
    await rm(path, { force: true });
  }
}
