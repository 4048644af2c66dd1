import type { Contract } from '../goal/contract.ts';
import { type Hosted, type HostedCheck, jobOf } from '../goal/evidence.ts';
import { standingFailures } from '../goal/surprises.ts';
import { dispatchWorkflows, yetToRun } from './ci/dispatch.ts';
import { mayStartCi } from './ci/triggers.ts';
import { type HostedState, waitForHosted } from './ci/wait.ts';
import type { GoalRun } from './gather.ts';
import type { Ground } from './host.ts';
import { heads } from './target.ts';

export interface CiResult {
  state: HostedState;
  hosted?: Hosted;
  /** The state in a sentence. */
  why: string;
  /** What else there is to know. */
  details: string[];
  /** What a report that does not give `why` must say. */
  notes: string[];
}

const WHY: Record<Exclude<HostedState, 'red'>, string> = {
  green: 'Hosted CI passed.',
  none: 'No hosted CI started on the commit.',
  held: 'Hosted CI is held until someone with write access approves its runs.',
  pending: 'The time limit ended the wait for hosted CI.',
  cancelled: 'Hosted CI was cancelled.',
  pushed: 'Someone else pushed to the branch.',
};

/** Hosted CI's word on a delivered commit. */
export class Delivered {
  constructor(
    private readonly run: GoalRun,
    private readonly ground: Ground,
  ) {}

  /** Undefined when there is no CI to speak of. */
  async check(contract: Contract, commit: string): Promise<CiResult | undefined> {
    const { github, settings } = this.run.job;
    const { target, survey, hosted } = this.ground;
    const { branch } = target;
    const wanted = settings().waitForCi;
    const absent = (why: string): CiResult => resultOf(contract, { state: 'none', why, details: [] });
    if (Array.isArray(wanted)) {
      await dispatchWorkflows(github, { files: await yetToRun(github, { files: wanted, commit }), branch });
      return this.#showsTheFix(contract, await this.wait(contract, { commit, branch, dispatched: wanted }));
    }
    if (wanted === 'off') return contract.needsCi ? absent('`wait-for-ci` is off. Set it to `auto`.') : undefined;
    const base = target.way === 'push' ? (target.upstream as string) : target.onto;
    const prospect = { workflows: survey.workflows, ownPath: github.run.workflowPath, head: branch, base };
    const starts = mayStartCi({ ...prospect, baseHasChecks: hosted.checks.length > 0 });
    if (starts === 'yes')
      return this.#showsTheFix(contract, await this.wait(contract, { commit, branch, dispatched: [] }));
    if (starts === 'no-ci') return contract.needsCi ? absent(WHY.none) : undefined;
    return absent(`No workflow starts for a pull request onto \`${base}\`. ${this.#toMakeItRun}`);
  }

  get #toMakeItRun(): string {
    const { way, onto } = this.ground.target;
    if (way === 'push') return 'Name the workflow in `wait-for-ci`.';
    return `Merge Goalpost's pull request so that CI runs on \`${onto}\`, or name the workflow in \`wait-for-ci\`.`;
  }

  /** Green shows that a failure is gone only if the job that failed has run again. */
  #showsTheFix(contract: Contract, ci: CiResult): CiResult {
    if (ci.state !== 'green' || !contract.aboutCi) return ci;
    const ran = (ci.hosted?.checks ?? []).map(jobOf);
    // A workflow that could not start failed under its own name, and its jobs are named after it.
    const hasRun = (job: string): boolean => ran.some((name) => name === job || name.startsWith(`${job} / `));
    const missing = standingFailures(this.ground.hosted).filter((check) => !hasRun(jobOf(check)));
    if (missing.length === 0) return ci;
    const why = `What failed before did not run on the pushed commit: ${names(missing)}. ${this.#toMakeItRun}`;
    return resultOf(contract, { ...ci, state: 'none', why });
  }

  async wait(contract: Contract, on: { commit: string; branch: string; dispatched: string[] }): Promise<CiResult> {
    const { job, budget, emit, signal, persist } = this.run;
    const { target, logs, hosted: before } = this.ground;
    emit({ type: 'phase', phase: 'waiting for CI' });
    await persist();
    const { state, hosted } = await waitForHosted(job.github, {
      ...on,
      baseCommit: before.commit === on.commit ? (target.baseCommit ?? on.commit) : before.commit,
      chaseBase: contract.aboutCi,
      deadline: Date.now() + budget.msLeft(),
      headOf: () => job.remote.tip(heads(on.branch)).catch(() => undefined),
      logs,
      redact: job.runner.redactor.redact,
      signal,
    });
    const failed = hosted.checks.filter((check) => check.state === 'failed');
    const forPerson = failed.filter(({ needsPerson }) => needsPerson);
    const inherited = failed.filter(({ needsPerson, onBase }) => !needsPerson && onBase && !contract.aboutCi);
    const chased = failed.filter((check) => !forPerson.includes(check) && !inherited.includes(check));
    const details = [
      ...hosted.notes,
      ...(forPerson.length > 0 ? [`No code can fix ${names(forPerson)}: that needs a person.`] : []),
      ...(inherited.length > 0 ? [`The base fails ${names(inherited)} too, so that was not chased.`] : []),
    ];
    const why = state === 'red' ? `Hosted CI failed on ${on.commit.slice(0, 7)}: ${names(chased)}.` : WHY[state];
    return resultOf(contract, { state, hosted, why, details });
  }
}

function names(checks: HostedCheck[]): string {
  return [...new Set(checks.map(jobOf))]
    .slice(0, 10)
    .map((name) => `\`${name}\``)
    .join(', ');
}

function resultOf({ needsCi }: Contract, result: Omit<CiResult, 'notes'>): CiResult {
  const { state, why, details } = result;
  const standing = needsCi || state === 'red' ? 'Not proven yet.' : 'This rests on local proof alone.';
  return { ...result, notes: state === 'green' ? details : [`${standing} ${why}`, ...details] };
}
