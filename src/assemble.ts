import type { Briefing, Picture } from './agents/briefing.ts';
import { createEvaluator } from './agents/evaluator.ts';
import { Model } from './agents/model.ts';
import { createPlanner } from './agents/planner.ts';
import { hasPrice } from './agents/prices.ts';
import type { Provider } from './agents/providers.ts';
import type { Reader } from './agents/tools.ts';
import { ModelWorker } from './agents/worker.ts';
import type { Budget } from './goal/budget.ts';
import { messageOf } from './goal/errors.ts';
import type { Emit, Role } from './goal/events.ts';
import { endingOf, pursue } from './goal/loop.ts';
import type { Goal, Host, Store } from './goal/ports.ts';
import type { GoalState } from './goal/state.ts';
import type { Ending } from './goal/verdict.ts';
import { Keeper } from './keeper.ts';
import { leftMarkers } from './proof/markers.ts';
import { createProver } from './proof/prover.ts';
import type { Settings } from './settings.ts';
import { catchStrays } from './strays.ts';
import { tagged } from './text/clean.ts';
import type { Redactor } from './text/redact.ts';
import type { Survey } from './workspace/digest.ts';
import type { Env, Git } from './workspace/git.ts';
import type { Workspace } from './workspace/view.ts';
import { openWorkspace } from './workspace/workspace.ts';

/** Saved work is proven even when the time has run out, which takes a baseline. That gets half of this. */
const LATE_BASELINE_MS = 120_000;
const MAX_SAVED_READS = 50;

/** The repository and the machine that a goal runs on. */
export interface Site {
  env: Env;
  root: string;
  /** A private folder for this goal's views and logs. */
  scratch: string;
  /** The harness's own repository. */
  git: Git;
  /** The checkout's HEAD, and the tree that its files hold now. */
  checkout: { head: string; tree: string };
  /** Someone may edit the checkout during the run. */
  copyCheckout: boolean;
  servicePorts: number[];
}

/** What the action or the CLI knows about one goal. */
export interface Setting {
  host: Host;
  survey: Survey;
  subjects: string[];
  context: string;
  pictures: Picture[];
  reader?: Reader;
}

export interface Attempt {
  settings: Settings;
  site: Site;
  state: GoalState;
  budget: Budget;
  redactor: Redactor;
  emit: Emit;
  signal: AbortSignal;
  provider(): Promise<Provider>;
  /** Runs while the sandbox is being made. */
  gather(logs: Promise<Workspace['logs']>): Promise<Setting>;
  /** Stores `state`, and the commit that `state.work` names. */
  persist(): Promise<void>;
  /** Gives an error from the host its remedy. */
  explain?(error: unknown): unknown;
}

export interface Attempted {
  ending: Ending;
  /** Ends every process and removes the views. It can wait until people have been told the ending. */
  cleanUp(): Promise<void>;
}

/** Wires the parts and runs one goal to its ending. It never throws, and leaves the latest work in `state.work`. */
export async function attempt(options: Attempt, run: (goal: Goal) => Promise<Ending> = pursue): Promise<Attempted> {
  const { settings, site, redactor, emit } = options;
  const finished = new AbortController();
  const signal = AbortSignal.any([options.signal, finished.signal]);
  const fail = (error: unknown): void => finished.abort(error);
  catchStrays({ report: (text) => emit({ type: 'info', text }), fail });
  const { sandbox, allowedHosts, passEnv } = settings;
  let opened: Workspace | undefined;
  const workspace = openWorkspace({ ...site, sandbox, allowedHosts, passEnv, secrets: redactor.holds, signal });
  // With no sandbox there can be no goal, so the planner is not called, or is cut short.
  const settled = workspace.then((ready) => (opened = ready)).catch(fail);
  if (!sandbox)
    emit({
      type: 'note',
      text: 'The sandbox was off, so the proof is weaker: the checks ran in place, beside whatever the worker left there.',
    });

  const store = new Keeper({ ...options, git: site.git, fail });
  let goal: Goal | undefined;
  let ending: Ending;
  try {
    goal = await wire({ ...options, signal }, workspace, store);
    ending = await run(goal);
  } catch (error) {
    ending = endingOf(options.explain?.(error) ?? error, signal);
  }
  try {
    await store.keep(await goal?.worker.take());
  } catch (error) {
    emit({ type: 'note', text: `The last steps of the work could not be saved: ${messageOf(error)}` });
  }
  finished.abort();
  const refused = opened?.refusedHosts() ?? [];
  if (refused.length > 0) {
    const hosts = refused.slice(0, 10).join(' ');
    emit({
      type: 'note',
      text: `The sandbox refused connections to some hosts. This line allows them: \`allowed-hosts: ${hosts}\``,
    });
  }
  return { ending: redactAll(redactor, ending), cleanUp: () => settled.then(() => opened?.close()) };
}

