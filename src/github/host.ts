import { showHosted } from '../agents/briefing.ts';
import { redactAll } from '../assemble.ts';
import type { Contract } from '../goal/contract.ts';
import type { Hosted } from '../goal/evidence.ts';
import type { Delivery, Host, Proven, Start } from '../goal/ports.ts';
import { type Ending, Stop } from '../goal/verdict.ts';
import { commitMessage, type Origin, pullBody, titleOf } from '../report/pull-request.ts';
import type { Survey } from '../workspace/digest.ts';
import { startOn } from '../workspace/merge.ts';
import { RefMoved } from '../workspace/remote.ts';
import type { Workspace } from '../workspace/view.ts';
import { notRunHere } from '../workspace/workflows.ts';
import { runUrl } from './client.ts';
import { type CiResult, Delivered } from './delivered.ts';
import { offerPatch } from './fork.ts';
import type { GoalRun } from './gather.ts';
import { type Pull, publishPull } from './pulls.ts';
import { pushChange } from './push.ts';
import { baseOf, fetchWork } from './start.ts';
import { fetchBranch, heads, type Target } from './target.ts';

export interface Ground {
  target: Target;
  hosted: Hosted;
  survey: Survey;
  logs: Promise<Workspace['logs']>;
}

const STAND_DOWN: Ending = { outcome: 'cleared', reason: 'Someone else pushed to the branch, so Goalpost stood down.' };

/** Starts a goal from its branch on GitHub, and delivers the result there. */
export class GitHubHost implements Host {
  readonly hosted: Hosted;
  readonly #ci: Delivered;
  #pull?: Pull;

  constructor(
    private readonly run: GoalRun,
    private readonly ground: Ground,
  ) {
    this.hosted = ground.hosted;
    this.#ci = new Delivered(run, ground);
  }

  async start(contract: Contract): Promise<Start> {
    const { job, key, state, thread } = this.run;
    if (state.delivered) await this.#followUp(contract);
    const saved = await fetchWork(job, key, state);
    // Delivered work stays on its base: a new push would throw away CI's approval and its result.
    const base =
      (state.delivered && saved && state.base) || (await baseOf(job, this.ground.target, contract, thread?.number));
    return startOn(job.remote.git, base, saved);
  }

