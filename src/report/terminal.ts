import type { Baseline } from '../goal/evidence.ts';
import type { GoalState } from '../goal/state.ts';
import { type Ending, isDone } from '../goal/verdict.ts';
import { clip, oneLine } from '../text/clip.ts';
import { dollars, duration, tokens, usage } from './figures.ts';

/** What a command came to. With `--json` it is the last line. */
export interface Report extends Ending {
  state?: GoalState;
  /** The paths that the change touches. */
  files?: string[];
  /** A file that holds a change which was not written to the working tree. */
  patch?: string;
  /** The ref that holds saved work. */
  work?: string;
  notes?: string[];
  /** What to do now, each with its command. */
  next?: string[];
}

const MAX_FILES = 30;

const indent = (text: string): string => text.trimEnd().replace(/^(?=.)/gm, '  ');

export function liveLine({ spent, limits, reason }: GoalState, phase: string): string {
  const parts = [
    '◎ goal active',
    `turn ${spent.turns}/${limits.turns}`,
    duration(spent.ms),
    `${tokens(spent.inputTokens + spent.outputTokens)} tokens`,
    dollars(spent.usd),
    oneLine(clip(reason, 1000)) || phase,
  ];
  return parts.filter(Boolean).join(' · ');
}

export function showBaseline({ broken, checks }: Baseline): string {
  const runs = [...(broken ? [broken] : []), ...checks];
  const rows = runs.map(({ command, status, seconds, output }) =>
    [`${status} in ${duration(seconds * 1000)}: ${command}`, status !== 'passed' && indent(clip(output, 2000))]
      .filter(Boolean)
      .join('\n'),
  );
  return `Baseline\n${indent(rows.join('\n') || 'The contract has no checks.')}`;
}

export function someOf(names: string[], most = 5): string {
  return names.slice(0, most).join(', ') + (names.length > most ? ` and ${names.length - most} more` : '');
}

export function showReport(report: Report): string {
  const { outcome, reason, detail, exhibit, state, files = [], work, notes = [], next = [] } = report;
  const listed = [...files.slice(0, MAX_FILES), ...(files.length > MAX_FILES ? [`… ${files.length} in all`] : [])];
  return [
    outcome === 'status' ? reason : `${outcome}: ${reason}`,
    detail && indent(detail),
    exhibit && `${exhibit.caption}\n\n${exhibit.text.trimEnd()}`,
    files.length > 0 &&
      `${report.patch ? 'In the patch' : 'Changed, and not committed'}:\n${indent(listed.join('\n'))}`,
    ...notes,
    work && `The work so far is saved. To see it:\n  git show ${work}`,
    ...next,
    state && usage(state),
  ]
    .filter(Boolean)
    .join('\n\n');
}

/** `quote` makes a text one word of a shell command. */
export function nextSteps(state: GoalState, { outcome, amendment }: Ending, quote: (text: string) => string): string[] {
  if (isDone(outcome)) return [];
  const spentUp = outcome === 'limit' || state.spent.turns >= state.limits.turns;
  const command = `goalpost ${spentUp ? 'extend' : 'resume'}`;
  if (amendment) return [`To allow it:\n  ${command} ${quote(amendment)}`];
  const steps: Partial<Record<Ending['outcome'], string>> = {
    'needs-input': `When that is settled, go on, with your answer if one is needed:\n  ${command} "<answer>"`,
    limit: `To go on with one more allowance of each limit:\n  ${command}`,
    cleared: `To go on:\n  ${command}`,
    error: `Once the cause is fixed, go on:\n  ${command}`,
  };
  return [steps[outcome] ?? `Set another goal, or go on with a hint:\n  ${command} "<hint>"`];
}
