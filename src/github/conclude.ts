import { readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { redactAll } from '../assemble.ts';
import { messageOf } from '../goal/errors.ts';
import { close, type GoalState } from '../goal/state.ts';
import { type Ending, Stop } from '../goal/verdict.ts';
import { type Closing, closingComment, MAX_EXHIBIT } from '../report/comments.ts';
import { uploadPatch } from './artifact.ts';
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

/** What the `post` step needs to end a goal whose main step was killed. */
interface Unfinished extends Partial<Closing> {
  key: string;
  thread?: number;
  state: GoalState;
}

export interface Held {
  store: GoalStore;
  thread?: number;
  status?: StatusComment;
}

const noteOf = ({ scratch }: Job): string => join(scratch, 'unfinished.json');

export async function leaveNote(job: Job, { store, thread }: Held, rest: Omit<Unfinished, 'key'>): Promise<void> {
  const draft = `${noteOf(job)}.${crypto.randomUUID()}`;
  await writeFile(draft, JSON.stringify({ key: store.key, thread, ...rest }));
  await rename(draft, noteOf(job));
}

/** Saves, tells people, and gives up the claim. No step's failure keeps the later ones from happening. */
export async function conclude(job: Job, held: Held, closing: Closing, { retry = false } = {}): Promise<Result> {
  const { github, runner } = job;
  const { store, thread, status } = held;
  const { state, ending, notes } = closing;
  const claim = state.holder?.claim;
  const failed = (what: string) => (error: unknown) => {
    if (error instanceof Stop) return;
    notes.push(`${what}: ${messageOf(explained(error))}`);
    runner.emit({ type: 'note', text: notes.at(-1) as string });
  };
  status?.close();
  await leaveNote(job, held, closing);
  await shelveExhibit(job, ending).catch(failed('The patch is too large for a comment, and could not be uploaded'));
  close(state, ending);
  await store.save(state, claim).catch(failed('The state could not be saved'));
  await shelveRefusedWork(job, store, closing).catch(
    failed('GitHub refused the saved work, and it could not be uploaded either'),
  );

  const place = placeOf(job, store.key, state);
  const render = (): string => closingComment(redactAll(runner.redactor, closing), place);
  if (thread && state.ending) {
    const { ending: ended } = state;
    const tell = async (): Promise<void> => {
      const edited = status?.write();
      ended.comment = await postComment(github, thread, { key: `closing ${claim}`, text: render(), retry }).finally(
        () => edited,
      );
      ended.seen = (await getThread(github, thread)).fingerprint;
    };
    await tell().catch(failed('The closing comment could not be posted'));
  }
  state.holder = undefined;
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

async function shelveRefusedWork(job: Job, { refused }: GoalStore, { state, notes }: Closing): Promise<void> {
  if (!refused || !state.base) return;
  const patch = await job.remote.git.patchBytes(state.base.commit, refused.work);
  notes.push(
    `GitHub refused to store the latest work. ${remedyFor(refused.error) ?? ''} ${await uploadPatch(job, patch)}`,
  );
}

export async function concludeKilled(job: Job): Promise<void> {
  const note = await readFile(noteOf(job), 'utf8').catch(() => undefined);
  if (!note) return;
  const { key, thread, state, ending = CANCELLED, notes = [], verdict }: Unfinished = JSON.parse(note);
  const store = new GoalStore(job, key);
  const saved = await store.load();
  if (!saved?.holder || saved.holder.claim !== state.holder?.claim) return;
  const status = thread ? new StatusComment(job, thread, () => state) : undefined;
  await conclude(job, { store, thread, status }, { state, ending, notes, verdict }, { retry: true });
}

/** A run that died left its goal "active". Whoever comes by next marks it as ended. True if it is still running. */
export async function buryIfDead(job: Job, state: GoalState | undefined, thread?: number): Promise<boolean> {
  if (!state?.holder) return false;
  if (await isRunning(job, state)) return true;
  state.holder = undefined;
  if (state.ending) return false;
  close(state, { ...CANCELLED, reason: 'The run died. The work up to its last finished turn is saved.' });
  if (thread && state.statusComment) await new StatusComment(job, thread, () => state).write();
  return false;
}
