import type { Contract } from '../goal/contract.ts';
import {
  type Baseline,
  type CheckRun,
  type Hosted,
  type HostedCheck,
  jobOf,
  type Proof,
  type Run,
} from '../goal/evidence.ts';
import type { Verdict } from '../goal/verdict.ts';
import { clip } from '../text/clip.ts';
import { code, link } from '../text/markdown.ts';
import { type Block, bullets, line, output, table } from './blocks.ts';
import { plural } from './figures.ts';

export function command(text: string): string {
  return code(clip(text, 300));
}

const EXPECTED = { success: 'exits 0', 'no-matches': 'finds nothing', observe: 'is evidence only' };

export function showContract(contract: Contract): Block {
  return bullets([
    ...contract.checks.map(
      ({ command: text, expect, repeat }) =>
        `${command(text)} ${EXPECTED[expect]}${repeat ? `, ${repeat} times in a row` : ''}`,
    ),
    ...contract.criteria.map((criterion) => line(criterion)),
    ...contract.invariants.map((invariant) => `Invariant: ${line(invariant)}`),
    ...listed('Protected', contract.protected),
    ...listed('Setup', contract.setup),
    ...listed('Build', contract.build),
    ...(contract.testsMayChange ? ['Existing tests may change'] : []),
    ...(contract.definitionsMayChange ? ['Check definitions may change'] : []),
    ...(contract.needsCi ? ['Hosted CI must pass'] : []),
  ]);
}

function listed(name: string, items: string[]): string[] {
  return items.length > 0 ? [`${name}: ${items.slice(0, 20).map(command).join(', ')}`] : [];
}

const RESULTS = {
  passed: '✅ passed',
  failed: '❌ failed',
  'timed-out': '❌ timed out',
  'could-not-run': '❌ could not run',
};

function result(run: (Run & Partial<CheckRun>) | undefined): string {
  if (!run) return 'not run';
  const facts = [
    run.tests !== undefined && `${plural(run.tests, 'test')} ran`,
    run.repeats && `${run.repeats.failed} of ${run.repeats.runs} runs failed`,
    run.flaky && 'flaky: failed once',
  ].filter(Boolean);
  return RESULTS[run.status] + (facts.length > 0 ? ` (${facts.join(', ')})` : '');
}

function hostedResult(check: HostedCheck | undefined): string {
  if (!check) return 'not run';
  const states = {
    passed: '✅ passed',
    failed: '❌ failed',
    pending: '⏳ pending',
    cancelled: '⚪ cancelled',
    held: '⏸️ held for approval',
  };
  const why = (check.needsPerson && ' (needs a person)') || (check.onBase && ' (fails on the base too)') || '';
  return link(states[check.state], check.url) + (check.state === 'failed' ? why : '');
}

/** Local and hosted evidence in one table. */
export function showChecks(baseline: Baseline, proof: Proof, hosted: { before?: Hosted; after?: Hosted }): Block {
  const local = proof.checks.map((run) => [
    command(run.command) + (run.check.expect === 'observe' ? ' (no gate)' : ''),
    result(baseline.checks.find(({ check }) => check.command === run.check.command)),
    result(run),
  ]);
  const shown = proof.demonstrations.map(({ before, after }) => [
    `${command(after.command)} (demonstration)`,
    result(before),
    result(after),
  ]);
  return table(['Check', 'Before', 'After'], [...local, ...shown, ...hostedRows(hosted)]);
}

function hostedRows({ before, after }: { before?: Hosted; after?: Hosted }): string[][] {
  const worstFirst = (side?: Hosted): HostedCheck[] =>
    (side?.checks ?? []).toSorted((a, b) => Number(a.state === 'passed') - Number(b.state === 'passed'));
  const [earlier, later] = [worstFirst(before), worstFirst(after)];
  const names = [...earlier.filter(({ state }) => state === 'failed'), ...later].map(jobOf);
  return [...new Set(names)].map((name) => [
    `CI: ${line(name, 120)}`,
    ...[earlier, later].map((side) => hostedResult(side.find((check) => jobOf(check) === name))),
  ]);
}

export function showCriteria({ criteria }: Verdict): Block {
  const rows = criteria.map(({ criterion, met, evidence }) => [
    `${met ? '✅' : '❌'} ${line(criterion, 250)}`,
    line(evidence, 300),
  ]);
  return table(['Criterion', 'Evidence'], rows);
}

/** One of each kind comes first, so that hundreds of one kind cannot push another out of sight. */
export function showFindings({ findings }: Proof, verdict: Verdict): Block {
  const counts = new Map<string, number>();
  const ranked = findings.map((finding, index) => {
    const rank = (counts.get(finding.kind) ?? 0) + 1;
    counts.set(finding.kind, rank);
    return { ...finding, rank, account: verdict.accounts[index] };
  });
  const rows = ranked
    .sort((a, b) => a.rank - b.rank)
    .map(({ kind, file, detail, account }) => [
      `**${line(kind)}**${file ? ` in ${command(file)}` : ''}`,
      line(detail, 200),
      line(account || 'The evaluator gave no account of this.', 250),
    ]);
  const shown = table(['Finding', 'What', 'The evaluator says'], rows);
  const kinds = [...counts].map(([kind, count]) => `${kind} (${count})`).join(', ');
  const tally = findings.length > 10 ? `: ${line(kinds, 600)}` : '';
  return shown && `**⚠️ Look at ${findings.length === 1 ? 'this' : 'these'} first**${tally}\n\n${shown}`;
}

/** Up to ten commands or paths, on one line. */
export function some(items: string[]): string {
  const shown = items.slice(0, 10).map((item) => code(clip(item, 120)));
  return shown.join(', ') + (items.length > 10 ? ` and ${items.length - 10} more` : '');
}

export function showSize({ files }: Proof): string {
  const sum = (side: 'additions' | 'deletions'): number => files.reduce((total, file) => total + file[side], 0);
  return `${plural(files.length, 'file')} changed, +${sum('additions')} −${sum('deletions')}`;
}

export function caveats(proof: Proof): string[] {
  const failing = proof.withoutFix.filter(({ status }) => status !== 'passed').map((run) => run.command);
  const tried =
    failing.length > 0
      ? `The changed tests fail without the fix: ${some(failing)}.`
      : 'The changed tests also pass without the fix.';
  return [
    ...(proof.tested ? [] : ['This change was **reviewed, not tested**: no check exercised it.']),
    ...(proof.withoutFix.length > 0 ? [tried] : []),
  ];
}

export function showLogs(baseline: Baseline, proof: Proof): Block[] {
  const log = (when: string, run: Run): string => `${command(run.command)}, ${when}:\n\n${output(run.output, 3000)}`;
  return [
    ...baseline.checks.filter(({ status }) => status !== 'passed').map((run) => log('before', run)),
    ...proof.checks.map((run) => log('after', run)),
    ...proof.withoutFix.map((run) => log('with the new tests and without the fix', run)),
    ...proof.demonstrations.flatMap(({ before, after }) => [log('before', before), log('after', after)]),
  ];
}
