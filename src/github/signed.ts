import { isUtf8 } from 'node:buffer';
import { Fault } from '../goal/errors.ts';
import type { Git, TreeChange } from '../workspace/git.ts';
import type { GitHub } from './client.ts';

type Remote = Pick<GitHub, 'api' | 'repo'>;
type Mode = '100644' | '100755' | '120000' | '160000';
type Entry = { path: string; mode: Mode; type: 'blob' | 'commit'; sha?: string | null; content?: string };

const ABSENT = '000000';
const GITLINK = '160000';
const MAX_BLOB_BYTES = 40 * 1024 * 1024;
const MAX_INLINE_BYTES = 512 * 1024;
const CHUNK = { entries: 100, bytes: 4 * 1024 * 1024 };

/**
 * Makes the commit through GitHub's API, which signs it, and returns its id. No ref moves.
 * The parents must be on GitHub already, and so must the objects behind any LFS pointer.
 */
export async function createSignedCommit(
  github: Remote,
  git: Git,
  { tree, parents, message }: { tree: string; parents: string[]; message: string },
): Promise<string> {
  const wanted = await git.treeOf(tree);
  const made = await uploadTree(github, git, wanted, parents);
  if (made !== wanted) {
    throw new Fault(
      `GitHub built the tree ${made} in place of the proven tree ${wanted}, so no signed commit was made. Fetch the saved work and sign it yourself.`,
    );
  }
  // GitHub signs only a commit that names no author and no committer.
  const { data } = await github.api.git.createCommit({ ...github.repo, tree: made, parents, message });
  if (!data.verification?.verified) {
    throw new Fault(
      `The branch's rules demand signed commits, and GitHub did not sign this one (${data.verification?.reason ?? 'unsigned'}). It signs for the job's token and for Apps, not for personal tokens: leave \`github-token\` out, or set \`app-client-id\` and \`app-private-key\`.`,
      { shared: true },
    );
  }
  return data.sha;
}

async function uploadTree(github: Remote, git: Git, tree: string, parents: string[]): Promise<string> {
  const empty = await git.run(['hash-object', '-t', 'tree', '--stdin']);
  const base = parents[0] ? await git.treeOf(parents[0]) : empty;
  const changes = await git.changes(base, tree);
  const known = await knownBlobs(git, base, parents.slice(1), changes);

  let current = base;
  for (const stage of stages(changes)) {
    for await (const entries of chunks(entriesFor(github, git, stage, known))) {
      const base_tree = current === empty ? undefined : current;
      current = (await github.api.git.createTree({ ...github.repo, base_tree, tree: entries })).data.sha;
    }
  }
  return current;
}

/** Blobs that GitHub has and that need no upload: those of renamed files, and those that a merge brings in. */
async function knownBlobs(git: Git, base: string, merged: string[], changes: TreeChange[]): Promise<Set<string>> {
  const theirs = (await Promise.all(merged.map((parent) => git.changes(base, parent)))).flat();
  return new Set([...changes.map(({ before }) => before.oid), ...theirs.map(({ after }) => after.oid)]);
}

/** Where a file becomes a folder or a folder a file, the old one goes first, in a request of its own. */
function stages(changes: TreeChange[]): TreeChange[][] {
  const paths = new Set(changes.map(({ path }) => path));
  const clash = changes.some(({ path }) =>
    [...path.matchAll(/\//g)].some(({ index }) => paths.has(path.slice(0, index))),
  );
  if (!clash) return [changes];
  return [changes.filter(({ after }) => after.mode === ABSENT), changes.filter(({ after }) => after.mode !== ABSENT)];
}

async function* entriesFor(github: Remote, git: Git, changes: TreeChange[], known: Set<string>): AsyncGenerator<Entry> {
  for (const { path, before, after } of changes) {
    const mode = (after.mode === ABSENT ? before.mode : after.mode) as Mode;
    const entry = { path, mode, type: mode === GITLINK ? 'commit' : 'blob' } as const;
    if (after.mode === ABSENT) yield { ...entry, sha: null };
    else if (mode === GITLINK || known.has(after.oid)) yield { ...entry, sha: after.oid };
    else {
      const content = await readBlob(git, path, after.oid);
      if (travelsAsText(content)) yield { ...entry, content: content.toString() };
      else {
        await github.api.git.createBlob({ ...github.repo, content: content.toString('base64'), encoding: 'base64' });
        known.add(after.oid);
        yield { ...entry, sha: after.oid };
      }
    }
  }
}

async function readBlob(git: Git, path: string, oid: string): Promise<Buffer> {
  if (Number(await git.run(['cat-file', '-s', oid])) > MAX_BLOB_BYTES) {
    throw new Fault(`${path} is over 40 MiB, the most that GitHub takes in a signed commit. Track it with Git LFS.`);
  }
  return git.bytes(['cat-file', 'blob', oid]);
}

/** Text needs no request of its own. */
function travelsAsText(content: Buffer): boolean {
  return content.length > 0 && content.length <= MAX_INLINE_BYTES && !content.includes(0) && isUtf8(content);
}

async function* chunks(entries: AsyncIterable<Entry>): AsyncGenerator<Entry[]> {
  let chunk: Entry[] = [];
  let bytes = 0;
  for await (const entry of entries) {
    chunk.push(entry);
    bytes += Buffer.byteLength(entry.content ?? '');
    if (chunk.length >= CHUNK.entries || bytes >= CHUNK.bytes) {
      yield chunk;
      [chunk, bytes] = [[], 0];
    }
  }
  if (chunk.length > 0) yield chunk;
}
