import type { Check } from './contract.ts';

/** The commit that work starts from and is measured against. */
export interface Base {
  commit: string;
  /** Set when `commit` is an automatic merge: its two parents, and the files in it that hold conflict markers. */
  merge?: { parents: [string, string]; conflicts: string[] };
}

/** One command that the harness ran itself. */
export interface Run {
  command: string;
  status: 'passed' | 'failed' | 'timed-out' | 'could-not-run';
  exitCode: number | null;
  seconds: number;
  /** An excerpt, which says what it left out. */
  output: string;
  /** Where the worker can read the whole output. */
  log: string;
}

export interface CheckRun extends Run {
  check: Check;
  /** How many tests ran, where the output says. */
  tests?: number;
  /** It failed once and then passed on the same tree. */
  flaky?: boolean;
  repeats?: { runs: number; failed: number };
}

export interface Baseline {
  /** The `setup` or `build` command that failed. After a failed `setup` no check runs. */
  broken?: Run & { stage: 'setup' | 'build' };
  checks: CheckRun[];
}

export interface Finding {
  /** A few words, such as "skip added" or "test deleted". */
  kind: string;
  /** Empty when the finding is about a run and not a file. */
  file: string;
  detail: string;
}

export interface ChangedFile {
  path: string;
  status: 'added' | 'modified' | 'deleted' | 'renamed';
  from?: string;
  additions: number;
  deletions: number;
  /** Set when `Proof.diff` holds a summary of this file and not its lines. */
  summarised?: 'lock file' | 'generated' | 'binary';
}

export interface Failure {
  /**
   * `goalposts`: the checks pass, but only with changed tests or check definitions.
   * `protected`: a protected path changed. `checks`: anything else.
   */
  kind: 'checks' | 'protected' | 'goalposts';
  /** One or two sentences for people. */
  reason: string;
  /** What the worker needs beyond the reason: output, and advice on what to do. */
  detail: string;
  /** The change that a person has to decide on: the moved goalposts, or the edits to always-protected paths. */
  patch?: string;
}

export interface Demonstration {
  before: Run;
  after: Run;
}

export interface Proof {
  /** The tree that was given, less any files in it that the checks themselves write. */
  tree: string;
  /** Absent when the tree is green. */
  failure?: Failure;
  checks: CheckRun[];
  files: ChangedFile[];
  /** The whole diff from the base, never cut. */
  diff: string;
  /** The diff is past what the harness will hold. `diff` is then only its start, and must not be judged. */
  tooLarge?: boolean;
  findings: Finding[];
  /** The checks on the base plus the test changes alone. A failure here shows that the new tests test the fix. */
  withoutFix: Run[];
  demonstrations: Demonstration[];
  /** False when nothing exercised the change. */
  tested: boolean;
}

/** One job, check run or commit status of hosted CI. */
export interface HostedCheck {
  name: string;
  url: string;
  state: 'passed' | 'failed' | 'pending' | 'cancelled' | 'held';
  /** For a failure: the log's excerpt and the annotations. */
  output?: string;
  /** Where the worker can read the whole log. */
  log?: string;
  /** The base branch fails it too. */
  onBase?: boolean;
  /** No code can fix it: a CLA, a title check. */
  needsPerson?: boolean;
}

/** A check's name on any commit: without the event or the linked run that tells it from a twin. */
export function jobOf({ name }: HostedCheck): string {
  return name.replace(/(?: \((?:linked run, on \w+|push|pull_request\w*|workflow_\w+|schedule|merge_group)\))+$/, '');
}

export interface Hosted {
  commit: string;
  checks: HostedCheck[];
  /** What could not be read or waited for, each with its remedy. */
  notes: string[];
}
