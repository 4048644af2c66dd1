import { type GoalState, reopen } from '../goal/state.ts';
import { isDone } from '../goal/verdict.ts';
import { clean } from '../text/clean.ts';
import { clip, MAX_CONDITION } from '../text/clip.ts';
import { inspect, issueRequest, lastLabelling, listEvents, type ThreadEvent } from './approval.ts';
import { parseCommand } from './command.ts';
import type { Job } from './job.ts';
import { again, setOrder, takeEdits } from './orders.ts';
import { openPullOf } from './pulls.ts';
import type { Order } from './run-goal.ts';
import { skipped } from './runner.ts';
import { listComments, looksLikeOurs, type Thread } from './thread.ts';
import type { RawComment } from './trigger.ts';

/** `lasting`: the reason holds until the issue changes. `order` runs the issue all the same, where that is allowed. */
export type Examined = { order: Order; why?: undefined } | { why: string; lasting: boolean; order?: Order };

export const UNCHANGED = 'It is unchanged since its last answer.';

export const pullIsOpen = (number: number): string => `It has an open pull request, #${number}.`;
export const pullIsClosed = (number: number): string =>
  `Its pull request, #${number}, is closed. Apply the label again for a new try.`;

export function endedByAccident({ ending }: GoalState): boolean {
  return !ending || ending.transient;
}

/** Decides whether a labelled issue is due. It costs two or three requests, so cheaper reasons to skip come first. */
export async function examine(
  job: Job,
  thread: Thread,
  saved: { state?: GoalState; commit: string },
): Promise<Examined> {
  const { state } = saved;
  const events = await listEvents(job.github, thread.number);
  const labelling = lastLabelling(events, job.settings().label);
  if (!labelling) return { why: 'GitHub lists no event that applied its label.', lasting: false };
  if (state && !isNewGoal(labelling, state)) return examineEnded(job, thread, state, saved.commit);

  if (!(await job.access.trusts(labelling.actor))) {
    return {
      why: `Its label is not approved. ${job.access.refusal(labelling.actor ?? { login: 'ghost' })}`,
      lasting: true,
    };
  }
  const { editedByOutsider, openPull } = await inspect(job, {
    number: thread.number,
    events,
    approvedAt: labelling.created_at,
  });
  if (editedByOutsider)
    return {
      why: job.access.unsure
        ? 'It was edited after it was labelled, and GitHub would not say whether its editor has write access.'
        : 'Someone without write access edited it after it was labelled. Apply the label again to approve that.',
      lasting: true,
    };
  const goal = { id: `label-${labelling.id}`, setAt: labelling.created_at, request: issueRequest(thread) };
  const order = unlessChanged(setOrder(job, thread, goal, { replaces: false }), saved.commit);
  return openPull ? { why: pullIsOpen(openPull), lasting: false, order } : { order };
}

function isNewGoal({ id, created_at: at }: ThreadEvent, state: GoalState): boolean {
  const [kind, number] = state.id.split('-');
  return kind === 'label' ? id !== Number(number) : Date.parse(at) > Date.parse(state.setAt);
}

/** Between the choice and the claim, another run may have dealt with the issue. */
function unlessChanged(order: Order, commit: string): Order {
  return {
    ...order,
    decide: async (state, now) =>
      now === commit ? order.decide(state, now) : skipped('Another run took it meanwhile.'),
  };
}

async function examineEnded(job: Job, thread: Thread, state: GoalState, commit: string): Promise<Examined> {
  const { ending } = state;
  const answers = ending?.outcome === 'needs-input' ? await answersTo(job, thread, state) : [];
  const decide: Order['decide'] = async (previous = state) => {
    if (isDone(previous.ending?.outcome)) return again(previous);
    await takeEdits(job, thread, previous);
    for (const { id, body = '', created_at: at } of answers) {
      reopen(previous, { id: `comment-${id}`, amendment: clip(clean(body), MAX_CONDITION) });
      previous.approvedAt = at;
    }
    return again(previous);
  };
  const order = unlessChanged({ key: String(thread.number), thread, decide }, commit);
  // Only the run that met a goal may say so again: its pull request may have been turned down since.
  const ifAsked = isDone(ending?.outcome) && state.lastRun !== job.github.run.id ? undefined : order;
  if (state.pull) {
    const open = state.branch && (await openPullOf(job.github, state.branch));
    return { why: open ? pullIsOpen(open.number) : pullIsClosed(state.pull.number), lasting: !open, order: ifAsked };
  }
  if (endedByAccident(state) || answers.length > 0) return { order };
  if (ending?.outcome === 'needs-input') {
    const edited = structuredClone(state);
    await takeEdits(job, thread, edited);
    if (!edited.ending) return { order };
  }
  return { why: UNCHANGED, lasting: true, order: ifAsked };
}

/** What writers have said since the closing comment. */
async function answersTo({ github, access }: Job, thread: Thread, state: GoalState): Promise<RawComment[]> {
  const since = state.ending?.comment;
  if (!since) return [];
  const later = (await listComments(github, thread.number, state.approvedAt)).filter(
    (comment) => comment.id > since && !looksLikeOurs(comment) && !parseCommand(comment.body ?? ''),
  );
  const trusted = await Promise.all(later.map(({ user }) => access.trusts(user)));
  return later.filter((_, index) => trusted[index]);
}
