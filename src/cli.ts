#!/usr/bin/env node
import manifest from '../package.json' with { type: 'json' };
import { HELP, parseCommandLine } from './cli/arguments.ts';
import { EXIT } from './cli/exit.ts';
import { logText } from './text/log.ts';

const { stdout, stderr } = process;
// A reader that has gone is no reason for a stack trace. A running goal listens too, and stops.
for (const stream of [stdout, stderr]) stream.on('error', () => {});
const line = parseCommandLine(process.argv.slice(2));

if (line.command === 'help') {
  stdout.write(HELP);
} else if (line.command === 'version') {
  stdout.write(`${manifest.version}\n`);
} else if (line.command === 'bad-usage') {
  const reason = `${line.problem} \`goalpost --help\` lists the commands and options.`;
  if (line.json) stdout.write(`${JSON.stringify({ type: 'ended', outcome: 'error', reason })}\n`);
  else stderr.write(`goalpost: ${logText(reason)}\n`);
  process.exitCode = EXIT.usage;
} else {
  (await import('./memory.ts')).keepHeapSmall();
  const { main } = await import('./cli/main.ts');
  const code = await main(line, { ...process.env });
  // Idle connections would keep the process running.
  stderr.write('', () => stdout.write('', () => process.exit(code)));
}
