import { renameSync, writeFileSync } from 'node:fs';
import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { redactAll } from '../assemble.ts';
import { messageOf } from '../goal/errors.ts';
import { close, type GoalState } from '../goal/state.ts';
import { type Ending, Stop } from '../goal/verdict.ts';
import { type Closing, closingComment, MAX_EXHIBIT } from '../report/comments.ts';
import { uploadPatch } from './artifact.ts';
import { briefly } from './client.ts';
import type { Job } from './job.ts';
import { explained, remedyFor } from './refusals.ts';
import type { Result } from './runner.ts';
import { placeOf, StatusComment } from './status.ts';
import { GoalStore, isRunning } from './store.ts';
import { getThread, postComment } from './thread.ts';

export const CANCELLED: Ending = {
  outcome: 'error',
  reason: 'The job was cancelled or timed out.',
  transient: true,
  shared: true,
};

const KILLED: Ending = { ...CANCELLED, reason: 'The job was cancelled, timed out or was killed.' };
const DIED: Ending = { ...CANCELLED, reason: 'The run died. The work up to its last finished turn is saved.' };

/** Keys that mark this run's comments, so that none is posted twice. Nobody else knows one before it is used. */
interface Keys {
  status: string;
  closing: string;
}

/** What the `post` step needs to end a goal whose main step was killed. */
interface Unfinished extends Partial<Closing> {
  key: string;
  keys: Keys;
  thread?: number;
  state: GoalState;
}

export interface Held {
  store: GoalStore;
  keys: Keys;
  thread?: number;
  status?: StatusComment;
}

const noteOf = ({ scratch }: Job): string => join(scratch, 'unfinished.json');

/** Synchronous, so that an older note never lands on a newer one. */
export function leaveNote(job: Job, { store, keys, thread }: Held, rest: Partial<Closing>): void {
  const draft = `${noteOf(job)}.new`;
  writeFileSync(draft, JSON.stringify({ key: store.key, keys, thread, ...rest }));
  renameSync(draft, noteOf(job));
}

/** Saves, tells people, and gives up the claim. No step's failure keeps the later ones from happening. */
export async function conclude(job: Job, held: Held, closing: Closing, { retry = false } = {}): Promise<Result> {
  const { github, runner } = job;
  const { store, keys, thread, status } = held;
  const { state, ending, notes } = closing;
  const claim = state.holder?.claim;
  const failed = (what: string) => (error: unknown) => {
    if (error instanceof Stop) return;
    notes.push(`${what}: ${messageOf(explained(error))}`);
    runner.emit({ type: 'note', text: notes.at(-1) as string });
  };
  status?.close();
  leaveNote(job, held, closing);
  await shelveExhibit(job, ending).catch(failed('The patch is too large for a comment, and could not be uploaded'));
  close(state, ending);
  await store.save(state, claim).catch(failed('The state could not be saved'));
  await shelveUnsavedWork(job, store, closing).catch(
    failed('The latest work could not be stored on GitHub, nor uploaded as an artifact'),
  );
  leaveNote(job, held, closing);

  const place = placeOf(job, store.key, state);
  const render = (): string => closingComment(redactAll(runner.redactor, closing), place);
  const edited = status?.write();
  if (thread && state.ending) {
    const { ending: ended } = state;
    await postComment(github, thread, { key: `closing ${keys.closing}`, text: render(), retry }).then(
      (id) => (ended.comment = id),
      failed('The closing comment could not be posted'),
    );
    await edited;
    ended.seen = (await getThread(github, thread, briefly()).catch(() => undefined))?.fingerprint;
  }
  // A claim that outlives its run makes the next visitor close the status comment.
  if ((await edited) !== false || !state.statusComment) state.holder = undefined;
  await store.save(state, claim).catch(failed('The claim could not be released'));
  await rm(noteOf(job), { force: true });
  return { outcome: ending.outcome, reason: ending.reason, shared: ending.shared, state, summary: render() };
}

async function shelveExhibit(job: Job, ending: Ending): Promise<void> {
  const { exhibit } = ending;
  if (!exhibit || exhibit.text.length <= MAX_EXHIBIT) return;
  ending.exhibit = undefined;
  ending.reason += `\n\n${await uploadPatch(job, exhibit.text)}`;
}

async function shelveUnsavedWork(job: Job, store: GoalStore, { state, notes }: Closing): Promise<void> {
  const { work } = state;
  const stored = store.storedWork(state);
  if (!work || work === stored) return;
  state.work = stored;
  const where = await uploadPatch(job, await job.remote.git.patchBytes(`${work}^`, work));
  const why = store.refused && remedyFor(store.refused.error);
  notes.push(['The latest work could not be stored in the repository.', where, why].filter(Boolean).join(' '));
}

export async function concludeKilled(job: Job): Promise<void> {
  const note = await readFile(noteOf(job), 'utf8').catch(() => undefined);
  if (!note) return;
  const { key, keys, thread, state, ending = KILLED, notes = [], ...rest }: Unfinished = JSON.parse(note);
  const store = new GoalStore(job, key);
  const saved = await store.load();
  if (!saved?.holder || saved.holder.claim !== state.holder?.claim) return;
  const status = thread ? new StatusComment(job, thread, () => state, { key: keys.status, retry: true }) : undefined;
  await conclude(job, { store, keys, thread, status }, { ...rest, state, ending, notes }, { retry: true });
}

/** Ends a goal on behalf of a run that cannot, so that its status does not stay "active". It saves nothing. */
export async function bury(job: Job, state: GoalState, thread: number | undefined, ending = DIED): Promise<void> {
  state.holder = undefined;
  if (!state.ending) close(state, ending);
  if (thread && state.statusComment) await new StatusComment(job, thread, () => state).write();
}

/** True if the goal is still running. */
export async function buryIfDead(job: Job, state: GoalState | undefined, thread?: number): Promise<boolean> {
  if (!state?.holder) return false;
  if (await isRunning(job, state)) return true;
  await bury(job, state, thread);
  return false;
}
