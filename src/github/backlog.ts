import * as z from 'zod';
import { messageOf } from '../goal/errors.ts';
import { type GoalState, UnreadableState } from '../goal/state.ts';
import { type DigestRow, digest } from '../report/digest.ts';
import { plural } from '../report/figures.ts';
import { briefly, repoUrl } from './client.ts';
import { type Examined, endedByAccident, examine, pullIsClosed, pullIsOpen, UNCHANGED } from './due.ts';
import type { Job } from './job.ts';
import { explained } from './refusals.ts';
import { type Order, runGoal } from './run-goal.ts';
import type { Result } from './runner.ts';
import { isRunning, jsonCommit, loadAll, readJson, type Saved } from './store.ts';
import { type Thread, threadOf } from './thread.ts';

/** A hosted job is killed at six hours. The margin is for a last proof and the delivery. */
const JOB_MINUTES = 360 - 20;
/** Each examination costs requests, of which the whole repository has 1,000 an hour. */
const MAX_EXAMINED_IN_VAIN = 100;

/** Issues that were examined and found not due, so that an unchanged one costs no request the next night. */
const MEMO_REF = 'refs/goalpost/sweep';
const Memo = z.record(z.string(), z.object({ seen: z.string(), why: z.string() }));
type Memo = z.infer<typeof Memo>;

interface Picked {
  due: { thread: Thread; order: Order; state?: GoalState }[];
  passed: { number: number; why: string }[];
}

export async function sweep(job: Job): Promise<Result> {
  const { triage, ceilings } = job.settings();
  const { due, passed } = await pick(job);
  const started = triage === 'run' && due.length > 0 ? await startOfRun(job) : 0;
  const rows: DigestRow[] = [];
  let fatal: Result | undefined;
  for (const { thread, order, state } of due) {
    const { number, title } = thread;
    if (triage === 'list') rows.push({ number, title, outcome: 'due', reason: '', turns: 0, usd: 0 });
    else if (fatal || job.signal.aborted) passed.push({ number, why: 'The sweep ended early.' });
    else if ((Date.now() - started) / 60_000 + minutesLeft(ceilings.minutes, state) > JOB_MINUTES) {
      passed.push({ number, why: "It could run past the job's six hours. Lower `max-minutes`, or use a matrix." });
    } else {
      const { result, row } = await take(job, thread, order);
      if (result.outcome === 'skipped') passed.push({ number, why: result.reason });
      else rows.push(row);
      if (result.shared) fatal = result;
    }
  }
  const total = (part: 'turns' | 'usd'): number => rows.reduce((sum, row) => sum + row[part], 0);
  return {
    outcome: fatal ? 'error' : 'swept',
    reason:
      fatal?.reason ??
      `${triage === 'list' ? 'Listed' : 'Took'} ${plural(rows.length, 'issue')}, and skipped ${passed.length}.`,
    summary: digest({ rows, passed, fatal: fatal?.reason, repoUrl: repoUrl(job.github) }),
    sweep: { issues: rows.map(({ number }) => number), turns: total('turns'), usd: total('usd') },
  };
}

/** Earlier steps count towards the job's six hours. The run began no later than the job did. */
async function startOfRun({ github: { api, repo, run } }: Job): Promise<number> {
  const reply = await api.actions.getWorkflowRun({ ...repo, run_id: run.id, ...briefly() }).catch(() => undefined);
  return Math.min(performance.timeOrigin, Date.parse(reply?.data.run_started_at ?? '') || Number.POSITIVE_INFINITY);
}

/** An extended goal may have more left than a new one gets. */
function minutesLeft(ceiling: number, state: GoalState | undefined): number {
  return Math.max(ceiling, state ? ceiling * state.allowances - state.spent.ms / 60_000 : 0);
}

/** The row counts what this sweep spent, and not what earlier runs of the goal did. */
async function take(job: Job, { number, title }: Thread, order: Order): Promise<{ result: Result; row: DigestRow }> {
  job.runner.emit({ type: 'info', text: `Issue #${number}: ${title}` });
  let before = { turns: 0, usd: 0 };
  const decide: Order['decide'] = async (previous, commit) => {
    const next = await order.decide(previous, commit);
    if ('spent' in next) before = { ...next.spent };
    return next;
  };
  const result = await runGoal(job, { ...order, decide }).catch((error: unknown): Result => {
    const cause = explained(error);
    return { outcome: 'error', reason: messageOf(cause), shared: cause !== error };
  });
  const { outcome, reason, state } = result;
  const spent = state?.spent ?? before;
  job.runner.emit({ type: 'info', text: `Issue #${number}: ${outcome}: ${reason}` });
  return {
    result,
    row: {
      number,
      title,
      outcome,
      reason,
      pull: state?.pull,
      turns: spent.turns - before.turns,
      usd: spent.usd - before.usd,
    },
  };
}

