import type { Limits } from './contract.ts';
import type { GoalState } from './state.ts';
import { Stop } from './verdict.ts';

/** With less room than this, a reply would be all thinking and no action. */
const MIN_OUTPUT_TOKENS = 1024;
/** The least room for a verdict. More is always held back, since the worker's inputs are only estimated. */
const MIN_VERDICT_TOKENS = 2048;
const MIN_HELD_TOKENS = 3072;
/** Time left becomes timers, and Node fires at once those of over 24 days. */
const MAX_MS_LEFT = 2 ** 30;

export interface Call {
  inputUsd: number;
  usdPerOutputToken: number;
  wantedTokens: number;
  /** The evaluator may spend what is held back. */
  judging: boolean;
}

/** What a verdict is likely to cost. */
export interface Reserve {
  usd: number;
  usdPerOutputToken: number;
}

/** Counts one goal's turns, minutes and dollars, over all of its runs. */
export class Budget {
  /** The calls that were answered in this run. */
  calls = 0;
  #countedTo: number;
  #held = { ms: 0, usd: 0 };
  #named?: Partial<Limits>;
  /** The number of the one call that was allowed although the money could not cover it. */
  #lastChance?: number;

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
      Math.min(this.ceilings[name], (this.#named ?? contract?.limits)?.[name] ?? Number.POSITIVE_INFINITY) * allowances;
    this.state.limits = { turns: limit('turns'), minutes: limit('minutes'), usd: limit('usd') };
    const now = this.now();
    spent.ms += Math.max(0, now - this.#countedTo);
    this.#countedTo = now;
    return this.state;
  }

  /** The limits that a request names bind from the first plan on, before its contract is frozen. */
  adopt(named: Partial<Limits>): void {
    this.#named = named;
    this.update();
  }

  msLeft(): number {
    const { limits, spent } = this.update();
    return Math.min(MAX_MS_LEFT, limits.minutes * 60_000 - spent.ms);
  }

  /** The time that planner and worker may still use. */
  workMsLeft(): number {
    return this.msLeft() - this.#held.ms;
  }

  /** Keeps enough from the worker to prove and judge its last tree. */
  holdBack({ proofMs, verdict }: { proofMs: number; verdict: Reserve }): void {
    const spareMs = Math.max(0, this.msLeft() - proofMs);
    const { minutes, usd } = this.state.limits;
    this.#held = {
      ms: proofMs + Math.min(60_000, minutes * 3000, spareMs / 2),
      usd: Math.max(MIN_HELD_TOKENS * verdict.usdPerOutputToken, Math.min(verdict.usd, usd / 4)),
    };
  }

  charge({ usd, inputTokens, outputTokens }: { usd: number; inputTokens: number; outputTokens: number }): void {
    this.calls += 1;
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
    const { limits, spent, reached } = this.update();
    if (reached && limits[reached.limit] <= reached.at) return this.stop(reached.limit);
    if (spent.turns >= limits.turns) return this.stop('turns');
    if (this.workMsLeft() <= 0) return this.stop('minutes');
    if (spent.usd + this.#held.usd >= limits.usd) return this.stop('usd');
    return undefined;
  }

  /** The `max_tokens` that a call may have. Throws when it may not be made. */
  allow({ inputUsd, usdPerOutputToken, wantedTokens, judging }: Call): number {
    const { limits, spent } = this.update();
    const affordable = (usd: number): number => Math.min(wantedTokens, Math.floor(usd / usdPerOutputToken));
    const left = limits.usd - spent.usd;
    if (judging) {
      // Only an input that cost more than foreseen can eat the reserve. A green tree is then still judged, once.
      if (affordable(left) < MIN_VERDICT_TOKENS) {
        this.#lastChance ??= this.calls;
        if (this.#lastChance !== this.calls) throw this.stop('usd');
      }
      return Math.max(MIN_VERDICT_TOKENS, affordable(left - inputUsd));
    }
    if (this.workMsLeft() <= 0) throw this.stop('minutes');
    const tokens = affordable(left - this.#held.usd - inputUsd);
    if (tokens < MIN_OUTPUT_TOKENS) throw this.stop('usd');
    return tokens;
  }

  /** Notes the limit too: what is left of it is of no use, so a later run need not try. */
  stop(limit: keyof Limits): Stop {
    this.state.reached = { limit, at: this.state.limits[limit] };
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
