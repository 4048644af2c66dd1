import { mkdtemp, realpath, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { connectProvider, type Provider } from '../agents/providers.ts';
import { type Attempted, attempt, type Setting } from '../assemble.ts';
import { Budget } from '../goal/budget.ts';
import type { Contract } from '../goal/contract.ts';
import { Fault, messageOf } from '../goal/errors.ts';
import type { Emit } from '../goal/events.ts';
import type { Goal, Host } from '../goal/ports.ts';
import { conditionRequest, type GoalState, newState } from '../goal/state.ts';
import type { Ending } from '../goal/verdict.ts';
import { readSettings, type Settings } from '../settings.ts';
import type { Redactor } from '../text/redact.ts';
import { ensureBubblewrap } from '../workspace/bubblewrap.ts';
import { recentSubjects, survey } from '../workspace/digest.ts';
import { type Env, Git } from '../workspace/git.ts';
import { discard } from '../workspace/layers.ts';
import { startOn } from '../workspace/merge.ts';
import type { Invocation, Options } from './arguments.ts';
import { type Files, type Local, readFiles } from './repository.ts';
import type { Screen } from './screen.ts';
import { isRunning, type LocalStore, type Saved } from './store.ts';

/** One command, in one working tree. */
export interface Session extends Invocation {
  env: Env;
  local: Local;
  screen: Screen;
  redactor: Redactor;
  signal: AbortSignal;
  /** Called if the user will not wait for a clean stop. Each may return a last word. */
  atQuit: Set<() => string | undefined>;
}

/** A session that has all that a goal needs. */
export interface Ready extends Session {
  settings: Settings;
  provider: Provider;
  scratch: string;
  harness: Git;
  files: Files;
}

export class BadOption extends Fault {}

function settingsOf(options: Options): Settings {
  try {
    return readSettings((name) => options[name] ?? '');
  } catch (cause) {
    throw new BadOption(messageOf(cause).replace(/^`/, '`--'), { cause });
  }
}

/** Checks the options, the key and the sandbox before anything is paid for or replaced. */
export async function whenReady<T>(session: Session, use: (ready: Ready) => Promise<T>): Promise<T> {
  const { env, local, redactor, signal, atQuit } = session;
  const settings = settingsOf(session.options);
  if (settings.sandbox) await ensureBubblewrap(env, { mayInstall: env.RUNNER_ENVIRONMENT === 'github-hosted', signal });
  const provider = await connectProvider({ ...settings, env, onSecret: redactor.add });
  const scratch = await realpath(await mkdtemp(join(tmpdir(), 'goalpost-')));
  // The removal outlives this process. Without a sandbox, the folder holds copies that the user may need.
  if (settings.sandbox) atQuit.add(() => void discard(scratch));
  try {
    const harness = await Git.borrow(local.git, join(scratch, 'git'));
    const files = await readFiles(local, harness);
    return await use({ ...session, settings, provider, scratch, harness, files });
  } finally {
    await rm(scratch, { recursive: true, force: true }).catch(() => discard(scratch));
  }
}

export function newGoal({ text, settings }: Ready): GoalState {
  const setAt = new Date().toISOString();
  const id = setAt.replace(/[-:Z]/g, '').replace(/[T.]/g, '-');
  return newState({ id, setAt, request: conditionRequest(text), limits: settings.ceilings });
}

export function needsGitHub({ needsCi }: Contract): Ending | undefined {
  const reason =
    'Only hosted CI can show that this goal is met, so it cannot be proven locally. Set it with `/goal` on GitHub, or name a command that shows the failure here.';
  return needsCi ? { outcome: 'needs-input', reason } : undefined;
}

export interface Pursuit {
  state: GoalState;
  run(goal: Goal): Promise<Ending>;
  persist(): Promise<void>;
}

/** Runs the shared loop on the working tree. `notes` are what the report must say. */
export async function attemptHere(ready: Ready, pursuit: Pursuit): Promise<Attempted & { notes: string[] }> {
  const { env, local, settings, scratch, harness, files, screen, redactor, signal, atQuit } = ready;
  const { state, run, persist } = pursuit;
  const budget = new Budget(state, settings.ceilings);
  const notes = new Set<string>();
  const emit: Emit = (event) => {
    if (event.type === 'note') notes.add(event.text);
    if (event.type !== 'note' || ready.json) screen.emit(event);
  };
  const unrestored = () => putBack(files.commit);
  if (!settings.sandbox) {
    atQuit.add(unrestored);
    emit({ type: 'info', text: 'The sandbox is off. Edit no file here until this ends: the edit would not be kept.' });
  }
  let over = false;
  screen.follow(() => (over ? state : budget.update()));
  const site = { env, root: local.root, scratch, git: harness, checkout: { head: files.commit, tree: files.tree } };
  const { ending, cleanUp } = await attempt(
    {
      ...{ settings, state, budget, redactor, emit, signal },
      site: { ...site, copyCheckout: true, servicePorts: [] },
      provider: async () => ready.provider,
      // Waiting for the sandbox means that nothing is paid for if it cannot be made.
      gather: async (logs) => (await Promise.all([gather(ready, state), logs]))[0],
      persist: () => {
        budget.update();
        return persist();
      },
    },
    run,
  );
  budget.update();
  over = true;
  if (state.contract?.aboutCi) notes.add('Hosted CI was not read. Only the checks that ran here count.');
  return { ending, notes: [...notes], cleanUp: () => cleanUp().then(() => void atQuit.delete(unrestored)) };
}

export function putBack(start: string): string {
  return `The sandbox was off, so the working tree may hold unproven edits. To put your files back as that run found them:\n  git restore --source=${start} :/`;
}

/** The warning for a run with no sandbox that died before it had put the files back. */
export async function leftInPlace(store: LocalStore, saved: Saved | undefined): Promise<string | undefined> {
  if (!saved?.state.holder || isRunning(saved.state) || settingsOf(saved.options).sandbox) return undefined;
  const start = await store.start();
  return start && putBack(start);
}

async function gather({ env, local, harness: git, files }: Ready, state: GoalState): Promise<Setting> {
  const { commit, head } = files;
  const request = [state.request.text, ...state.request.amendments].join('\n');
  const [surveyed, subjects] = await Promise.all([
    survey({ git, commit, trusted: commit, request, root: local.root, env }),
    head ? recentSubjects(git, head) : [],
  ]);
  const host: Host = {
    start: () => startOn(git, { commit }, state.work ? { from: `${state.work}^`, work: state.work } : undefined),
    deliver: async ({ verdict }) => ({ kind: 'ended', ending: { outcome: 'met', reason: verdict.reason } }),
  };
  const context = [
    "This goal was set on the command line, on a person's working tree. There is no issue, pull request or hosted CI to read.",
    local.prefix &&
      `They typed it in the folder ${JSON.stringify(local.prefix)}. Commands run at the repository's root.`,
  ];
  return { host, survey: surveyed, subjects, pictures: [], context: context.filter(Boolean).join(' ') };
}
