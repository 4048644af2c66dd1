import ignore from 'ignore';
import { ALWAYS_PROTECTED, type Contract } from '../goal/contract.ts';
import type { Base, Failure } from '../goal/evidence.ts';
import type { Git, TreeChange } from '../workspace/git.ts';
import { exists, isFile, putBack, scanBlobs, textOf, textsAt } from './blobs.ts';
import { list } from './wording.ts';

export interface Rules {
  git: Git;
  base: Base;
  /** Absent before there is one: then only the always-protected paths count. */
  contract?: Pick<Contract, 'protected'> | undefined;
  holdsSecret: (content: string | Buffer) => boolean;
}

/** `tree` with its changes to protected paths, and its files that hold a secret, put back as the base has them. */
export async function savable(tree: string, rules: Rules): Promise<string> {
  const changes = await rules.git.changes(rules.base.commit, tree);
  const barred = new Set([
    ...protectedChanges(changes, rules.contract?.protected ?? []),
    ...(await leaks(changes, rules)),
  ]);
  return rules.git.edit(tree, [...barred].map(putBack));
}

/** What rules a tree out before anything runs. */
export async function forbidden(tree: string, changes: TreeChange[], rules: Rules): Promise<Failure | undefined> {
  const leaking = await leaks(changes, rules);
  const names = (some: TreeChange[]) => some.map(({ path }) => (rules.holdsSecret(path) ? '(name withheld)' : path));
  const touched = protectedChanges(changes, rules.contract?.protected ?? []);
  if (touched.length > 0) {
    const offered = protectedChanges(touched, []).filter((change) => !leaking.includes(change));
    const entries = offered.map(({ path, after }) => ({ path, ...after }));
    const patch = await rules.git.patch(rules.base.commit, await rules.git.edit(rules.base.commit, entries));
    return {
      kind: 'protected',
      reason: `Protected paths were changed: ${list(names(touched))}.`,
      detail:
        `Put these back as they were, with their names and modes, and remove any that you added: ${list(names(touched), 200)}. ` +
        'No check runs until then. If the goal cannot be met without this change, leave it in place and call ' +
        'give_up with the reason, so that a person can decide.',
      ...(patch && { patch }),
    };
  }
  if (leaking.length > 0) {
    return {
      kind: 'checks',
      reason: `The change holds one of the job's secrets, in ${list(names(leaking))}.`,
      detail: 'Take the value out, and read it from the environment where it is needed. Such a file is never pushed.',
    };
  }
  return unresolved(tree, rules);
}

export function protectedChanges(changes: TreeChange[], patterns: string[]): TreeChange[] {
  // Two matchers, so that no `!` in the contract can lift the fixed rules.
  const matchers = [matcher(ALWAYS_PROTECTED), matcher(patterns.flatMap(cleanPatterns))];
  return changes.filter((change) => matchers.some((matches) => matches(change)));
}

function cleanPatterns(typed: string): string[] {
  return typed
    .split(/[\r\n]+/)
    .map((line) => line.trim().replace(/^(["'`])(.*)\1$/, '$2'))
    .filter(Boolean)
    .flatMap((line) => {
      // A backslash may be an escape or a Windows separator, and `[id]` a class or a folder: keep every reading.
      const slashed = line.replaceAll('\\', '/');
      return [...new Set([line, slashed, slashed.replace(/[[\]]/g, '\\$&')])];
    })
    .map((line) => line.replace(/^(!?)(?:\.\/)+/, '$1/').replace(/\/{2,}/g, '/'))
    .map((line) => (line === '/' || line === '.' ? '*' : line.normalize()));
}

function matcher(patterns: string[]): (change: TreeChange) => boolean {
  const rules = ignore({ allowRelativePaths: true }).add(patterns);
  const rooted = patterns.map((pattern) => pattern.replace(/^\//, '').toLowerCase());
  return ({ path, before, after }) => {
    const name = path.normalize();
    if (rules.ignores(name)) return true;
    // A link or submodule stands where a folder could, and so decides what the paths below it hold.
    const folder = `${name.toLowerCase()}/`;
    const standsForFolder = [before, after].some((side) => exists(side) && !isFile(side));
    if (standsForFolder && rules.ignores(folder)) return true;
    return rooted.some((pattern) => pattern.startsWith(folder));
  };
}

async function leaks(changes: TreeChange[], { git, holdsSecret }: Rules): Promise<TreeChange[]> {
  const holding = new Set<string>();
  const scan = (oids: string[]) => scanBlobs(git, oids, (oid, bytes) => holdsSecret(bytes) && holding.add(oid));
  const written = changes.filter(({ before, after }) => exists(after) && before.oid !== after.oid);
  await scan(written.map(({ after }) => after.oid));
  const suspects = written.filter(({ after }) => holding.has(after.oid));
  await scan(suspects.map(({ before }) => before.oid));
  const found = written.filter(({ path, before }) => !exists(before) && holdsSecret(path));
  for (const change of suspects) {
    if (!holding.has(change.before.oid) || holdsSecret(await newLines(git, change))) found.push(change);
  }
  return found;
}

/** A value that the repository holds already, such as a test database's password, must not freeze its file. */
async function newLines(git: Git, { before, after }: TreeChange): Promise<string> {
  const old = new Set((await textOf(git, before))?.split('\n'));
  const lines = (await textOf(git, after))?.split('\n') ?? [];
  return lines.filter((line) => !old.has(line)).join('\n');
}

async function unresolved(tree: string, { git, base }: Rules): Promise<Failure | undefined> {
  const conflicts = base.merge?.conflicts ?? [];
  const texts = await textsAt(git, tree, conflicts);
  const marked = conflicts.filter((_, i) => /^(?:<{7}|>{7}|\|{7})(?: |$)/m.test(texts[i] ?? ''));
  if (marked.length === 0) return undefined;
  return {
    kind: 'checks',
    reason: `Conflict markers are left in ${list(marked)}.`,
    detail: `Resolve each conflict so that the intent of both sides is kept, and remove the markers: ${list(marked, 200)}.`,
  };
}