async function pick(job: Job): Promise<Picked> {
  const { github, remote, access } = job;
  const { label, maxIssues } = job.settings();
  const list = { ...github.repo, state: 'open' as const, per_page: 100 };
  const [threads, pulls, [states, known]] = await Promise.all([
    github.api.paginate(
      github.api.issues.listForRepo,
      { ...list, labels: label, sort: 'created', direction: 'asc' },
      ({ data }) => data.map(threadOf),
    ),
    github.api.paginate(github.api.pulls.list, list, ({ data }) =>
      data.flatMap((pull) => issuesOf(pull, job).map((issue) => [issue, pull.number] as const)),
    ),
    loadAll(job).then(async (all) => [all, await readMemo(job)] as const),
  ]);
  const openPulls = new Map(pulls);
  const picked: Picked = { due: [], passed: [] };
  const memo: Memo = {};
  let inVain = 0;
  for (const thread of threads.filter(({ isPull }) => !isPull)) {
    const { number } = thread;
    const saved = states.get(String(number));
    // Naming a bot is the remedy for a label that it applied, so that must outdate the memo.
    const seen = [thread.fingerprint, saved?.commit, ...access.allowedBots].join(' ');
    const remembered = known[number]?.seen === seen ? known[number] : undefined;
    if (remembered) memo[number] = remembered;
    let why = (await plainReason(job, thread, saved, openPulls.get(number))) ?? remembered?.why;
    if (!why && (picked.due.length >= maxIssues || inVain >= MAX_EXAMINED_IN_VAIN))
      why = 'It waits for a later sweep (`max-issues`).';
    if (!why) {
      const state = saved?.state instanceof UnreadableState ? undefined : saved?.state;
      const examined = await examine(job, thread, { state, commit: saved?.commit ?? '' }).catch(unexamined);
      if (examined.why === undefined) picked.due.push({ thread, order: examined.order, state });
      else {
        why = examined.why;
        inVain += 1;
        if (examined.lasting && !access.unsure) memo[number] = { seen, why };
      }
    }
    if (why) picked.passed.push({ number, why });
  }
  if (JSON.stringify(memo) !== JSON.stringify(known)) {
    // The memo only saves requests, and a job that lists may have no right to push.
    await remote.push([{ ref: MEMO_REF, commit: await jsonCommit(remote.git, memo) }]).catch(() => {});
  }
  return picked;
}

/** A bad token or a missing permission would hit every issue, so it ends the sweep. */
function unexamined(error: unknown): Examined {
  if (explained(error) !== error) throw error;
  return { why: `It could not be examined: ${messageOf(error)}`, lasting: false };
}

/** A reason to skip that needs no request about the issue. */
async function plainReason(
  job: Job,
  thread: Thread,
  saved: Saved | undefined,
  openPull: number | undefined,
): Promise<string | undefined> {
  const state = saved?.state;
  if (state instanceof UnreadableState) return state.message;
  if (state && (await isRunning(job, state))) return 'A running goal holds it.';
  if (openPull) return pullIsOpen(openPull);
  if (!state || endedByAccident(state) || state.ending?.seen !== thread.fingerprint) return undefined;
  return state.pull ? pullIsClosed(state.pull.number) : UNCHANGED;
}

/** The issues that a pull request is for, by its branch or its closing keywords. */
function issuesOf(pull: { head: { ref: string }; title: string; body: string | null }, { github }: Job): number[] {
  const name = `${github.repo.owner}/${github.repo.repo}`.toLowerCase();
  const text = `${pull.title}\n${pull.body}`
    .toLowerCase()
    .replaceAll(`${github.serverUrl}/${name}/issues/`, '#')
    .replaceAll(`${name}#`, '#');
  const closes = [
    ...text.matchAll(/\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +#(\d+)/g),
    ...pull.head.ref.matchAll(/^goalpost\/(\d+)-/g),
  ];
  return closes.map((match) => Number(match[1]));
}

async function readMemo({ remote }: Job): Promise<Memo> {
  const commit = await remote.fetch(MEMO_REF);
  try {
    return commit ? Memo.parse(JSON.parse((await readJson(remote.git, [commit]))[0] as string)) : {};
  } catch {
    return {};
  }
}
