import { showHosted } from '../agents/briefing.ts';
import { redactAll } from '../assemble.ts';
import type { Contract } from '../goal/contract.ts';
import type { Hosted } from '../goal/evidence.ts';
import type { Delivery, Host, Proven, Start } from '../goal/ports.ts';
import { type Ending, Stop } from '../goal/verdict.ts';
import { commitMessage, type Origin, pullBody, titleOf } from '../report/pull-request.ts';
import type { Survey } from '../workspace/digest.ts';
import { RefMoved } from '../workspace/remote.ts';
import type { Workspace } from '../workspace/view.ts';
import { notRunHere } from '../workspace/workflows.ts';
import { runUrl } from './client.ts';
import { type CiResult, Delivered } from './delivered.ts';
import { type Earlier, followUp } from './follow-up.ts';
import { offerPatch } from './fork.ts';
import type { GoalRun } from './gather.ts';
import { openPullOf, type Pull, publishPull } from './pulls.ts';
import { pushChange } from './push.ts';
import { isAboutContent } from './refusals.ts';
import { baseOf, startFrom } from './start.ts';
import { fetchRef, heads, nameOf, type Target } from './target.ts';

export interface Ground {
  target: Target;
  hosted: Hosted;
  survey: Survey;
  logs: Promise<Workspace['logs']>;
}

const ended = (ending: Ending): Delivery => ({ kind: 'ended', ending });
const standDown = (why: string): Delivery => ended({ outcome: 'cleared', reason: `${why}, so Goalpost stood down.` });
const PUSHED = 'Someone else pushed to the branch';

/** Starts a goal from its branch on GitHub, and delivers the result there. */
export class GitHubHost implements Host {
  readonly hosted: Hosted;
  #earlier?: Earlier;
  /** The pull request that this run has written. */
  #pull?: Pull;
  /** How many turns had been taken when the latest start was made. */
  #turnsAtStart = 0;
  /** The worker gets one turn to mend what GitHub refuses. */
  #wasRefused = false;

  constructor(
    private readonly run: GoalRun,
    private readonly ground: Ground,
  ) {
    this.hosted = ground.hosted;
  }

