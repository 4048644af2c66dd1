import type { Limits } from './contract.ts';
import type { GoalState } from './state.ts';
import { Stop } from './verdict.ts';

/** With less room than this, a reply would be all thinking and no action. */
const MIN_OUTPUT_TOKENS = 1024;
/** A green tree is judged even when nothing is left, so the evaluator always gets this much. */
const MIN_VERDICT_TOKENS = 2048;

export interface Call {
  inputUsd: number;
  usdPerOutputToken: number;
  wantedTokens: number;
  /** The evaluator may spend what is held back. */
  judging: boolean;
}

/** Counts one goal's turns, minutes and dollars, over all of its runs. */
export class Budget {
  #countedTo: number;
  #held = { ms: 0, usd: 0 };

  constructor(
    private readonly state: GoalState,
    private readonly ceilings: Limits,
    private readonly now: () => number = Date.now,
  ) {
    this.#countedTo = now();
    this.update();
  }

  /** Brings the state's limits and clock up to date. */
  update(): GoalState {
    const { contract, allowances, spent } = this.state;
    const limit = (name: keyof Limits): number =>
      Math.min(this.ceilings[name], contract?.limits[name] ?? Number.POSITIVE_INFINITY) * allowances;
    this.state.limits = { turns: limit('turns'), minutes: limit('minutes'), usd: limit('usd') };
    const now = this.now();
    spent.ms += Math.max(0, now - this.#countedTo);
    this.#countedTo = now;
    return this.state;
  }

  msLeft(): number {
    const { limits, spent } = this.update();
    return limits.minutes * 60_000 - spent.ms;
  }

  /** The time that planner and worker may still use. */
  workMsLeft(): number {
    return this.msLeft() - this.#held.ms;
  }

  /** Keeps enough from the worker to prove and judge its last tree, but never most of the budget. */
  holdBack({ proofMs, verdictUsd }: { proofMs: number; verdictUsd: number }): void {
    const verdictMs = Math.min(60_000, this.state.limits.minutes * 3000);
    this.#held = {
      ms: Math.max(0, Math.min(proofMs + verdictMs, this.msLeft() / 2)),
      usd: Math.min(verdictUsd, this.state.limits.usd / 4),
    };
  }

  charge({ usd, inputTokens, outputTokens }: { usd: number; inputTokens: number; outputTokens: number }): void {
    this.state.spent.usd += usd;
    this.state.spent.inputTokens += inputTokens;
    this.state.spent.outputTokens += outputTokens;
  }

  /** Time lost to an outage that ended the run is given back, so that the goal can go on later. */
  refund(ms: number): void {
    const { spent } = this.update();
    spent.ms = Math.max(0, spent.ms - ms);
  }

  /** The limit that forbids another turn, if any. */
  reached(): Stop | undefined {
    const { limits, spent } = this.update();
    if (spent.turns >= limits.turns) return this.stop('turns');
    if (this.workMsLeft() <= 0) return this.stop('minutes');
    if (spent.usd + this.#held.usd >= limits.usd) return this.stop('usd');
    return undefined;
  }

  /** The `max_tokens` that a call may have. Throws when it may not be made. */
  allow({ inputUsd, usdPerOutputToken, wantedTokens, judging }: Call): number {
    const { limits, spent } = this.update();
    const affordable = (usd: number): number => Math.min(wantedTokens, Math.floor(usd / usdPerOutputToken));
    if (judging) return Math.max(MIN_VERDICT_TOKENS, affordable(limits.usd - spent.usd));
    if (this.workMsLeft() <= 0) throw this.stop('minutes');
    const tokens = affordable(limits.usd - spent.usd - this.#held.usd - inputUsd);
    if (tokens < MIN_OUTPUT_TOKENS) throw this.stop('usd');
    return tokens;
  }

  stop(limit: keyof Limits): Stop {
    const { turns, minutes, usd } = this.state.limits;
    const round = (value: number): number => Number(value.toFixed(4));
    const names = {
      turns: `turn limit (${turns}, \`max-turns\`)`,
      minutes: `time limit (${round(minutes)} min, \`max-minutes\`)`,
      usd: `cost limit ($${round(usd)}, \`max-cost\`)`,
    };
    return new Stop({ outcome: 'limit', reason: `The goal reached its ${names[limit]}.` });
  }
}
