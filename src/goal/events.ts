import type { Contract, Limits } from './contract.ts';
import type { Baseline, Run } from './evidence.ts';
import type { Spent } from './state.ts';
import type { Outcome, Verdict } from './verdict.ts';

export type Role = 'planner' | 'worker' | 'evaluator';

export type GoalEvent =
  | { type: 'phase'; phase: 'planning' | 'baseline' | 'proving' | 'judging' | 'delivering' | 'waiting for CI' }
  | { type: 'contract'; contract: Contract; limits: Limits }
  | { type: 'baseline'; baseline: Baseline }
  | { type: 'turn'; turn: number }
  | { type: 'remark'; text: string }
  | { type: 'step'; tool: string; input: string; output: string }
  | { type: 'run'; run: Run }
  | { type: 'call'; role: Role; model: string; usd: number; inputTokens: number; outputTokens: number }
  | { type: 'verdict'; verdict: Verdict['verdict']; reason: string }
  /** Passing news, for the log only. */
  | { type: 'info'; text: string }
  /** Something that the final report must say. */
  | { type: 'note'; text: string }
  | { type: 'ended'; outcome: Outcome; reason: string; spent: Spent };

export type Emit = (event: GoalEvent) => void;
