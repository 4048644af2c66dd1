import { createWriteStream } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { EXCERPT_BUDGET, excerpt } from '../../text/excerpt.ts';
import { bodyOf, signalOf } from '../../text/excerpt-signals.ts';
import { excerptLog } from '../../workspace/logs.ts';
import type { Workspace } from '../../workspace/view.ts';
import type { Reader } from './reader.ts';
import type { Result } from './results.ts';

export interface EvidenceOptions {
  /** The folder that logs are saved in: for the harness, and as the worker's view sees it. It may be on its way. */
  logs: Workspace['logs'] | Promise<Workspace['logs']>;
  redact: (text: string) => string;
}

/** Characters of output over all failures. */
const TOTAL = 24_000;
/** Each log and each list of annotations costs a request, so a wide matrix is sampled. */
const MOST = { logs: 8, logsOfOneJob: 4, annotated: 6 };
const LONGEST_LINE = 1 << 20;

interface Failure {
  result: Result;
  log?: { path: string; inView: string; bytes: number };
  /** The log's excerpt at full size. */
  fromLog: string;
  /** What the check says of itself, and its annotations. */
  said: string;
}

/** Gives each failure its `output` and `log`. When there are too many, those that come first are served first. */
export async function explain(results: Result[], reader: Reader, options: EvidenceOptions): Promise<void> {
  const sampled = sample(results.filter((result) => result.jobId && !result.check.needsPerson));
  const unread = results.filter((result) => result.jobId && !result.check.needsPerson && !sampled.has(result));
  if (unread.length) {
    reader.notes.add(`The logs of ${unread.length} more failed jobs were not read. Their links lead to them.`);
  }
  const failures = await Promise.all(
    results
      .filter((result) => !unread.includes(result))
      .map(async (result): Promise<Failure> => {
        const log = sampled.has(result) ? await download(result, reader, options) : undefined;
        if (log) result.check.log = log.inView;
        return { result, log, fromLog: log ? await excerptLog(log) : '', said: result.text ?? '' };
      }),
  );
  const distinct = withoutTwins(failures);
  const annotated = distinct.filter(({ result }) => result.annotatedId).slice(0, MOST.annotated);
  await Promise.all(annotated.map((failure) => annotate(failure, reader)));

  // The shortest go first, and leave what they do not need to the others.
  const sizeOf = ({ fromLog, said }: Failure) => fromLog.length + said.length;
  let left = TOTAL - failures.reduce((sum, { result }) => sum + (result.check.output?.length ?? 0), 0);
  for (const [index, failure] of distinct.sort((a, b) => sizeOf(a) - sizeOf(b)).entries()) {
    const share = Math.min(EXCERPT_BUDGET, Math.floor(left / (distinct.length - index)));
    const said = excerpt(options.redact(failure.said), failure.fromLog ? Math.floor(share / 3) : share);
    const room = share - said.length - 1;
    const fromLog =
      failure.log && failure.fromLog.length > room ? await excerptLog(failure.log, room) : failure.fromLog;
    // Taking colours out can join the halves of a secret.
    const output = options.redact([fromLog.trimEnd(), said].filter(Boolean).join('\n'));
    if (output) failure.result.check.output = output;
    left -= output.length;
  }
}

/** One of each job first, then a second of each matrix, and so on. */
function sample(jobs: Result[]): Set<Result> {
  const counts = new Map<string, number>();
  const turns = jobs.map((result) => {
    const family = result.key.split(' (')[0] ?? '';
    const turn = counts.get(family) ?? 0;
    counts.set(family, turn + 1);
    return { result, turn };
  });
  const chosen = turns.filter(({ turn }) => turn < MOST.logsOfOneJob).sort((a, b) => a.turn - b.turn);
  return new Set(chosen.slice(0, MOST.logs).map(({ result }) => result));
}

