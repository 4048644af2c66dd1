import { randomUUID } from 'node:crypto';
import { redactAll } from '../assemble.ts';
import { Fault, messageOf } from '../goal/errors.ts';
import { pursue } from '../goal/loop.ts';
import type { Goal, Host, Proven } from '../goal/ports.ts';
import { close, type GoalState, reopen } from '../goal/state.ts';
import { type Ending, isDone, Stop } from '../goal/verdict.ts';
import { nextSteps, type Report, someOf } from '../report/terminal.ts';
import { quote } from '../workspace/session.ts';
import { CONTRACT_OPTIONS } from './arguments.ts';
import { land, leavePatch } from './land.ts';
import {
  attemptHere,
  BadOption,
  leftInPlace,
  needsGitHub,
  newGoal,
  putBack,
  type Ready,
  type Session,
  whenReady,
} from './session.ts';
import { holder, isRunning, LocalStore, type Saved } from './store.ts';

export function refuseIfRunning(saved: Saved | undefined): void {
  if (!saved || !isRunning(saved.state)) return;
  throw new Fault(
    `Process ${saved.state.holder?.run} is working on a goal in this working tree. Wait for it, stop it, or use another \`git worktree\`.`,
  );
}

async function takeOver({ screen }: Session, store: LocalStore, saved: Saved | undefined): Promise<void> {
  refuseIfRunning(saved);
  const text = await leftInPlace(store, saved);
  if (text) screen.emit({ type: 'info', text });
}

export async function run(session: Session): Promise<Report> {
  const store = new LocalStore(session.local);
  const previous = await store.load({ replacing: true });
  await takeOver(session, store, previous);
  return whenReady(session, (ready) => {
    if (previous?.state.work) {
      const text = `This replaces the goal ${JSON.stringify(previous.state.request.title)}. Its work stays saved: git show ${store.workRef(previous.state)}`;
      session.screen.emit({ type: 'info', text });
    }
    return work(ready, store, newGoal(ready));
  });
}

/** `resume` and `extend`. The goal keeps the options that it was given, unless they are given again. */
export async function resume(session: Session): Promise<Report> {
  const { command, text: amendment, options } = session;
  const store = new LocalStore(session.local);
  const saved = await store.load();
  if (!saved) throw new Fault('This working tree has no saved goal. Set one with `goalpost run "<condition>"`.');
  await takeOver(session, store, saved);
  const { state } = saved;
  if (isDone(state.ending?.outcome) && !state.work) {
    if (amendment)
      throw new Fault('The saved goal is met, so it cannot be amended. Set a new one with `goalpost run`.');
    return { outcome: 'already-met', reason: 'The saved goal was met, so there is nothing to go on with.', state };
  }
  const changed = CONTRACT_OPTIONS.find((name) => name in options && options[name] !== saved.options[name]);
  if (changed && state.contract && !amendment) {
    throw new BadOption(`The contract is frozen, so \`--${changed}\` needs an amendment that says what changes.`);
  }
  reopen(state, { id: randomUUID(), amendment, extend: command === 'extend' });
  return whenReady({ ...session, options: { ...saved.options, ...options } }, (ready) => work(ready, store, state));
}

async function work(ready: Ready, store: LocalStore, state: GoalState): Promise<Report> {
  const { harness, files, redactor, screen } = ready;
  const { 'anthropic-api-key': _key, ...options } = ready.options;
  const save = (next: string[] = [], landed = false) =>
    store.save(redactAll(redactor, { state, options, next }), { harness, start: files.commit, landed });
  const persist = () =>
    save().catch((error: unknown) => {
      if (error instanceof Fault) throw error;
      screen.emit({ type: 'info', text: `Saving failed, and is tried again after the next turn: ${messageOf(error)}` });
    });
  state.holder = holder();
  await save();

  let proven: Proven | undefined;
  const run = (goal: Goal) => pursue({ ...goal, host: guarded(goal.host, (delivered) => (proven = delivered)) });
  const { ending, notes, cleanUp } = await attemptHere(ready, { state, run, persist });
  // Saved first, since a second Ctrl+C may come. Cleaned up next, since without a sandbox that puts the files back.
  await persist().catch(() => {});
  await cleanUp().catch((error: unknown) => {
    notes.push(`Cleaning up failed: ${messageOf(error)}`, ...(ready.settings.sandbox ? [] : [putBack(files.commit)]));
  });
  const report = await conclude(ready, state, ending, proven).catch((error: unknown): Report => {
    const failed: Ending = { outcome: 'error', reason: `The change could not be written: ${messageOf(error)}` };
    return { ...failed, next: nextSteps(state, failed, quote) };
  });

  const { work: kept } = state;
  close(state, report);
  Object.assign(state, { holder: undefined }, report.patch && { work: kept });
  notes.push(...(report.notes ?? []));
  await save(report.next, report.outcome === 'met' && !report.patch).catch((error: unknown) => {
    notes.push(`The ending could not be saved: ${messageOf(error)}`);
  });
  return { ...report, state, notes, work: state.work && !report.patch ? store.workRef(state) : undefined };
}

/** Pays for no turn that could not be proven here, and tells what was proven. */
function guarded(host: Host, onProven: (proven: Proven) => void): Host {
  return {
    async start(contract) {
      const ending = needsGitHub(contract);
      if (ending) throw new Stop(ending);
      return host.start(contract);
    },
    deliver(proven) {
      onProven(proven);
      return host.deliver(proven);
    },
  };
}

async function conclude(ready: Ready, state: GoalState, ending: Ending, proven: Proven | undefined): Promise<Report> {
  if (ending.outcome === 'met' && proven) return { ...ending, ...(await deliver(ready, state, proven)) };
  const next = nextSteps(state, ending, quote);
  if (ending.exhibit?.language !== 'diff' || ending.amendment) return { ...ending, next };
  const { path, command } = await leavePatch(ready.local, state.id, ending.exhibit.text);
  return { ...ending, patch: path, next: [`To apply it:\n  ${command}`, ...next] };
}

async function deliver(ready: Ready, { id }: GoalState, { stage, proof }: Proven): Promise<Partial<Report>> {
  const files = proof.files.map(({ path }) => path);
  const notes = proof.findings.map(({ kind, file, detail }) => `To review: ${kind}${file && ` in ${file}`}. ${detail}`);
  if (!proof.tested) notes.push('No test exercised this change.');
  if (stage.conflicts.length > 0)
    notes.push(`To review: the saved work clashed with yours in ${someOf(stage.conflicts)}.`);
  const landing = await land(ready, stage.baseTree, proof.tree);
  if (landing.landed) {
    const { meanwhile } = landing;
    if (meanwhile.length > 0) notes.push(`The proof does not cover what you changed meanwhile: ${someOf(meanwhile)}.`);
    return { files, notes };
  }
  const patch = await leavePatch(ready.local, id, await ready.harness.patchBytes(stage.baseTree, proof.tree));
  return {
    files,
    patch: patch.path,
    notes: [...notes, `Nothing was written, because it would overwrite your own ${someOf(landing.clashes)}.`],
    next: [
      `To apply the patch${patch.fits ? '' : ', with the parts that do not fit left in .rej files'}:\n  ${patch.command}`,
      'Or have it merged with your edits and proven again:\n  goalpost resume',
    ],
  };
}
