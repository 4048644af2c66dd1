import { setTimeout as sleep } from 'node:timers/promises';
import { follows, type GoalState } from '../goal/state.ts';
import { Stop } from '../goal/verdict.ts';
import { clean } from '../text/clean.ts';
import { labelEvents, listEvents } from './approval.ts';
import { allPages, briefly, type Patience } from './client.ts';
import { parseCommand } from './command.ts';
import type { Job } from './job.ts';
import { commentId, getThread, hasLabel, listComments, type Thread } from './thread.ts';
import type { RawComment } from './trigger.ts';

const POLL_MS = 4000;

/** Something that ends a goal. `id` names a comment or event, which stays in the thread after it has been heeded. */
interface Cause {
  id?: string;
  reason: string;
  replaces?: boolean;
}

/** Watches a running goal's thread for whatever ends it. Its requests are conditional, so a quiet thread is free. */
export class Watch {
  readonly #stopped = new AbortController();
  readonly #closed = new AbortController();
  readonly signal = this.#stopped.signal;
  /** A new goal has taken this one's place. */
  replaced = false;

  /** `thread` is the thread as it was when the goal was set or resumed. */
  constructor(
    private readonly job: Job,
    private readonly state: GoalState,
    private readonly thread: Thread,
  ) {}

  async run(): Promise<void> {
    while (!this.#closed.signal.aborted && !this.signal.aborted) {
      // A poll that fails or hangs is made up for by the next.
      await this.#poll(briefly()).catch(() => {});
      await sleep(POLL_MS, undefined, { signal: this.#closed.signal }).catch(() => {});
    }
  }

  /** Looks once more, and throws if the goal was stopped. Nothing is delivered without it. */
  async confirm(): Promise<void> {
    if (!this.signal.aborted) await this.#poll();
    this.signal.throwIfAborted();
  }

  close(): void {
    this.#closed.abort();
  }

  /** All that ends the goal and has not been heeded. */
  async causes(patience?: Patience): Promise<Cause[]> {
    const looks = await Promise.allSettled([this.#commands(patience), this.#changes(patience)]);
    const causes = looks
      .flatMap((look) => (look.status === 'fulfilled' ? look.value : []))
      .filter(({ id }) => !id || !this.state.heeded.includes(id));
    const failed = looks.find((look) => look.status === 'rejected');
    if (failed && causes.length === 0) throw failed.reason;
    return causes;
  }

  async #poll(patience?: Patience): Promise<void> {
    const causes = await this.causes(patience);
    const cause = causes.find(({ replaces }) => replaces) ?? causes[0];
    if (!cause || this.signal.aborted || this.#closed.signal.aborted) return;
    this.state.heeded.push(...causes.flatMap(({ id }) => id ?? []));
    this.replaced = Boolean(cause.replaces);
    this.#stopped.abort(new Stop({ outcome: 'cleared', reason: cause.reason }));
  }

  async #commands(patience?: Patience): Promise<Cause[]> {
    const { github } = this.job;
    const { number, isPull } = this.thread;
    const since = this.state.approvedAt;
    const review = { ...github.repo, pull_number: number, since, ...patience };
    const [plain, inline] = await Promise.all([
      listComments(github, number, since, patience),
      isPull ? allPages((page) => github.api.pulls.listReviewComments({ ...review, ...page })) : [],
    ]);
    const causes = await Promise.all([
      ...plain.map((comment) => this.#causeIn(comment, commentId(comment, false))),
      ...inline.map((comment) => this.#causeIn(comment, commentId(comment, true))),
    ]);
    return causes.flat();
  }

  async #causeIn({ body = '', user, created_at: at, updated_at: changedAt }: RawComment, id: string): Promise<Cause[]> {
    const command = parseCommand(body);
    // An edit starts no job, and a blank condition no goal, so neither puts anything in this goal's place.
    const replaces = command?.kind === 'set' && changedAt === at && clean(command.condition).trim() !== '';
    if (!(replaces || command?.kind === 'clear') || !follows(this.state, { id, at })) return [];
    const reason = `${replaces ? 'Replaced with a new goal' : 'Stopped'} by \`${user?.login}\`.`;
    return (await this.job.access.trusts(user)) ? [{ id, reason, replaces }] : [];
  }

  async #changes(patience?: Patience): Promise<Cause[]> {
    const { job, state, thread } = this;
    const { label } = job.settings();
    const now = await getThread(job.github, thread.number, patience);
    if (thread.open && !now.open) return [{ reason: `The ${thread.isPull ? 'pull request' : 'issue'} was closed.` }];
    const hadLabel = hasLabel(thread, label);
    const removed = state.request.kind === 'issue' && hadLabel ? [{ reason: 'The label was removed.' }] : [];
    if (!hasLabel(now, label)) return removed;
    if (thread.isPull) return [];

    // The label may have come off and gone on again between two polls.
    const events = await listEvents(job.github, thread.number, patience);
    const [on, off] = (['labeled', 'unlabeled'] as const).map((kind) => labelEvents(events, kind, label).at(-1));
    const since = Date.parse(state.approvedAt);
    if (!on || Date.parse(on.created_at) <= since || state.id === `label-${on.id}`) return [];
    if (hadLabel && !(off && Date.parse(off.created_at) >= since)) return [];
    const id = `label-${on.id}`;
    return (await job.access.trusts(on.actor))
      ? [{ id, reason: 'Replaced with a new goal: the label was applied.', replaces: true }]
      : removed.map((cause) => ({ ...cause, id }));
  }
}
