import { type Check, type Contract, isGate, SLOW_SECONDS } from '../goal/contract.ts';
import type { Base, Baseline, CheckRun, Run } from '../goal/evidence.ts';
import type { Git, TreeChange } from '../workspace/git.ts';
import type { Image, View } from '../workspace/view.ts';
import { allowanceMs, type Commands, passed } from './commands.ts';
import { dependencyChanges, installCommands } from './dependencies.ts';
import { staleOutputRemoval } from './stale-output.ts';

/** A check, and the command that stands for it this time: its own, or a narrow one. */
export interface Step {
  check: Check;
  command: string;
}

/** What happened in one fresh view. */
export interface Trial extends Baseline {
  /** What the build and the checks did to the tree. Looked for only when asked, and when all gates passed. */
  rewritten: TreeChange[];
  /** The tree's files that they wrote, changed or not. */
  written?: string[];
}

export interface Ground {
  git: Git;
  commands: Commands;
  contract: Contract;
  base: Base;
  baseTree: string;
  /** The base after setup. */
  image: Image;
  /** Views are copies, so untracked files may be removed from them. */
  sandboxed: boolean;
  /** How long the base's setup took. */
  setupSeconds: number;
  timeLeftMs: () => number;
}

export const inFull = (check: Check): Step => ({ check, command: check.command });
export const runsTests = (check: Check) => check.expect === 'success' && !check.static;
export const redGates = (runs: CheckRun[]) => runs.filter((run) => isGate(run.check) && !passed(run));

/** An install that never ran at baseline has no time to go by. */
const INSTALL_SECONDS = 60;

/** Runs a contract's commands on any tree, each time in a fresh view, and remembers the results. */
export class Trials {
  baseline: Trial = { checks: [], rewritten: [] };
  readonly #seconds = new Map<string, number>();
  readonly #done = new Map<string, Trial[]>();
  readonly #watched = new WeakSet<Trial>();
  readonly #shown = new Map<string, Run>();

  constructor(readonly ground: Ground) {}

  /** Builds the base and runs every check on it. All commands share the time up to `deadline`. */
  async survey(deadline: number): Promise<Baseline> {
    const { commands, contract, baseTree, timeLeftMs } = this.ground;
    // A command that hangs must not make the quick ones after it look as if they did.
    const left = () => Math.ceil(Math.max(deadline - Date.now(), Math.min(30_000, timeLeftMs() / 4), 1000));
    this.baseline = await this.#inView(baseTree, async (view) => {
      const broken = await this.#prepare(view, baseTree, left);
      const checks: CheckRun[] = [];
      for (const check of contract.checks) {
        checks.push(await commands.check(view, check, { command: check.command, timeoutMs: left(), survey: true }));
      }
      return { ...(broken && { broken }), checks, ...(await this.#effects(view, baseTree)) };
    });
    this.#done.set(baseTree, [this.baseline]);
    const { broken, checks } = this.baseline;
    return { ...(broken && { broken }), checks };
  }

  before(check: Check): CheckRun | undefined {
    return this.baseline.checks.find((run) => run.check === check);
  }

  wasGreen(check: Check): boolean {
    return this.before(check)?.status === 'passed';
  }

  /** How long the check takes in full, going by the baseline. */
  seconds(check: Check): number {
    const { seconds = 0, repeats } = this.before(check) ?? {};
    return repeats ? (seconds / repeats.runs) * (check.repeat ?? 1) : seconds;
  }

  isSlow(check: Check): boolean {
    return this.seconds(check) >= SLOW_SECONDS;
  }

  /** The steps on `tree`. Once a gate is red the slow ones are left out. Only `again` repeats a known result. */
  async run(tree: string, steps: Step[], options: { watch?: boolean; again?: boolean } = {}): Promise<Trial> {
    const known = options.again ? undefined : this.#recall(tree, steps, options.watch);
    if (known) return known;
    const trial = await this.#inView(tree, async (view): Promise<Trial> => {
      const broken = await this.#prepare(view, tree);
      if (broken) return { broken, checks: [], rewritten: [] };
      const checks = await this.#checks(view, steps, options.watch === true);
      const look = options.watch && redGates(checks).length === 0;
      return { checks, ...(look ? await this.#effects(view, tree) : { rewritten: [] }) };
    });
    this.#done.set(tree, [trial, ...(this.#done.get(tree) ?? [])]);
    if (options.watch) this.#watched.add(trial);
    return trial;
  }

