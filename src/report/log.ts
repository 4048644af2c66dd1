import type { GoalEvent } from '../goal/events.ts';
import type { Run } from '../goal/evidence.ts';
import { clip } from '../text/clip.ts';
import { logText } from '../text/log.ts';
import { dollars, duration, plural } from './figures.ts';

const MAX_OUTPUT = 4000;
const TOOL_NAMES: Record<string, string> = { bash: '$', str_replace_based_edit_tool: 'editor:' };

function showRun({ command, status, seconds, output }: Run, verbose: boolean): string {
  const head = `check: ${command} → ${status} in ${duration(seconds * 1000)}`;
  return verbose && status !== 'passed' ? `${head}\n${clip(output, MAX_OUTPUT)}` : head;
}

function describe(event: GoalEvent, verbose: boolean): string | undefined {
  switch (event.type) {
    case 'phase':
      return `◎ ${event.phase}`;
    case 'contract': {
      const { contract, limits } = event;
      const each = (name: string, items: string[]): string[] => items.map((item) => `  ${name}: ${item}`);
      return [
        `Contract (at most ${plural(limits.turns, 'turn')}, ${duration(limits.minutes * 60_000)}, ${dollars(limits.usd)})`,
        ...each('setup', contract.setup),
        ...each('build', contract.build),
        ...each(
          'check',
          contract.checks.map(({ command, expect }) => `${command} (${expect})`),
        ),
        ...each('criterion', contract.criteria),
        ...each('invariant', contract.invariants),
        ...each('protected', contract.protected),
      ].join('\n');
    }
    case 'turn':
      return `Turn ${event.turn}`;
    case 'step':
      return `${TOOL_NAMES[event.tool] ?? event.tool} ${clip(event.input, verbose ? MAX_OUTPUT : 200)}${verbose ? `\n${clip(event.output, MAX_OUTPUT)}` : ''}`;
    case 'run':
      return showRun(event.run, verbose);
    case 'verdict':
      return `${event.verdict.replace('_', ' ')}: ${event.reason}`;
    case 'remark':
    case 'info':
    case 'note':
      return event.text;
    case 'ended':
      return `${event.outcome}: ${event.reason} (${plural(event.spent.turns, 'turn')}, ${duration(event.spent.ms)}, ${dollars(event.spent.usd)})`;
    default:
      return undefined;
  }
}

/** An event as text that is safe for a job log or a terminal. `verbose` adds the output of commands. */
export function logLines(event: GoalEvent, { verbose }: { verbose: boolean }): string | undefined {
  const text = describe(event, verbose);
  return text && logText(text);
}