async function download({ jobId = 0, check }: Result, reader: Reader, options: EvidenceOptions) {
  const [logs, { redact }] = [await options.logs, options];
  const gone = `The log of "${check.name}" has expired or was deleted. Re-run the job to get a new one.`;
  return reader.attempt({ what: 'job logs', permission: 'actions', gone }, async () => {
    const { signal } = reader;
    const request = { signal, parseSuccessResponseBody: false };
    const { actions } = reader.github.api.rest;
    const reply = await actions.downloadJobLogsForWorkflowRun({ ...reader.where, job_id: jobId, request });
    const name = `ci-job-${jobId}.log`;
    await mkdir(logs.path, { recursive: true });
    const file = createWriteStream(join(logs.path, name));
    const text = (reply.data as ReadableStream<Uint8Array>).pipeThrough(new TextDecoderStream());
    await pipeline(redacted(text, redact), file, { signal });
    return { path: join(logs.path, name), inView: posix.join(logs.inView, name), bytes: file.bytesWritten };
  });
}

/** Redacts whole lines, because a secret may lie across two chunks. */
async function* redacted(chunks: AsyncIterable<string>, redact: (text: string) => string): AsyncGenerator<string> {
  let held = '';
  for await (const chunk of chunks) {
    const end = chunk.lastIndexOf('\n') + 1;
    if (end) {
      yield redact(held + chunk.slice(0, end));
      held = chunk.slice(end);
    } else if (held.length > LONGEST_LINE) {
      // The end is held back, where a secret may have only begun.
      const clean = redact(held);
      yield clean.slice(0, -LONGEST_LINE / 16);
      held = clean.slice(-LONGEST_LINE / 16) + chunk;
    } else held += chunk;
  }
  yield redact(held);
}

/** Points each failure that repeats an earlier one at it, and returns the rest. */
function withoutTwins(failures: Failure[]): Failure[] {
  const firsts = new Map<string, Failure>();
  return failures.filter((failure) => {
    if (!failure.fromLog) return true;
    const print = fingerprint(failure);
    const first = firsts.get(print);
    if (first) failure.result.check.output = `Fails in the same way as "${first.result.check.name}".`;
    else firsts.set(print, failure);
    return !first;
  });
}

/** The failure lines and what follows each, without what differs from one run or matrix cell to the next. */
function fingerprint({ fromLog, result }: Failure): string {
  const lines = fromLog.split('\n').filter((line) => !/^\[(?:…|Lines left out|Long lines)/.test(line));
  const signals = lines.map((line) => signalOf(bodyOf(line)));
  const isFailure = (index: number) => signals[index] === 'title' || signals[index] === 'message';
  const telling = lines.filter((_, index) => isFailure(index) || isFailure(index - 1) || isFailure(index - 2));
  const cell = new Set(
    result.check.name
      .split('(')
      .slice(1)
      .join()
      .split(/[\s,)]+/),
  );
  return (telling.length ? telling : lines)
    .join('\n')
    .replace(/(?<![\d.])[\d.]+ ?(?:ms|s|sec|seconds)\b|\b0x[\da-f]+/g, '')
    .split(/[\s,()]+/)
    .filter((word) => !cell.has(word))
    .map((word) => word.split(/[\\/]/).slice(-2).join('/'))
    .join(' ');
}

async function annotate(failure: Failure, reader: Reader): Promise<void> {
  const id = failure.result.annotatedId ?? 0;
  const reply = await reader.attempt({ what: 'annotations', permission: 'checks' }, () =>
    reader.github.api.rest.checks.listAnnotations({ ...reader.where, check_run_id: id, per_page: 100 }),
  );
  const all = reply?.data ?? [];
  const errors = all.filter((annotation) => annotation.annotation_level === 'failure');
  const lines = (errors.length ? errors : all).flatMap(({ path, start_line, title, message, annotation_level }) => {
    // What the runner says of a step is filed under `.github`, and is in the log too.
    const place = path === '.github' ? '' : `${path}:${start_line}: `;
    if (!place && failure.fromLog.includes(message ?? '')) return [];
    const level = annotation_level === 'failure' ? 'error' : annotation_level;
    return [`${place}${[level, title, message].filter(Boolean).join(': ')}`];
  });
  if (lines.length) failure.said = [failure.said, 'Annotations:', ...new Set(lines)].filter(Boolean).join('\n');
}