  async start(contract: Contract): Promise<Start> {
    const { run, ground } = this;
    this.#earlier ??= await followUp(run, ground, contract);
    this.#turnsAtStart = run.state.spent.turns;
    return startFrom(run, this.#earlier.base ?? (await baseOf(run, ground.target, contract)), this.#earlier.saved);
  }

  async deliver(proven: Proven): Promise<Delivery> {
    await this.run.confirm();
    return this.#unsettled(proven) ?? (await this.#hand(proven)) ?? this.#propose(proven);
  }

  /** A conflict in a binary, deleted or moved file leaves no markers for a proof to find, so the worker must see it. */
  #unsettled({ stage }: Proven): Delivery | undefined {
    const { state } = this.run;
    const unmerged = stage.tree === stage.baseTree && !state.delivered ? (stage.base.merge?.conflicts ?? []) : [];
    const files = [...new Set([...unmerged, ...stage.conflicts])];
    if (files.length === 0 || state.spent.turns > this.#turnsAtStart) return undefined;
    const reason = `Conflicts are left in ${files.slice(0, 10).join(', ')}.`;
    const detail = `These files are binary, or were deleted or moved on one side. Settle each so that the intent of both sides is kept:\n${files.join('\n')}`;
    return { kind: 'red', feedback: { reason, detail } };
  }

  /** Puts the tree on the branch, or says why the loop must do something else. */
  async #hand(proven: Proven): Promise<Delivery | undefined> {
    const { job, state } = this.run;
    const { target } = this.ground;
    const { branch, follows } = target;
    const tips = await job.remote.tips(heads(branch), follows ?? heads(branch));
    const moved = follows && tips.get(follows) !== target.commit;
    if (target.way === 'patch') return moved ? this.#move(follows, proven) : ended(await offerPatch(this.run, proven));

    const tip = tips.get(heads(branch));
    if (state.delivered) {
      if (this.#pull && !(await openPullOf(job.github, branch)))
        return standDown(`#${this.#pull.number} was merged or closed`);
      if (tip !== state.delivered.commit) return standDown(tip ? PUSHED : 'The branch was deleted');
      if (proven.proof.tree === state.delivered.tree) return undefined;
    } else if (moved) return this.#move(follows, proven);
    else if (tip && follows !== heads(branch) && !state.pushed.includes(tip)) return this.#move(heads(branch), proven);

    try {
      await this.#push(proven, tip);
      return undefined;
    } catch (error) {
      if (error instanceof RefMoved && (await job.remote.tip(heads(branch))) !== tip) return this.#hand(proven);
      const said = error instanceof Stop && error.ending.detail;
      if (!said || !isAboutContent(said) || this.#wasRefused || this.run.budget.reached()) throw error;
      this.#wasRefused = true;
      const detail = `Take out what it objects to. If the goal needs it, change nothing, and a person will decide.\n${said}`;
      return { kind: 'red', feedback: { reason: 'GitHub refused to take the change.', detail } };
    }
  }

  async #push({ stage, proof: { tree }, verdict }: Proven, tip: string | undefined): Promise<void> {
    const { job, state, persist, confirm } = this.run;
    const { branch, onto, way } = this.ground.target;
    const parents = state.delivered ? [state.delivered.commit] : (stage.base.merge?.parents ?? [stage.base.commit]);
    const allOurs = !tip || state.pushed.includes(tip);
    const announce = async (commit: string): Promise<void> => {
      if (allOurs && way === 'propose') state.pushed = [...state.pushed, commit].slice(-50);
      await persist();
      await confirm();
    };
    const message = job.runner.redactor.redact(commitMessage(this.#origin, verdict));
    state.delivered = { commit: await pushChange(job, { branch, onto, tree, parents, message, tip, announce }), tree };
    await persist();
  }

  async #move(ref: string, { stage, proof }: Proven): Promise<Delivery> {
    const { run } = this;
    const { target } = this.ground;
    if (run.budget.msLeft() <= 0) throw run.budget.stop('minutes');
    Object.assign(target, { follows: ref, commit: await fetchRef(run.job, ref, 1, run.signal) });
    const name = target.way === 'patch' ? target.branch : nameOf(ref);
    run.emit({
      type: 'note',
      text: `Someone pushed to \`${name}\` meanwhile, so the work was rebased and proven again.`,
    });
    this.#turnsAtStart = run.state.spent.turns;
    const base = await baseOf(run, target, stage.contract);
    return { kind: 'moved', start: await startFrom(run, base, { from: stage.baseTree, work: proof.tree }) };
  }

  /** Opens the pull request for the pushed commit, and hears hosted CI on it. */
  async #propose(proven: Proven): Promise<Delivery> {
    const { job, state, emit } = this.run;
    const { way, branch } = this.ground.target;
    const { contract } = proven.stage;
    const dispatches = Array.isArray(job.settings().waitForCi);
    const withheld = dispatches && way === 'propose' && !(await openPullOf(job.github, branch));
    const awaited = contract.needsCi
      ? ['Not proven yet: only hosted CI can prove this goal, and it has not reported.']
      : [];
    if (!withheld) await this.#publish(proven, { notes: awaited });
    const ci = await new Delivered(this.run, this.ground).check(contract, state.delivered?.commit as string);
    if (ci?.state === 'pushed') return standDown(PUSHED);
    if (ci && (!withheld || ci.state === 'green')) await this.#publish(proven, ci);
    if (ci?.state === 'red') return { kind: 'red', feedback: { reason: ci.why, detail: showHosted(ci.hosted) } };
    const unproven = ci && ci.state !== 'green' && (contract.needsCi || withheld);
    for (const text of (unproven ? ci.details : ci?.notes) ?? []) emit({ type: 'note', text });
    if (!unproven) return ended({ outcome: 'met', reason: proven.verdict.reason });
    const needs = withheld
      ? 'the pull request opens once the named workflows pass'
      : 'only hosted CI can prove this goal';
    return ended({ outcome: 'needs-input', reason: `The change is pushed and passes here, but ${needs}. ${ci.why}` });
  }

  get #origin(): Origin {
    return { state: this.run.budget.update(), thread: this.run.thread, runUrl: runUrl(this.run.job.github) };
  }

  async #publish(proven: Proven, ci: Pick<CiResult, 'hosted' | 'notes'>): Promise<void> {
    const { job, state, notes, confirm } = this.run;
    const { target, survey } = this.ground;
    if (target.way === 'push') return;
    const { setup, build, checks } = proven.stage.contract;
    const report = redactAll(job.runner.redactor, {
      ...this.#origin,
      ...proven,
      proof: { ...proven.proof, diff: '' },
      template: survey.template,
      hosted: { before: this.hosted, after: ci.hosted },
      notRun: notRunHere(survey.workflows, [...setup, ...build, ...checks.map(({ command }) => command)]),
      notes: [...ci.notes, ...notes],
    });
    const title = titleOf(report.state, report.verdict);
    const draft = { head: target.branch, base: target.onto, title, body: pullBody(report) };
    await confirm();
    this.#pull = await publishPull(job.github, draft, this.#pull);
    state.pull = this.#pull;
  }
}
