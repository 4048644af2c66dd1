import type { GoalState } from '../goal/state.ts';

export function duration(ms: number): string {
  const seconds = Math.round(ms / 1000);
  return seconds < 60 ? `${seconds} s` : `${Math.floor(seconds / 60)} min${seconds % 60 ? ` ${seconds % 60} s` : ''}`;
}

export function dollars(usd: number): string {
  return `$${usd.toFixed(usd > 0 && usd < 0.1 ? 3 : 2)}`;
}

export function tokens(count: number): string {
  if (count < 1000) return String(count);
  return count < 1e6 ? `${(count / 1000).toFixed(1)}k` : `${(count / 1e6).toFixed(2)}M`;
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** What a goal has used of its limits, on one line. */
export function usage({ spent, limits }: Pick<GoalState, 'spent' | 'limits'>): string {
  return [
    `turn ${spent.turns} of ${limits.turns}`,
    `${duration(spent.ms)} of ${duration(limits.minutes * 60_000)}`,
    `${tokens(spent.inputTokens + spent.outputTokens)} tokens`,
    `${dollars(spent.usd)} of ${dollars(limits.usd)}`,
  ].join(' · ');
}
