import type { Base, Hosted } from '../goal/evidence.ts';
import type { Proven } from '../goal/ports.ts';
import type { GoalState } from '../goal/state.ts';
import type { Verdict } from '../goal/verdict.ts';
import { clip, oneLine } from '../text/clip.ts';
import { link, plain } from '../text/markdown.ts';
import { body, bullets, folded, line, paragraphs, quote, smallPrint } from './blocks.ts';
import { caveats, showChecks, showContract, showCriteria, showFindings, showLogs, showSize, some } from './evidence.ts';
import { usage } from './figures.ts';

export interface Origin {
  state: GoalState;
  thread?: { number: number; isPull: boolean };
  runUrl: string;
}

export interface PullReport extends Origin, Proven {
  template?: string;
  hosted: { before?: Hosted; after?: Hosted };
  /** Commands that CI runs and the contract does not. */
  notRun: string[];
  notes: string[];
}

export function titleOf(state: GoalState, verdict?: Verdict): string {
  return clip(plain(oneLine(clip(verdict?.title.trim() || state.request.title, 1000))), 200) || 'Meet the goal';
}

export function commitMessage({ state, thread }: Origin, verdict: Verdict): string {
  // Made safe as one text, since a closing keyword could end the title and its number start the summary.
  const text = plain(`${titleOf(state, verdict)}\n\n${clip(verdict.summary.trim() || verdict.reason, 4000)}`);
  return thread ? `${text}\n\nRefs #${thread.number}\n` : `${text}\n`;
}

function reference({ thread, state }: Origin, closes: boolean): string {
  if (!thread) return `Standing goal: ${line(state.request.text)}`;
  return `${closes && !thread.isPull ? 'Closes' : 'For'} #${thread.number}`;
}

function footer({ state, runUrl }: Origin): string {
  return smallPrint('◎ Goalpost', usage(state), link('run log', runUrl));
}

export function pullBody(report: PullReport): string {
  const { stage, proof, verdict, hosted, notRun, notes } = report;
  return body([
    showFindings(proof, verdict),
    `${reference(report, true)} · ${showSize(proof)}`,
    description(verdict, report.template),
    '### Proof',
    showChecks(stage.baseline, proof, hosted),
    showCriteria(verdict),
    quote(`**Evaluator:** ${line(verdict.reason, 1500)}`),
    bullets([
      ...caveats(proof),
      ...aboutMerge(stage.base),
      ...(notRun.length > 0 ? [`CI also runs what was not run here: ${some(notRun)}.`] : []),
      ...[...new Set(notes)].map((note) => line(note, 800)),
    ]),
    footer(report),
    folded('Contract', [showContract(stage.contract)]),
    folded('Logs', showLogs(stage.baseline, proof)),
  ]);
}

function aboutMerge({ merge }: Base): string[] {
  if (!merge) return [];
  const conflicts =
    merge.conflicts.length > 0 ? `Conflicts resolved: ${some(merge.conflicts)}.` : 'It had no conflicts.';
  return [`This is a merge commit. ${conflicts} Merge it without squashing or rebasing, or its second parent is lost.`];
}

/** If the evaluator did not fill the template in, the summary goes under the template's first heading. */
function description({ summary, reason, description: filled }: Verdict, template: string | undefined): string {
  const told = paragraphs(summary.trim() || reason, 3000);
  if (!template) return told;
  if (filled.trim()) return paragraphs(filled, 8000);
  const blank = paragraphs(template, 6000);
  return /^#+ /m.test(blank) ? blank.replace(/^#+ .*$/m, (heading) => `${heading}\n\n${told}`) : `${told}\n\n${blank}`;
}

export function unprovenBody(origin: Origin): string {
  const { state } = origin;
  const why = state.ending?.reason ?? state.reason;
  return body([
    '**⚠️ This work is not proven.** It was opened on request, as it stood, and may not meet the goal.',
    reference(origin, false),
    why && quote(paragraphs(why)),
    origin.thread && `To go on with it, comment \`/goal resume\` in #${origin.thread.number}.`,
    state.contract && folded('Contract', [showContract(state.contract)]),
    footer(origin),
  ]);
}
