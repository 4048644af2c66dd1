import type { Contract } from '../goal/contract.ts';
import type { Base, Baseline, Demonstration, Proof, Run } from '../goal/evidence.ts';
import type { Git } from '../workspace/git.ts';
import type { Image, Workspace } from '../workspace/view.ts';
import { Commands, passed } from './commands.ts';
import { dependencyChanges, installCommands } from './dependencies.ts';
import { describeDiff } from './diff.ts';
import { isDocument } from './file-kinds.ts';
import { mergeFindings, scanDiff } from './findings.ts';
import { forbidden } from './forbidden.ts';
import { type Judgement, judge } from './gates.ts';
import { unseen } from './summaries.ts';
import { runsTests, Trials } from './trials.ts';

export interface ProverOptions {
  git: Git;
  workspace: Workspace;
  /** The tree that the checkout's dependencies were installed for. */
  installed: string;
  signal: AbortSignal;
  timeLeftMs: () => number;
  holdsSecret: (content: string | Buffer) => boolean;
  onRun: (run: Run) => void;
}

export interface Prover {
  /** May be called again with another contract or base. */
  baseline(contract: Contract, base: Base): Promise<Baseline>;
  /** Against the latest baseline. */
  prove(tree: string, demonstrations: string[]): Promise<Proof>;
  /** The base after setup, from which the worker's view opens. */
  image(): Image;
}

interface Installation {
  commands: string[];
  tree: string;
  image: Image;
  seconds: number;
  broken?: Baseline['broken'];
}

export function createProver(options: ProverOptions): Prover {
  const { git, workspace, timeLeftMs, holdsSecret } = options;
  const commands = new Commands(options);
  let installation: Installation | undefined;
  let current: { trials: Trials; judged: Map<string, Judgement> } | undefined;

  return {
    async baseline(contract, base) {
      const deadline = Date.now() + timeLeftMs() / 2;
      installation = await install(options, { commands, contract, base, deadline, previous: installation });
      const { image, tree: baseTree, seconds: setupSeconds, broken } = installation;
      const { sandboxed } = workspace;
      const trials = new Trials({
        git,
        commands,
        contract,
        base,
        baseTree,
        image,
        sandboxed,
        setupSeconds,
        timeLeftMs,
      });
      current = { trials, judged: new Map() };
      if (!broken) return trials.survey(deadline);
      trials.baseline.broken = broken;
      return { broken, checks: [] };
    },

    async prove(tree, demonstrations) {
      if (!current) throw new Error('A proof needs a baseline.');
      const { trials, judged } = current;
      const { base, baseTree, contract } = trials.ground;
      const changes = await git.changes(baseTree, tree);
      const { patches, ...diff } = await describeDiff(git, baseTree, tree);
      const scanned = [...scanDiff(patches), ...unseen(diff.files)];
      let judgement = judged.get(tree);
      if (!judgement) {
        const failure = await forbidden(tree, changes, { git, base, contract, holdsSecret });
        judgement = failure
          ? { failure, checks: [], findings: scanned, withoutFix: [] }
          : await judge(trials, { tree, changes, scanned });
        judged.set(tree, judgement);
      }
      if ('instead' in judgement) return this.prove(judgement.instead, demonstrations);
      const shown = judgement.failure ? [] : await demonstrate(trials, tree, demonstrations);
      const findings = mergeFindings(judgement.findings);
      const proof = { tree, ...judgement, ...diff, findings, demonstrations: shown };
      return { ...proof, tested: wasTested(proof) };
    },

    image: () => installation?.image ?? workspace.image,
  };
}

async function install(
  { git, workspace, installed }: ProverOptions,
  job: { commands: Commands; contract: Contract; base: Base; deadline: number; previous: Installation | undefined },
): Promise<Installation> {
  const { contract, base, previous } = job;
  const tree = await git.treeOf(base.commit);
  // A manifest with conflict markers in it cannot be installed. It is, once the worker has resolved it.
  const changes = await dependencyChanges(git, installed, tree);
  const conflicted = changes.some(({ path }) => base.merge?.conflicts.includes(path));
  const commands = await installCommands(git, { tree, changes: conflicted ? [] : changes, setup: contract.setup });
  if (previous && !previous.broken && previous.commands.join('\0') === commands.join('\0')) {
    if ((await dependencyChanges(git, previous.tree, tree)).length === 0) return { ...previous, tree };
  }
  const installation = { commands, tree, image: workspace.image, seconds: 0 };
  if (commands.length === 0) return installation;
  const head = conflicted ? (base.merge?.parents[0] as string) : base.commit;
  const view = await workspace.image.open({ head, role: 'proof' });
  try {
    for (const command of commands) {
      const timeoutMs = Math.max(1000, job.deadline - Date.now());
      const run = await job.commands.plain(view, command, { timeoutMs, exports: true });
      installation.seconds += run.seconds;
      if (passed(run)) continue;
      await view.close();
      return { ...installation, broken: { ...run, stage: 'setup' } };
    }
    return { ...installation, image: await view.freeze() };
  } catch (error) {
    await view.close();
    throw error;
  }
}

async function demonstrate(trials: Trials, tree: string, commands: string[]): Promise<Demonstration[]> {
  const shown: Demonstration[] = [];
  for (const command of new Set(commands)) {
    const before = await trials.demonstrate(trials.ground.baseTree, command);
    shown.push({ before, after: await trials.demonstrate(tree, command) });
  }
  return shown;
}

function wasTested({ files, checks, findings, demonstrations }: Omit<Proof, 'tested'>): boolean {
  if (files.length > 0 && files.every(({ path }) => isDocument(path))) return false;
  const silenced = findings.some(({ kind }) => kind === 'no tests ran');
  return (
    checks.some(({ check, tests }) => runsTests(check) && (tests ?? (silenced ? 0 : 1)) > 0) ||
    demonstrations.some(({ before, after }) => passed(after) && (!passed(before) || before.output !== after.output))
  );
}
