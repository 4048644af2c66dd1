import type Anthropic from '@anthropic-ai/sdk';
import * as z from 'zod';
import type { View } from '../workspace/view.ts';
import { EditorInput, edit } from './editor.ts';
import { showOutput } from './output.ts';

const MAX_DEMONSTRATIONS = 5;

export interface Reader {
  routes: string;
  read(path: string): Promise<string>;
}

export interface Bench {
  view: View;
  signal: AbortSignal;
  timeoutMs: number;
  /** The latest outputs in the worker's context. */
  shown: string[];
  onGiveUp(reason: string): void;
  demonstrations: string[];
  reader?: Reader;
}

function custom(name: string, field: string, description: string): Anthropic.Tool {
  return {
    name,
    description,
    input_schema: { type: 'object', properties: { [field]: { type: 'string' } }, required: [field] },
  };
}

export function toolsFor(reader: Reader | undefined): Anthropic.ToolUnion[] {
  return [
    { type: 'bash_20250124', name: 'bash' },
    { type: 'text_editor_20250728', name: 'str_replace_based_edit_tool' },
    custom(
      'give_up',
      'reason',
      'Ends your work. Say what you found, what you tried, the fix you propose, and what a person must decide or supply.',
    ),
    custom(
      'demonstrate',
      'command',
      'The harness runs this command on the original code and on your result, as evidence for the reviewer. Use it for what the checks do not show. It must be self-contained.',
    ),
    ...(reader
      ? [
          custom(
            'github_read',
            'path',
            `Reads this repository on GitHub; the reviewer sees the answers too. ${reader.routes}`,
          ),
        ]
      : []),
  ];
}

const BashInput = z.object({ command: z.string().nullish(), restart: z.boolean().nullish() });

function field(name: string, input: unknown): string {
  return z.object({ [name]: z.string().trim().min(1) }).parse(input)[name] as string;
}

/** Throws an error worded for the worker. */
export async function useTool(bench: Bench, name: string, input: unknown): Promise<string> {
  if (name === 'bash') return bash(bench, BashInput.parse(input));
  if (name === 'str_replace_based_edit_tool') return edit(bench.view, EditorInput.parse(input));
  if (name === 'give_up') {
    bench.onGiveUp(field('reason', input));
    return 'Passed to the reviewer.';
  }
  if (name === 'demonstrate') {
    const command = field('command', input);
    if (!bench.demonstrations.includes(command)) bench.demonstrations.push(command);
    bench.demonstrations.splice(0, bench.demonstrations.length - MAX_DEMONSTRATIONS);
    return `Noted. The last ${MAX_DEMONSTRATIONS} such commands run once the checks pass.`;
  }
  if (name === 'github_read' && bench.reader) return bench.reader.read(field('path', input));
  throw new Error(`There is no tool named ${name}.`);
}

async function bash(
  { view, signal, timeoutMs, shown }: Bench,
  { command, restart }: z.infer<typeof BashInput>,
): Promise<string> {
  if (restart) await view.restartShell();
  if (!command) {
    if (restart) return 'The shell was restarted.';
    throw new Error('Give a command.');
  }
  return showOutput(command, await view.shell(command, { timeoutMs, signal }), shown);
}
