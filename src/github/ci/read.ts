import type { Hosted } from '../../goal/evidence.ts';
import { type GitHub, repoUrl } from '../client.ts';
import { type EvidenceOptions, explain } from './failures.ts';
import { type Reader, withReader } from './reader.ts';
import type { Result } from './results.ts';

export interface ReadOptions extends EvidenceOptions {
  commit: string;
  /** The base branch's tip. If it is `commit`, every failure on it is marked `onBase`. */
  baseCommit?: string;
  linkedRuns: number[];
  signal: AbortSignal;
}

const MOST_LINKED = 3;

/** What hosted CI says of a commit and of the runs that a request links to, with the evidence for each failure. */
export function readHosted(github: GitHub, options: ReadOptions): Promise<Hosted> {
  return withReader(github, options.signal, (reader) => read(reader, options));
}

async function read(reader: Reader, options: ReadOptions): Promise<Hosted> {
  const { commit, baseCommit, linkedRuns } = options;
  const ids = [...new Set(linkedRuns)];
  if (ids.length > MOST_LINKED) reader.notes.add(`Only the first ${MOST_LINKED} linked runs were read.`);
  const [own, ...others] = await Promise.all([
    reader.results(commit),
    ...ids.slice(0, MOST_LINKED).map((id) => reader.linked(id)),
  ]);
  const linked = others.flat().filter(({ run }) => !own.some((result) => result.run?.id === run?.id));
  // What passed on another commit says nothing of this one.
  const linkedFailures = failuresIn(linked);
  for (const { check, run } of linkedFailures) check.name += ` (linked run, on ${run?.head_sha.slice(0, 7)})`;
  const results = [...linkedFailures, ...own];
  if (baseCommit) await markOnBase(results, reader, { baseCommit, known: baseCommit === commit ? own : undefined });
  const asked = ({ run }: Result) => Number(ids.includes(run?.id ?? 0));
  const failures = failuresIn(results).sort(
    (a, b) => asked(b) - asked(a) || Number(a.check.onBase ?? false) - Number(b.check.onBase ?? false),
  );
  await explain(failures, reader, options);
  return hostedOf(results, reader, options);
}

export function failuresIn(results: Result[]): Result[] {
  return results.filter(({ check }) => check.state === 'failed');
}

/** Reads the base only if something failed. `known` is its results, where they have been read already. */
export async function markOnBase(
  results: Result[],
  reader: Reader,
  { baseCommit, known }: { baseCommit: string; known?: Result[] },
): Promise<void> {
  const failures = failuresIn(results).filter(({ check }) => !check.needsPerson);
  if (!failures.length) return;
  const keys = new Set(failuresIn(known ?? (await reader.results(baseCommit))).map(({ key }) => key));
  for (const { check, key } of failures) if (keys.has(key)) check.onBase = true;
}

export function hostedOf(
  results: Result[],
  reader: Reader,
  { commit, redact }: Pick<ReadOptions, 'commit' | 'redact'>,
): Hosted {
  const names = results.map(({ check }) => check.name);
  const checks = results.map(({ check: { needsPerson, ...check }, run }) => {
    const twice = run && names.indexOf(check.name) !== names.lastIndexOf(check.name);
    const name = redact(twice ? `${check.name} (${run.event})` : check.name);
    return { ...check, name, ...(needsPerson && check.state !== 'passed' && { needsPerson }) };
  });
  return { commit, checks, notes: [...reader.notes, ...reader.troubles].map(redact) };
}

/** The runs of this repository that a text links to, directly or through one of their jobs. */
export function runsLinkedIn(text: string, github: GitHub): number[] {
  const prefix = `${repoUrl(github).replace(/^https?:/, '')}/actions/runs/`.toLowerCase();
  const ids = text
    .toLowerCase()
    .split(prefix)
    .slice(1)
    .map((rest) => Number(/^\d{1,15}(?!\d)/.exec(rest)?.[0]));
  return [...new Set(ids.filter((id) => id > 0))];
}
