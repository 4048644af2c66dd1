import { ALWAYS_PROTECTED, type Contract } from '../goal/contract.ts';
import type { CheckRun, Hosted, Run } from '../goal/evidence.ts';
import type { Request } from '../goal/state.ts';
import { tagged } from '../text/clean.ts';
import type { Block } from './model.ts';

export interface NamedFile {
  path: string;
  text: string;
}

export interface Picture {
  type: 'image/png' | 'image/jpeg' | 'image/gif' | 'image/webp';
  base64: string;
}

/** What the models are told about a goal. Outside text in it is already cleaned and redacted. */
export interface Briefing {
  request: Request;
  /** The thread, the pull request and linked issues, as tagged elements. */
  context: string;
  pictures: Picture[];
  /** Files that the request names. */
  files: NamedFile[];
  /** AGENTS.md and CLAUDE.md. */
  instructions: NamedFile[];
  /** The repository in brief, for the planner. */
  digest: string;
  template?: string;
  hosted?: Hosted;
}

export function sections(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join('\n\n');
}

export function showRequest({ request, context }: Briefing): string {
  const text = request.kind === 'issue' ? `Resolve this issue: ${request.title}\n\n${request.text}` : request.text;
  return sections(tagged('request', text), ...request.amendments.map((line) => tagged('amendment', line)), context);
}

export function showFiles(tag: string, files: NamedFile[]): string {
  return sections(...files.map(({ path, text }) => tagged(tag, text, { path })));
}

export function showPictures({ pictures }: Briefing): Block[] {
  return pictures.map(({ type, base64 }) => ({
    type: 'image',
    source: { type: 'base64', media_type: type, data: base64 },
  }));
}

const EXPECTATIONS = { success: 'must exit 0', 'no-matches': 'must find nothing', observe: 'evidence only' };

export function showContract(contract: Contract): string {
  const list = (title: string, items: string[]): string | false =>
    items.length > 0 && `${title}:\n${items.map((item) => `- ${item}`).join('\n')}`;
  const checks = contract.checks.map(({ command, expect, repeat, narrow }) =>
    [`${command}  (${EXPECTATIONS[expect]}`, repeat && `, ${repeat} times`, narrow && `; quick version: ${narrow}`, ')']
      .filter(Boolean)
      .join(''),
  );
  const parts = [
    list('Setup, already run', contract.setup),
    list('Build, run before the checks', contract.build),
    list('Checks', checks),
    list('Criteria', contract.criteria),
    list('Invariants', contract.invariants),
    `Protected paths: ${[...contract.protected, ...ALWAYS_PROTECTED].join(', ')}`,
    contract.testsMayChange && 'Existing tests may change.',
    contract.definitionsMayChange && 'The scripts and configuration behind the checks may change.',
    contract.needsCi && 'The failure shows only in hosted CI, which runs once the change is pushed.',
  ];
  return tagged('contract', parts.filter(Boolean).join('\n'));
}

export function showRun(
  tag: string,
  run: Run & Partial<Pick<CheckRun, 'flaky' | 'repeats' | 'tests'>>,
  withOutput = true,
): string {
  const { command, status, flaky, repeats, tests } = run;
  const result = [
    status,
    tests !== undefined && `${tests} tests`,
    flaky && 'flaky: failed once, then passed',
    repeats && `${repeats.failed} of ${repeats.runs} runs failed`,
  ];
  return tagged(tag, `$ ${command}${withOutput ? `\n${run.output}` : ''}`, {
    result: result.filter(Boolean).join(', '),
  });
}

export function showHosted(hosted: Hosted | undefined): string {
  const failures = (hosted?.checks ?? []).filter(({ state }) => state === 'failed');
  return sections(
    ...failures.map(({ name, output, log, onBase, needsPerson }) =>
      tagged('hosted_ci_failure', output ?? '', {
        name,
        ...(log && { whole_log: log }),
        ...(onBase && { note: 'already fails on the base branch' }),
        ...(needsPerson && { note: 'no code can fix this' }),
      }),
    ),
  );
}
