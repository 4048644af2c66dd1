import { parse } from 'yaml';
import * as z from 'zod';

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
  /^(echo|cd|mkdir|cp|mv|rm|ls|cat|export|sudo|apt|brew|curl|git (config|fetch)|\S+ (-m pip )?(ci|install|sync|i)\b)/;

/** The commands that CI runs and that are none of `ran`. */
export function notRunHere(workflows: WorkflowFile[], ran: string[]): string[] {
  const commands = workflows.flatMap(stepsOf).flatMap(({ isCi, run }) => (isCi && run ? [run] : []));
  const parts = (command: string): string[] =>
    command
      .replaceAll('\\\n', ' ')
      .split(/\n|&&/)
      .map((part) => part.trim());
  const known = new Set(ran.flatMap(parts));
  const isNews = (part: string): boolean =>
    part !== '' && !part.startsWith('#') && !known.has(part) && !HOUSEKEEPING.test(part);
  return [...new Set(commands.flatMap((command) => parts(command).find(isNews) ?? []))];
}
