import { link } from '../text/markdown.ts';
import { body, line, paragraphs, table } from './blocks.ts';
import { dollars, plural } from './figures.ts';

/** Under the 1 MiB that a step's summary may have, in any script. */
const MAX_SUMMARY = 300_000;
const MAX_ROWS = 500;

export interface DigestRow {
  number: number;
  title: string;
  outcome: string;
  reason: string;
  pull?: { number: number; url: string };
  turns: number;
  usd: number;
}

export interface Digest {
  rows: DigestRow[];
  passed: { number: number; why: string }[];
  fatal?: string;
  repoUrl: string;
}

/** A sweep's job summary. */
export function digest({ rows, passed, fatal, repoUrl }: Digest): string {
  const total = (part: 'turns' | 'usd'): number => rows.reduce((sum, row) => sum + row[part], 0);
  const cells = rows.map(({ number, title, outcome, pull, reason, turns, usd }) => [
    `${link(`#${number}`, `${repoUrl}/issues/${number}`)} ${line(title, 80)}`,
    outcome,
    pull ? link(`#${pull.number}`, pull.url) : '',
    line(reason, 250),
    String(turns),
    dollars(usd),
  ]);
  const totals = [
    `**Total: ${plural(rows.length, 'issue')}**`,
    '',
    '',
    '',
    `**${total('turns')}**`,
    `**${dollars(total('usd'))}**`,
  ];
  const byReason = new Map<string, string[]>();
  for (const { number, why } of passed) {
    // Reasons that differ only in their pull request share a row.
    const [, before = why, pull = '', after = ''] = /^(.*pull request), (#\d+),?(.*)$/.exec(why) ?? [];
    const issues = byReason.get(before + after) ?? [];
    byReason.set(before + after, issues);
    issues.push(`#${number}${pull && ` (${pull})`}`);
  }
  return body(
    [
      '## Goalpost backlog',
      fatal && `**The sweep ended early.**\n\n${paragraphs(fatal)}`,
      rows.length > 0
        ? table(['Issue', 'Outcome', 'Pull request', 'Reason', 'Turns', 'Cost'], [...cells, totals], MAX_ROWS)
        : 'No issue is due.',
      passed.length > 0 && `### Skipped: ${passed.length}`,
      table(
        ['Why', 'Issues'],
        [...byReason].map(([why, issues]) => [line(why), issues.join(', ')]),
        MAX_ROWS,
      ),
    ],
    MAX_SUMMARY,
  );
}
