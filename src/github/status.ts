import { randomUUID } from 'node:crypto';
import { redactAll } from '../assemble.ts';
import { messageOf } from '../goal/errors.ts';
import type { GoalState } from '../goal/state.ts';
import { type Place, statusComment } from '../report/comments.ts';
import { repoUrl, runUrl, statusOf } from './client.ts';
import type { Job } from './job.ts';
import { refsOf } from './store.ts';
import { marked, postComment } from './thread.ts';

/** A few edits come at once, and then one every five minutes: each costs up to three of an hour's 80 requests. */
const BURST = 6;
const REFILL_MS = 5 * 60_000;
const SETTLE_MS = 1500;

export function placeOf({ github }: Job, key: string, state: GoalState): Place {
  const run = state.holder?.run ?? state.setByRun;
  return {
    repoUrl: repoUrl(github),
    runUrl: runUrl(github, run),
    refs: refsOf(key, state.id),
    hasThread: /^\d+$/.test(key),
  };
}

/** The one comment that is edited in place. Its writes happen beside the loop, and never hold it up. */
export class StatusComment {
  #writing: Promise<void> = Promise.resolve();
  #timer?: NodeJS.Timeout;
  #credit = { edits: BURST, at: Date.now() };
  #closed = false;
  #phase?: string;

  constructor(
    private readonly job: Job,
    private readonly thread: number,
    private readonly current: () => GoalState,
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

  write(): Promise<void> {
    const { runner } = this.job;
    this.#writing = this.#writing
      .then(() => this.#send())
      .catch((error: unknown) =>
        runner.emit({ type: 'info', text: `The status comment was not updated: ${messageOf(error)}` }),
      );
    return this.#writing;
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#timer);
  }

  async #send(): Promise<void> {
    const { github, runner } = this.job;
    const state = this.current();
    const text = statusComment(
      redactAll(runner.redactor, state),
      placeOf(this.job, String(this.thread), state),
      this.#phase,
    );
    try {
      if (state.statusComment) {
        await github.api.issues.updateComment({
          ...github.repo,
          comment_id: state.statusComment,
          body: marked('status', text),
        });
        return;
      }
    } catch (error) {
      if (statusOf(error) !== 404) throw error;
    }
    state.statusComment = await postComment(github, this.thread, { key: `status ${randomUUID()}`, text });
  }
}
