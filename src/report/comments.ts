import type { GoalState } from '../goal/state.ts';
import { type Ending, isDone, type Outcome, type Verdict } from '../goal/verdict.ts';
import { code, fence, link } from '../text/markdown.ts';
import { type Block, body, bullets, folded, line, output, paragraphs, quote, smallPrint } from './blocks.ts';
import { showContract, showCriteria } from './evidence.ts';
import { usage } from './figures.ts';

/** A longer patch goes into an artifact, since one that is cut does not apply. */
export const MAX_EXHIBIT = 40_000;

const HEADINGS: Record<Outcome, string> = {
  met: '✅ goal met',
  'already-met': '✅ goal already met',
  'needs-input': '💬 goal needs input',
  cleared: '⏹️ goal cleared',
  impossible: '🚫 goal impossible',
  stalled: '⚠️ goal stalled',
  limit: '⚠️ goal reached a limit',
  error: '❌ goal ended on an error',
  status: 'goal status',
  swept: 'backlog swept',
  skipped: 'skipped',
};

export interface Place {
  repoUrl: string;
  runUrl: string;
  /** The refs that hold the goal's state and work. */
  refs: { state: string; work: string };
  hasThread: boolean;
}

function goalText({ request }: GoalState): string {
  const text = request.kind === 'issue' ? `Resolve this issue: ${line(request.title)}` : paragraphs(request.text, 8000);
  return quote(
    [text, ...request.amendments.slice(-5).map((amendment) => `Amended: ${line(amendment, 1000)}`)].join('\n\n'),
  );
}

function products(state: GoalState, { repoUrl, refs }: Place): Block {
  const { pull, branch, delivered, work, base } = state;
  const commit = (id: string): string => link(id.slice(0, 7), `${repoUrl}/commit/${id}`);
  const parts = [
    pull && `**Pull request:** ${link(`#${pull.number}`, pull.url)}`,
    !pull && branch && delivered && `**Pushed to** ${code(branch)}: ${commit(delivered.commit)}`,
    work && base && state.ending && `**Saved work:** ${commit(work)}, at ${code(refs.work)}`,
  ];
  return parts.filter(Boolean).join(' · ');
}

/** The live comment, and the answer to `/goal`. */
export function statusComment(state: GoalState, place: Place, phase?: string): string {
  const { ending, contract } = state;
  const reason = ending?.reason ?? state.reason;
  return body([
    `**${ending ? HEADINGS[ending.outcome] : '◎ goal active'}**${phase && !ending ? ` · ${phase}` : ''}`,
    goalText(state),
    contract && `**Contract**\n\n${showContract(contract)}`,
    reason && `**Last reason:** ${line(reason, 1000)}`,
    products(state, place),
    smallPrint(usage(state), link('run log', place.runUrl), !ending && place.hasThread && '`/goal stop` ends it'),
  ]);
}

export interface Closing {
  state: GoalState;
  ending: Ending;
  notes: string[];
  /** The verdict that the goal was met on. */
  verdict?: Verdict;
  /** Another goal has the thread now, so the commands no longer reach this one. */
  replaced?: boolean;
}

/** Says why the goal ended, what it cost, and what to do next. */
export function closingComment({ state, ending, notes, verdict, replaced }: Closing, place: Place): string {
  const { exhibit, detail, outcome } = ending;
  const shown = exhibit && `${line(exhibit.caption, 600)}\n\n${fence(exhibit.text, exhibit.language)}`;
  return body([
    `**${HEADINGS[outcome]}**`,
    !place.hasThread && goalText(state),
    ending.amendment && shown,
    paragraphs(ending.reason),
    outcome === 'met' && verdict && showCriteria(verdict),
    products(state, place),
    !ending.amendment && shown,
    bullets(notes.map((note) => line(note, 800))),
    replaced ? nextGoal(state, place) : place.hasThread ? nextCommand(state, ending) : nextRun(ending, place),
    smallPrint(usage(state), link('run log', place.runUrl)),
    detail && folded('Output', [output(detail)]),
  ]);
}

function nextCommand(state: GoalState, { outcome, amendment }: Ending): Block {
  if (isDone(outcome)) return outcome === 'met' && state.pull && '**Next:** review the pull request.';
  const open = state.work && !state.pull ? ' `/goal pr` opens the saved work as a draft, marked "not proven".' : '';
  const { spent, limits } = state;
  const spentUp = spent.turns >= limits.turns || spent.usd >= limits.usd || spent.ms >= limits.minutes * 60_000;
  if (amendment)
    return `**Next:** to allow it, comment:\n\n${fence(`/goal resume\n${amendment}`, 'text')}\n\n${open.trim()}`.trim();
  const next = {
    'needs-input': 'comment `/goal resume` when that is done, with any answer on the lines below it.',
    cleared: '`/goal resume` goes on with what is left of the limits.',
    error: 'once the cause is fixed, `/goal resume` goes on with what is left of the limits.',
    limit: '`/goal extend` goes on with one more allowance of each limit.',
  }[outcome as string];
  const extend = spentUp && outcome !== 'limit' ? ' A limit is used up: `/goal extend` grants more.' : '';
  return `**Next:** ${next ?? 'comment `/goal resume` with a hint on the lines below it, or set another goal.'}${extend}${open}`;
}

function nextGoal({ work }: GoalState, { refs }: Place): Block {
  const get = work ? ` To get this one's work, run ${code(`git fetch origin ${refs.work}`)}.` : '';
  return `**Next:** the new goal starts afresh, and \`/goal\` tells how it is going.${get}`;
}

function nextRun({ outcome }: Ending, { refs }: Place): Block {
  return (
    !isDone(outcome) &&
    `**Next:** later runs share this goal's budget. To grant more, raise \`max-turns\`, \`max-minutes\` or \`max-cost\`. To start afresh with a new budget, run ${code(`git push origin :${refs.state}`)}.`
  );
}