  /** A command that is no check, in a view of its own. A failed build is part of what it shows. */
  async demonstrate(tree: string, command: string): Promise<Run> {
    const { commands, timeLeftMs } = this.ground;
    const key = `${tree} ${command}`;
    const asCheck = (this.#done.get(tree) ?? [])
      .flatMap(({ checks }) => checks)
      .find((run) => run.command === command && run.check.expect !== 'no-matches');
    const run =
      this.#shown.get(key) ??
      asCheck ??
      (await this.#inView(tree, async (view) => {
        await this.#prepare(view, tree);
        return commands.plain(view, command, { timeoutMs: allowanceMs(0, timeLeftMs()) });
      }));
    this.#shown.set(key, run);
    return run;
  }

  #recall(tree: string, steps: Step[], watch = false): Trial | undefined {
    for (const trial of this.#done.get(tree) ?? []) {
      if (trial.broken && trial.checks.length === 0) return trial;
      if (watch && !this.#watched.has(trial)) continue;
      const checks = steps.map(({ check, command }) =>
        trial.checks.find((run) => run.check === check && run.command === command),
      );
      if (checks.every((run) => run !== undefined)) return { ...trial, checks };
    }
    return undefined;
  }

  async #checks(view: View, steps: Step[], stopEarly: boolean): Promise<CheckRun[]> {
    const { commands, timeLeftMs } = this.ground;
    const runs: CheckRun[] = [];
    for (const { check, command } of steps) {
      const narrow = command !== check.command;
      if (stopEarly && !narrow && this.isSlow(check) && redGates(runs).length > 0) continue;
      // A run that hung says nothing of how long a good one needs, so it gives no claim on time that is not left.
      const hung = this.before(check)?.status === 'timed-out';
      const most = hung ? Math.max(allowanceMs(0, 0), timeLeftMs()) : Number.POSITIVE_INFINITY;
      const timeoutMs = Math.min(allowanceMs(this.seconds(check), timeLeftMs()), most);
      const run = await commands.check(view, check, { command, timeoutMs, survey: false });
      // A narrow command was never tried at baseline. If it finds nothing to run, the full one decides.
      if (!(narrow && (run.status === 'could-not-run' || run.tests === 0))) runs.push(run);
    }
    return runs;
  }

  async #prepare(view: View, tree: string, limit?: () => number): Promise<Baseline['broken']> {
    const { git, commands, contract, baseTree, setupSeconds, timeLeftMs } = this.ground;
    const changes = tree === baseTree ? [] : await dependencyChanges(git, baseTree, tree);
    const setup = changes.length > 0 ? await installCommands(git, { tree, changes, setup: contract.setup }) : [];
    for (const command of setup) {
      const timeoutMs = allowanceMs(Math.max(setupSeconds, INSTALL_SECONDS), timeLeftMs());
      const run = await commands.plain(view, command, { timeoutMs, exports: true });
      if (!passed(run)) return { ...run, stage: 'setup' };
    }
    if (this.ground.sandboxed && contract.build.length > 0 && tree !== baseTree) {
      const removal = staleOutputRemoval(await git.changes(baseTree, tree));
      if (removal) await commands.chore(view, removal);
    }
    for (const command of contract.build) {
      const timeoutMs = limit?.() ?? allowanceMs(this.#seconds.get(command) ?? 0, timeLeftMs());
      const run = await commands.plain(view, command, { timeoutMs });
      if (limit) this.#seconds.set(command, run.seconds);
      if (!passed(run)) return { ...run, stage: 'build' };
    }
    return undefined;
  }

  async #effects(view: View, tree: string): Promise<Pick<Trial, 'rewritten' | 'written'>> {
    const { tree: left, written } = await view.snapshot();
    return { rewritten: await this.ground.git.changes(tree, left), written };
  }

  async #inView<T>(tree: string, use: (view: View) => Promise<T>): Promise<T> {
    const { git, base, baseTree, image } = this.ground;
    const head = tree === baseTree ? base.commit : await git.commit(tree, [base.commit], 'chore: change under proof');
    const view = await image.open({ head, role: 'proof' });
    try {
      return await use(view);
    } finally {
      await view.close();
    }
  }
}
