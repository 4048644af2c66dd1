import type { Check } from '../goal/contract.ts';
import type { CheckRun, Run } from '../goal/evidence.ts';
import { excerptLog } from '../workspace/logs.ts';
import type { Execution, View } from '../workspace/view.ts';
import { searchScript } from './search.ts';
import { type Tally, tallyLog } from './test-count.ts';

export const OUTPUT_BUDGET = 12_000;
const PASSED_BUDGET = 2_000;
const LEAST_ALLOWANCE_MS = 5 * 60_000;
const GRACE_MS = 10_000;

/** How long a command may take after the baseline. The floor lets a green tree be proven as time runs out. */
export function allowanceMs(baselineSeconds: number, timeLeftMs: number): number {
  const before = baselineSeconds * 1000;
  return Math.ceil(Math.max(Math.min(Math.max(3 * before, LEAST_ALLOWANCE_MS), timeLeftMs), 1.5 * before + GRACE_MS));
}

export const passed = (run: Run) => run.status === 'passed';

/** Runs commands in views, and turns what happened into evidence. */
export class Commands {
  readonly #sources = new Map<string, { execution: Execution; tally: Tally }>();

  constructor(private readonly options: { signal: AbortSignal; onRun: (run: Run) => void }) {}

  /** A `setup` or `build` command, or a demonstration. */
  async plain(view: View, command: string, limits: { timeoutMs: number; exports?: boolean }): Promise<Run> {
    const execution = await view.exec(command, { ...limits, signal: this.options.signal });
    const { tests: _, ...run } = await this.#describe(execution, { command, expect: 'success', static: true });
    this.options.onRun(run);
    return run;
  }

  /** A command of the harness's own, which is no evidence. */
  async chore(view: View, command: string): Promise<void> {
    await view.exec(command, { timeoutMs: LEAST_ALLOWANCE_MS, signal: this.options.signal });
  }

  /** `timeoutMs` covers all repeats. With `survey` they go on after a failure, to show how often it fails. */
  async check(
    view: View,
    check: Check,
    { command, timeoutMs, survey }: { command: string; timeoutMs: number; survey: boolean },
  ): Promise<CheckRun> {
    const script = searchScript(command, check.expect);
    const wanted = Math.max(1, Math.floor(check.repeat ?? 1));
    const deadline = Date.now() + timeoutMs;
    const repeats = { runs: 0, failed: 0 };
    let shown: (Run & { tests?: number }) | undefined;
    let seconds = 0;
    while (repeats.runs < wanted) {
      const limits = { timeoutMs: Math.max(1, deadline - Date.now()), signal: this.options.signal };
      const execution = await view.exec(script ?? command, limits);
      const run = await this.#describe(execution, { ...check, command }, script !== undefined);
      seconds += run.seconds;
      repeats.runs++;
      if (!shown || passed(shown)) shown = run;
      if (passed(run)) continue;
      repeats.failed++;
      if (!survey || run.status !== 'failed') break;
    }
    const run = { ...(shown as Run), seconds, check, ...(wanted > 1 && { repeats }) };
    this.options.onRun(run);
    return run;
  }

  /** The run's output again, within another budget. */
  async output(run: Run, budget: number): Promise<string> {
    const source = this.#sources.get(run.log);
    return source && run.output.length > budget ? excerpt(source.execution, budget) : run.output;
  }

  /** How many failures the run's own summary reports, whatever its exit code. */
  reportedFailures(run: Run): number {
    return this.#sources.get(run.log)?.tally.failed ?? 0;
  }

  async #describe(execution: Execution, check: Check, search = false): Promise<Run & { tests?: number }> {
    const tally = search ? { failed: 0, missing: false } : await tallyLog(execution.log.path);
    const status = search ? searchStatus(execution, check) : statusOf(execution, tally);
    this.#sources.set(execution.log.inView, { execution, tally });
    const brief = status === 'passed' && check.expect !== 'observe' && !check.static;
    return {
      command: check.command,
      status,
      exitCode: execution.exitCode,
      seconds: execution.seconds,
      output: await excerpt(execution, brief ? PASSED_BUDGET : OUTPUT_BUDGET),
      log: execution.log.inView,
      ...(!check.static && tally.tests !== undefined && { tests: tally.tests }),
    };
  }
}

async function excerpt({ log, notes }: Execution, budget: number): Promise<string> {
  const noted = notes.map((note) => `\n${note}`).join('');
  return (await excerptLog(log, Math.max(budget - noted.length, budget / 2))) + noted;
}

function statusOf({ timedOut, exitCode }: Execution, tally: Tally): Run['status'] {
  if (timedOut) return 'timed-out';
  if (exitCode === 0) return 'passed';
  return !tally.tests && (exitCode === 126 || exitCode === 127 || tally.missing) ? 'could-not-run' : 'failed';
}

function searchStatus({ timedOut, exitCode }: Execution, { expect }: Check): Run['status'] {
  if (timedOut) return 'timed-out';
  if (exitCode !== 0 && exitCode !== 1) return 'could-not-run';
  return exitCode === (expect === 'no-matches' ? 1 : 0) ? 'passed' : 'failed';
}
