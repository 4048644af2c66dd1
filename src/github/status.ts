import { randomUUID } from 'node:crypto';
import { redactAll } from '../assemble.ts';
import { messageOf } from '../goal/errors.ts';
import type { GoalState } from '../goal/state.ts';
import { type Place, statusComment } from '../report/comments.ts';
import { briefly, repoUrl, runUrl, statusOf } from './client.ts';
import type { Job } from './job.ts';
import { refsOf } from './store.ts';
import { marked, postComment } from './thread.ts';

/** A few edits come at once, and then one every six minutes: each costs up to three of an hour's 80 requests. */
const BURST = 4;
const REFILL_MS = 6 * 60_000;
const SETTLE_MS = 1500;

export function placeOf({ github }: Job, key: string, state: GoalState): Place {
  return {
    repoUrl: repoUrl(github),
    runUrl: runUrl(github, state.lastRun),
    refs: refsOf(key, state.id),
    hasThread: /^\d+$/.test(key),
  };
}

/** The one comment that is edited in place. Its writes happen beside the loop, and never hold it up. */
export class StatusComment {
  #writing: Promise<unknown> = Promise.resolve();
  #timer?: NodeJS.Timeout;
  #credit = { edits: BURST, at: Date.now() };
  #closed = false;
  #phase?: string;

  /** `posting` is how the comment is first posted. With `retry`, a step that was killed may have posted it already. */
  constructor(
    private readonly job: Job,
    private readonly thread: number,
    private readonly current: () => GoalState,
    private posting: { key: string; retry?: boolean } = { key: randomUUID() },
  ) {}

  /** Asks for an edit, which comes when the allowance has room. */
  update(phase?: string): void {
    this.#phase = phase ?? this.#phase;
    if (this.#timer || this.#closed) return;
    const now = Date.now();
    const edits = Math.min(BURST, this.#credit.edits + (now - this.#credit.at) / REFILL_MS) - 1;
    this.#credit = { edits, at: now };
    this.#timer = setTimeout(
      () => {
        this.#timer = undefined;
        void this.write();
      },
      Math.max(SETTLE_MS, -edits * REFILL_MS),
    );
  }

  /** Keeps the figures from going stale in a long turn, without using up the edits that news needs. */
  refresh(): void {
    if (Date.now() - this.#credit.at >= REFILL_MS) this.update();
  }

  /** False if it failed. */
  write(): Promise<boolean> {
    const written = this.#writing
      .then(() => this.#send())
      .then(
        () => true,
        (error: unknown) => {
          this.job.runner.emit({ type: 'info', text: `The status comment was not updated: ${messageOf(error)}` });
          return false;
        },
      );
    this.#writing = written;
    return written;
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#timer);
  }

  async #send(): Promise<void> {
    const { github, runner } = this.job;
    const state = this.current();
    const place = placeOf(this.job, String(this.thread), state);
    const text = statusComment(redactAll(runner.redactor, state), place, this.#phase);
    if (state.statusComment) {
      // Only the last edit is worth waiting for: any other is overtaken by the next.
      const edit = { comment_id: state.statusComment, body: marked('status', text), ...(!state.ending && briefly()) };
      try {
        return void (await github.api.issues.updateComment({ ...github.repo, ...edit }));
      } catch (error) {
        if (statusOf(error) !== 404) throw error;
      }
    }
    const { key, retry } = this.posting;
    this.posting = { key, retry: true };
    state.statusComment = await postComment(github, this.thread, { key: `status ${key}`, text, retry });
    // The key is public now, and a comment that was found by it has an older text.
    this.posting = { key: randomUUID() };
    if (retry) await this.#send();
  }
}
