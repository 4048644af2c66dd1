import { parse } from 'yaml';
import * as z from 'zod';
import { oneLine } from '../text/clip.ts';

export interface WorkflowFile {
  path: string;
  text: string;
}

export interface WorkflowStep {
  path: string;
  job: string;
  /** The workflow tests pushes or pull requests. */
  isCi: boolean;
  run?: string;
  uses?: string;
  folder?: string;
}

const text = z.string().optional().catch(undefined);
const Workflow = z.object({
  on: z.union([z.string().transform((name) => [name]), z.array(z.string()), z.looseObject({}).transform(Object.keys)]),
  jobs: z.record(
    z.string(),
    z.object({
      defaults: z
        .object({ run: z.object({ 'working-directory': text }) })
        .optional()
        .catch(undefined),
      steps: z.array(z.object({ run: text, uses: text, 'working-directory': text })).catch([]),
    }),
  ),
});

/** A workflow that does not parse runs nothing, so it has no steps. */
export function stepsOf({ path, text }: WorkflowFile): WorkflowStep[] {
  try {
    const { on, jobs } = Workflow.parse(parse(text, { logLevel: 'error' }));
    const isCi = on.some((event) => ['push', 'pull_request', 'merge_group', 'workflow_call'].includes(event));
    return Object.entries(jobs).flatMap(([job, { steps, defaults }]) =>
      steps.map(({ run, uses, 'working-directory': folder = defaults?.run['working-directory'] }) => ({
        path,
        job,
        isCi,
        run: run?.trim(),
        uses,
        folder,
      })),
    );
  } catch {
    return [];
  }
}

const HOUSEKEEPING =
  /^(echo|printf|cd|mkdir|cp|mv|rm|ls|cat|chmod|export|set|source|exit|sudo|apt|apt-get|brew|curl|wget|git (config|fetch))(\s|$)/;
const INSTALLS =
  /^(npm|pnpm|yarn|bun|pip3?|pipx|uv( pip)?|poetry|bundle|gem|composer|cargo|go|\S+ -m pip) (ci|install|sync|i)(\s|$)/;
/** Comments, assignments and the shell's own words. */
const SYNTAX = /^(#|\w+=\S*$|[[\]{}()]|(if|then|elif|else|fi|for|while|do|done|case|esac)\b|;;)/;

function commandsIn(script: string): string[] {
  // What follows the start of a here-document is text.
  const end = script.indexOf('\n', script.includes('<<') ? script.indexOf('<<') : script.length);
  return (end < 0 ? script : script.slice(0, end))
    .replaceAll('\\\n', ' ')
    .split(/\n|&&/)
    .map((part) => oneLine(part).replace(/^(npm|pnpm|yarn) run test(?= |$)/, '$1 test'))
    .filter(Boolean);
}

/** The commands that CI runs and that are none of `ran`. */
export function notRunHere(workflows: WorkflowFile[], ran: string[]): string[] {
  const known = new Set(ran.flatMap(commandsIn));
  const commands = workflows.flatMap(stepsOf).flatMap(({ isCi, run }) => (isCi && run ? commandsIn(run) : []));
  return [...new Set(commands)].filter(
    (command) => !known.has(command) && ![HOUSEKEEPING, INSTALLS, SYNTAX].some((pattern) => pattern.test(command)),
  );
}
