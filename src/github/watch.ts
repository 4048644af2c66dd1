import { setTimeout as sleep } from 'node:timers/promises';
import type { GoalState } from '../goal/state.ts';
import { Stop } from '../goal/verdict.ts';
import { lastLabelling, listEvents } from './approval.ts';
import { parseCommand } from './command.ts';
import type { Job } from './job.ts';
import { getThread, hasLabel, listComments, type Thread } from './thread.ts';
import type { RawComment } from './trigger.ts';

const POLL_MS = 4000;

export function commentId(comment: { id: number }, inline: boolean): string {
  return `${inline ? 'review' : 'comment'}-${comment.id}`;
}

/** Watches a running goal's thread for whatever ends it. Its requests are conditional, so a quiet thread is free. */
export class Watch {
  readonly #stopped = new AbortController();
  readonly #closed = new AbortController();
  readonly signal = this.#stopped.signal;
  #seen?: { fingerprint: string; labelling: number | undefined };

  /** `thread` is the thread as it was when the goal was set or resumed, by the comment `command` if any. */
  constructor(
    private readonly job: Job,
    private readonly goal: { state: GoalState; thread: Thread; command?: string },
  ) {}

  async run(): Promise<void> {
    while (!this.#closed.signal.aborted && !this.signal.aborted) {
      // A failed poll is made up for by the next.
      await this.#poll().catch(() => {});
      await sleep(POLL_MS, undefined, { signal: this.#closed.signal }).catch(() => {});
    }
  }

  /** Looks once more, and throws if the goal was stopped. Nothing is delivered without it. */
  async confirm(): Promise<void> {
    await this.#poll();
    this.signal.throwIfAborted();
  }

  close(): void {
    this.#closed.abort();
  }

  async #poll(): Promise<void> {
    const reason = (await Promise.all([this.#commands(), this.#changes()])).find(Boolean);
    if (reason) this.#stopped.abort(new Stop({ outcome: 'cleared', reason }));
  }

  async #commands(): Promise<string | undefined> {
    const { github, access } = this.job;
    const { state, thread } = this.goal;
    const since = state.approvedAt;
    const review = { ...github.repo, pull_number: thread.number, since, per_page: 100 };
    const lists: RawComment[][] = await Promise.all([
      listComments(github, thread.number, since),
      thread.isPull ? github.api.paginate(github.api.pulls.listReviewComments, review) : [],
    ]);
    for (const [index, comments] of lists.entries()) {
      for (const comment of comments) {
        const id = commentId(comment, index === 1);
        const kind = parseCommand(comment.body ?? '')?.kind;
        if ((kind !== 'clear' && kind !== 'set') || !this.#isLater(comment, id) || !(await access.trusts(comment.user)))
          continue;
        state.applied.push(id);
        return `${kind === 'clear' ? 'Stopped' : 'Replaced with a new goal'} by \`${comment.user?.login}\`.`;
      }
    }
    return undefined;
  }

  #isLater(comment: RawComment, id: string): boolean {
    const { state, command = state.id } = this.goal;
    if (state.applied.includes(id) || id === state.id) return false;
    const [[kind], [ownKind, ownNumber]] = [id.split('-'), command.split('-')];
    // Ids order two comments that were written in the same second.
    if (kind === ownKind && comment.id <= Number(ownNumber)) return false;
    return Date.parse(comment.created_at) >= Date.parse(state.approvedAt);
  }

  async #changes(): Promise<string | undefined> {
    const { github, access } = this.job;
    const { state, thread } = this.goal;
    const { label } = this.job.settings();
    const now = await getThread(github, thread.number);
    if (thread.open && !now.open) return `The ${thread.isPull ? 'pull request' : 'issue'} was closed.`;
    if (state.request.kind === 'issue' && hasLabel(thread, label) && !hasLabel(now, label))
      return 'The label was removed.';
    if (thread.isPull || now.fingerprint === this.#seen?.fingerprint) return undefined;
    const labelling = hasLabel(now, label) ? lastLabelling(await listEvents(github, thread.number), label) : undefined;
    const isNew =
      labelling &&
      this.#seen &&
      labelling.id !== this.#seen.labelling &&
      Date.parse(labelling.created_at) > Date.parse(state.approvedAt);
    this.#seen = { fingerprint: now.fingerprint, labelling: labelling?.id };
    return isNew && (await access.trusts(labelling.actor)) ? 'Replaced: the label was applied anew.' : undefined;
  }
}