  /** If people have merged the delivered commit or built on it, CI's word on their branch decides. */
  async #followUp(contract: Contract): Promise<void> {
    const { job, state } = this.run;
    const { target } = this.ground;
    const { api, repo } = job.github;
    const merged = state.pull && (await api.pulls.get({ ...repo, pull_number: state.pull.number })).data.merged;
    const tip = await job.remote.tip(heads(target.branch));
    if (!merged && tip === state.delivered?.commit) return void (await fetchBranch(job, target.branch, 2));
    if (contract.needsCi && (merged || tip)) {
      const branch = merged ? target.onto : target.branch;
      const ci = await this.#ci.wait(contract, { commit: target.commit, branch, dispatched: [] });
      if (ci.state === 'green')
        throw new Stop({ outcome: 'met', reason: `The change is on \`${branch}\`, and hosted CI passes there.` });
      if (ci.state !== 'red')
        throw new Stop({ outcome: 'needs-input', reason: `Only hosted CI can prove this goal. ${ci.why}` });
    }
    state.delivered = undefined;
    if (merged) [state.pull, state.work] = [undefined, undefined];
  }

  async deliver(proven: Proven): Promise<Delivery> {
    const { state, confirm } = this.run;
    const { target } = this.ground;
    const { contract } = proven.stage;
    await confirm();
    if (target.way === 'patch') return { kind: 'ended', ending: await offerPatch(this.run, target, proven) };
    const interrupted = await this.#push(proven);
    if (interrupted) return interrupted;

    const commit = state.delivered?.commit as string;
    const gatesPull = Array.isArray(this.run.job.settings().waitForCi) && !state.pull;
    if (!gatesPull) await this.#publish(proven);
    const ci = await this.#ci.check(contract, commit);
    if (ci?.state === 'pushed') return { kind: 'ended', ending: STAND_DOWN };
    if (ci && (!gatesPull || ci.state === 'green')) await this.#publish(proven, ci);
    if (ci?.state === 'red') return { kind: 'red', feedback: { reason: ci.why, detail: showHosted(ci.hosted) } };
    for (const text of ci?.notes ?? []) this.run.emit({ type: 'note', text });
    if (ci && ci.state !== 'green' && (contract.needsCi || gatesPull)) {
      const needs = contract.needsCi
        ? 'only hosted CI can prove this goal'
        : 'the pull request opens once the named workflows pass';
      return {
        kind: 'ended',
        ending: { outcome: 'needs-input', reason: `The change is pushed and passes here, but ${needs}. ${ci.why}` },
      };
    }
    return { kind: 'ended', ending: { outcome: 'met', reason: proven.verdict.reason } };
  }

  /** Puts the tree on the branch, or says why the loop must do something else first. */
  async #push(proven: Proven): Promise<Delivery | undefined> {
    const { job, state, persist, confirm } = this.run;
    const { target } = this.ground;
    const { branch, onto, follows } = target;
    const { stage, proof, verdict } = proven;
    const { delivered } = state;
    const tips = await job.remote.tips(heads(branch), heads(follows ?? branch));
    const tip = tips.get(heads(branch));
    if (delivered) {
      if (tip !== delivered.commit) return { kind: 'ended', ending: STAND_DOWN };
      if (proof.tree === delivered.tree) return undefined;
    } else if (follows && tips.get(heads(follows)) !== target.commit) return this.#move(follows, proven);
    else if (tip && follows !== branch && !state.pushed.includes(tip)) return this.#move(branch, proven);

    const parents = delivered ? [delivered.commit] : (stage.base.merge?.parents ?? [stage.base.commit]);
    const allOurs = !tip || state.pushed.includes(tip);
    const announce = async (commit: string): Promise<void> => {
      if (allOurs && target.way === 'propose') state.pushed = [...state.pushed, commit].slice(-50);
      await persist();
      await confirm();
    };
    try {
      const message = job.runner.redactor.redact(commitMessage(this.#origin, verdict));
      const commit = await pushChange(job, { branch, onto, tree: proof.tree, parents, message, tip, announce });
      state.delivered = { commit, tree: proof.tree };
      await persist();
      return undefined;
    } catch (error) {
      if (error instanceof RefMoved && (await job.remote.tip(heads(branch))) !== tip) return this.#push(proven);
      throw error;
    }
  }

  async #move(branch: string, { stage, proof }: Proven): Promise<Delivery> {
    const { job, thread, budget, emit } = this.run;
    const { target } = this.ground;
    if (budget.msLeft() <= 0) throw budget.stop('minutes');
    Object.assign(target, { follows: branch, commit: await fetchBranch(job, branch) });
    emit({
      type: 'note',
      text: `Someone pushed to \`${branch}\` meanwhile, so the work was rebased and proven again.`,
    });
    const base = await baseOf(job, target, stage.contract, thread?.number);
    return { kind: 'moved', start: await startOn(job.remote.git, base, { from: stage.baseTree, work: proof.tree }) };
  }

  get #origin(): Origin {
    return { state: this.run.budget.update(), thread: this.run.thread, runUrl: runUrl(this.run.job.github) };
  }

  async #publish(proven: Proven, ci?: CiResult): Promise<void> {
    const { job, state, notes, confirm } = this.run;
    const { target, survey } = this.ground;
    if (target.way === 'push' || (this.#pull && !ci)) return;
    const { setup, build, checks } = proven.stage.contract;
    const report = redactAll(job.runner.redactor, {
      ...this.#origin,
      ...proven,
      template: survey.template,
      hosted: { before: this.hosted, after: ci?.hosted },
      notRun: notRunHere(survey.workflows, [...setup, ...build, ...checks.map(({ command }) => command)]),
      notes: [...notes, ...(ci?.notes ?? [])],
    });
    const draft = {
      head: target.branch,
      base: target.onto,
      title: titleOf(report.state, report.verdict),
      body: pullBody(report),
    };
    await confirm();
    this.#pull = await publishPull(job.github, draft, this.#pull);
    state.pull = this.#pull;
  }
}
