import type { Contract } from '../goal/contract.ts';
import type { Hosted } from '../goal/evidence.ts';
import { dispatchWorkflows } from './ci/dispatch.ts';
import { mayStartCi } from './ci/triggers.ts';
import { waitForHosted } from './ci/wait.ts';
import type { GoalRun } from './gather.ts';
import type { Ground } from './host.ts';
import { heads } from './target.ts';

type State = Awaited<ReturnType<typeof waitForHosted>>['state'];

export interface CiResult {
  state: State;
  hosted?: Hosted;
  /** The state in a sentence. */
  why: string;
  /** What the report must say about it. */
  notes: string[];
}

const WHY: Record<Exclude<State, 'red'>, string> = {
  green: 'Hosted CI passed.',
  none: 'No hosted CI started on the commit.',
  held: 'Hosted CI is held until someone with write access approves its runs.',
  pending: 'Hosted CI had not finished when the time ran out.',
  cancelled: 'Hosted CI was cancelled. Run it again.',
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
    if (Array.isArray(wanted)) {
      await dispatchWorkflows(github, { files: wanted, branch });
      return this.wait(contract, { commit, branch, dispatched: wanted });
    }
    if (wanted === 'off')
      return contract.needsCi ? unproven('none', '`wait-for-ci` is off. Set it to `auto`.', contract) : undefined;
    const base = target.way === 'push' ? (target.upstream as string) : target.onto;
    const prospect = { workflows: survey.workflows, ownPath: github.run.workflowPath, head: branch, base };
    const starts = mayStartCi({ ...prospect, baseHasChecks: hosted.checks.length > 0 });
    if (starts === 'yes') return this.wait(contract, { commit, branch, dispatched: [] });
    if (starts === 'no-ci') return contract.needsCi ? unproven('none', WHY.none, contract) : undefined;
    return unproven(
      'none',
      `No workflow starts for a pull request onto \`${base}\`. Merge this one, and CI runs there.`,
      contract,
    );
  }

  async wait(contract: Contract, on: { commit: string; branch: string; dispatched: string[] }): Promise<CiResult> {
    const { job, budget, emit, signal, persist } = this.run;
    const { target, logs } = this.ground;
    emit({ type: 'phase', phase: 'waiting for CI' });
    await persist();
    const { state, hosted } = await waitForHosted(job.github, {
      ...on,
      baseCommit:
        this.ground.hosted.commit === on.commit ? (target.baseCommit ?? on.commit) : this.ground.hosted.commit,
      chaseBase: contract.aboutCi,
      deadline: Date.now() + budget.msLeft(),
      headOf: () => job.remote.tip(heads(on.branch)),
      logs,
      redact: job.runner.redactor.redact,
      signal,
    });
    const failed = hosted.checks.filter((check) => check.state === 'failed');
    const names = (some: typeof failed): string =>
      some
        .slice(0, 10)
        .map(({ name }) => `\`${name}\``)
        .join(', ');
    const forPerson = failed.filter(({ needsPerson }) => needsPerson);
    const inherited = failed.filter(({ needsPerson, onBase }) => !needsPerson && onBase && !contract.aboutCi);
    const notes = [
      ...hosted.notes,
      ...(forPerson.length > 0 ? [`No code can fix ${names(forPerson)}: that needs a person.`] : []),
      ...(inherited.length > 0 ? [`The base fails ${names(inherited)} too, so that was not chased.`] : []),
    ];
    if (state === 'green') return { state, hosted, notes, why: WHY.green };
    if (state === 'red') {
      const chased = failed.filter((check) => !forPerson.includes(check) && !inherited.includes(check));
      const why = `Hosted CI failed on the pushed commit: ${names(chased)}.`;
      return { state, hosted, notes: [why, ...notes], why };
    }
    const result = unproven(state, WHY[state], contract);
    return { ...result, hosted, notes: [...result.notes, ...notes] };
  }
}

function unproven(state: State, why: string, { needsCi }: Contract): CiResult {
  return { state, why, notes: [needsCi ? `Not proven yet. ${why}` : `This rests on local proof alone. ${why}`] };
}