export function redactAll<T>({ redact }: Redactor, value: T): T {
  return JSON.parse(JSON.stringify(value, (_key, part) => (typeof part === 'string' ? redact(part) : part)));
}

type Reads = Map<string, string>;

async function wire(options: Attempt, workspace: Promise<Workspace>, store: Store): Promise<Goal> {
  const { settings, site, state, budget, redactor, emit, signal } = options;
  const { git } = site;
  const logs = workspace.then((ready) => ready.logs);
  logs.catch(() => {});
  const [provider, setting] = await Promise.all([options.provider(), options.gather(logs)]);
  signal.throwIfAborted();
  const { host, survey, context, pictures } = setting;
  const subjects = setting.subjects.map(redactor.redact);
  for (const name of new Set([settings.model, settings.evaluatorModel])) {
    const text = `Goalpost knows no price for \`${name}\`, so it is billed at the highest known price.`;
    if (!hasPrice(name)) emit({ type: 'note', text });
  }
  const briefing: Briefing = {
    ...redactAll(redactor, {
      request: state.request,
      context,
      files: survey.named,
      instructions: survey.instructions,
      digest: `${survey.digest}\n\n${tagged('recent_commit_subjects', subjects.join('\n'))}`,
      template: survey.template,
      hosted: host.hosted,
    }),
    pictures: pictures.filter(({ base64 }) => base64.length <= provider.maxImageBytes),
  };
  const brokenImages = new Set<string>();
  const model = (role: Role, name: string): Model =>
    new Model({ provider, name, role, budget, emit, signal, brokenImages });
  let leastMs = Number.NEGATIVE_INFINITY;
  const prover = workspace.then((ready) =>
    createProver({
      git,
      workspace: ready,
      installed: site.checkout.tree,
      signal,
      timeLeftMs: () => Math.max(budget.msLeft(), leastMs),
      holdsSecret: redactor.holds,
      onRun: (run) => emit({ type: 'run', run }),
    }),
  );
  prover.catch(() => {});
  const { reader, reads } = await recorded(options, setting.reader);
  return {
    state,
    budget,
    emit,
    signal,
    host,
    store,
    planner: createPlanner(model('planner', settings.model), briefing, settings.given),
    evaluator: createEvaluator({ model: model('evaluator', settings.evaluatorModel), briefing, subjects, reads }),
    prover: {
      async baseline(contract, base) {
        if (state.work) leastMs = LATE_BASELINE_MS;
        const baseline = await (await prover).baseline(contract, base);
        leastMs = Number.NEGATIVE_INFINITY;
        return redactAll(redactor, baseline);
      },
      async prove(tree, shown) {
        const proof = await (await prover).prove(tree, shown);
        const failure = state.conflicted && state.base && (await leftMarkers(git, state.base.commit, tree));
        return redactAll(redactor, failure ? { ...proof, failure } : proof);
      },
    },
    worker: new ModelWorker({
      model: model('worker', settings.model),
      state,
      briefing,
      root: site.root,
      open: async ({ base, tree }) => (await prover).image().open({ head: base.commit, tree, role: 'worker' }),
      changed: async ({ baseTree }, tree) =>
        (tree === baseTree ? [] : await git.changes(baseTree, tree)).map(({ path }) => path),
      redact: redactor.redact,
      reader,
    }),
  };
}

/** Keeps the worker's answers from GitHub for the evaluator. Those of earlier runs are asked for again. */
async function recorded({ state, redactor }: Attempt, source?: Reader): Promise<{ reader?: Reader; reads: Reads }> {
  const reads: Reads = new Map();
  if (!source) return { reads };
  const read = async (path: string): Promise<string> => {
    const answer = redactor.redact(await source.read(path));
    reads.set(path, answer);
    if (!state.reads?.includes(path)) state.reads = [...(state.reads ?? []), path].slice(-MAX_SAVED_READS);
    return answer;
  };
  for (const path of state.reads ?? []) await read(path).catch(() => {});
  return { reader: { routes: source.routes, read }, reads };
}
