import type { Budget, Reserve } from './budget.ts';
import type { Contract } from './contract.ts';
import type { Emit } from './events.ts';
import type { Base, Baseline, Hosted, Proof } from './evidence.ts';
import type { GoalState } from './state.ts';
import type { Ending, Verdict } from './verdict.ts';

export type Plan = { contract: Contract } | { question: string };

export interface Planner {
  /** `previous` is a contract to amend, or with `surprises` one to correct. */
  plan(previous?: Contract, surprises?: string[]): Promise<Plan>;
}

export interface Prover {
  baseline(contract: Contract, base: Base): Promise<Baseline>;
  prove(tree: string, demonstrations: string[]): Promise<Proof>;
}

/** Why the goal is not met yet: a line for people, and what else the worker needs. */
export interface Feedback {
  reason: string;
  detail: string;
}

export interface Start {
  base: Base;
  baseTree: string;
  /** The base's tree, or saved work carried onto it. */
  tree: string;
  /** Files in which carrying the work left conflict markers. */
  conflicts: string[];
}

export interface Stage extends Start {
  contract: Contract;
  baseline: Baseline;
}

export interface Turn {
  tree: string;
  gaveUp?: string;
  /** Set when a limit cut the turn short. */
  limit?: Ending;
}

export interface Worker {
  /** Later turns start from this stage, in a new view. */
  begin(stage: Stage): Promise<void>;
  /** `checkpoint` is awaited between steps. */
  turn(feedback: Feedback | undefined, checkpoint: () => Promise<void>): Promise<Turn>;
  /** The work as it stands, even in the middle of a turn. Undefined before the first. */
  take(): Promise<string | undefined>;
}

export interface Case {
  stage: Stage;
  proof: Proof;
  gaveUp?: string;
}

export interface Evaluator {
  reserve: Reserve;
  /** Equal for two cases when the evaluator would be shown the same evidence. */
  fingerprint(evidence: Case): string;
  judge(evidence: Case): Promise<Verdict>;
}

export interface Proven {
  stage: Stage;
  proof: Proof;
  verdict: Verdict;
}

export type Delivery =
  | { kind: 'ended'; ending: Ending }
  /** Hosted CI failed on the delivered commit. */
  | { kind: 'red'; feedback: Feedback }
  /** Someone changed the target meanwhile, so the work must be proven again from this start. */
  | { kind: 'moved'; start: Start };

/** Where the goal lives: a GitHub repository, or a local working tree. */
export interface Host {
  /** Hosted CI on the commit that the goal starts from. */
  hosted?: Hosted;
  start(contract: Contract): Promise<Start>;
  deliver(proven: Proven): Promise<Delivery>;
}

export interface Store {
  /** Saves the state, and `tree` as its work if given. */
  save(tree?: string): Promise<void>;
  /** The same, but the write goes on beside the loop. For what is cheap to lose: never a turn's work. */
  saveSoon(tree?: string): Promise<void>;
}

export interface Goal {
  state: GoalState;
  budget: Budget;
  planner: Planner;
  prover: Prover;
  worker: Worker;
  evaluator: Evaluator;
  host: Host;
  store: Store;
  emit: Emit;
  signal: AbortSignal;
}
