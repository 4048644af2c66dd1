import { open } from 'node:fs/promises';
import { withoutRepeat } from '../text/excerpt-repeat.ts';
import { excerptLog } from '../workspace/logs.ts';
import type { Execution } from '../workspace/view.ts';
import { WHOLE_CHARS } from './editor.ts';

/** Programs whose output is the very thing asked for, where a repeated or passing line is content and not noise. */
const READS =
  /^(cat|head|tail|sed|awk|nl|grep|rg|ls|find|tree|diff|jq|cut|xxd|od|git( -[Cc] [^-\s]\S*| -\S+)* (diff|show|log|grep|blame|status|ls-files))\b/;
/** What may stand before a program's name: a keyword, a bracket, variables, its folder. */
const LEAD = /^(?:(?:do|then|else) +|[({] *)?(?:\w+=\S* +)*(?:(?:\/usr)?\/bin\/)?/;
const MAX_BYTES_PER_CHAR = 3;

/** True if what a command prints comes, in any part, straight from a reading program. */
export function readsFiles(command: string): boolean {
  const bare = command.replace(/'[^']*'|"(?:[^"\\]|\\.)*"/g, "''");
  return bare.split(/&&|\|\||[;\n]/).some((pipeline) => {
    const [first = '', ...filters] = pipeline.split('|').map((part) => part.trim().replace(LEAD, ''));
    // Text piped through head or tail is still a run's output, while a search through it was chosen line by line.
    return (
      (READS.test(first) && !/^sed -i|>/.test(first.replace(/2>\S+/, ''))) ||
      filters.some((part) => /^(grep|rg|xargs)\b/.test(part))
    );
  });
}

/** What the worker is shown of a command's output. `shown` is what it has just been shown. */
export async function showOutput(
  command: string,
  { log, exitCode, timedOut, seconds, notes }: Execution,
  shown: string[],
): Promise<string> {
  const output = readsFiles(command) ? await verbatim(log) : withoutRepeat(await excerptLog(log), shown);
  const ending = timedOut
    ? `[Stopped after ${Math.round(seconds)} s. Run long jobs in the background, with their output in a file.]`
    : exitCode !== 0 && `[exit code ${exitCode ?? 'none: killed'}]`;
  return (
    [output.replace(/\n$/, ''), ending, ...notes.map((note) => `[${note}]`)].filter(Boolean).join('\n').trimEnd() ||
    '(no output)'
  );
}

async function verbatim(log: Execution['log']): Promise<string> {
  const file = await open(log.path);
  try {
    const size = Math.min(log.bytes, WHOLE_CHARS * MAX_BYTES_PER_CHAR);
    const text = (await file.read(Buffer.alloc(size), 0, size, 0)).buffer.toString();
    if (size === log.bytes && text.length <= WHOLE_CHARS) return text;
    const head = text.slice(0, WHOLE_CHARS / 2);
    const rest = await excerptLog(log, WHOLE_CHARS / 2);
    return `${head}\n[Cut here: the output has ${log.bytes} bytes, and all of it is in ${log.inView}. An excerpt of the whole follows.]\n${rest}`;
  } finally {
    await file.close();
  }
}
