import { spawnSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { cpus, totalmem } from 'node:os';
import { parseArgs } from 'node:util';
import { scratch } from '../test/support/scratch.js';
import { cost } from './cost.js';
import { DRIVERS } from './drive.js';
import { flat } from './flat.js';
import { installPeer } from './peer.js';
import { size, skip, start, step, turn } from './speed.js';
import { table } from './tables.js';
import { WORKLOADS } from './workloads/index.js';

const PARTS = { cost, flat, skip, step, turn, start, size };
const USAGE = `Usage: npm run bench -- [part ...] [--workload name]... [--entry name]... [--peer]
Prints the tables of docs/performance.md. With no part, workload or entry named, it runs them all.
  parts:      ${Object.keys(PARTS).join(', ')}
  --workload  ${Object.keys(WORKLOADS).join(', ')} (for the part "cost")
  --entry     ${Object.keys(DRIVERS).join(', ')}
  --peer      Install Claude Code into a temporary folder and measure it too, in place of its recorded figures`;

function chosen(names, all) {
  const unknown = names?.find((name) => !Object.hasOwn(all, name));
  if (unknown) throw new Error(`There is nothing named "${unknown}".`);
  return names?.length ? names : Object.keys(all);
}

function readArguments() {
  const [list, flag] = [{ type: 'string', multiple: true }, { type: 'boolean' }];
  try {
    const options = { workload: list, entry: list, peer: flag, help: flag };
    const { values, positionals } = parseArgs({ options, allowPositionals: true });
    if (!values.help) {
      const [workloads, entries] = [chosen(values.workload, WORKLOADS), chosen(values.entry, DRIVERS)];
      return { parts: chosen(positionals, PARTS), workloads, entries, withPeer: values.peer };
    }
  } catch (error) {
    console.error(`${error.message}\n${USAGE}`);
    process.exit(2);
  }
  console.log(USAGE);
  process.exit(0);
}

const { parts, withPeer, ...options } = readArguments();
const folder = scratch();
process.env.GOALPOST_TEST_DIR = folder;
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(130));
process.on('exit', () => {
  spawnSync('chmod', ['-R', 'u+rwX', folder]);
  rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
});

const progress = (text) => console.error(`[${Math.round(process.uptime())} s] ${text}`);
const peer = withPeer && parts.includes('cost') ? await installPeer() : undefined;
const results = [];
for (const part of parts) {
  try {
    results.push(await PARTS[part]({ ...options, peer, progress }));
  } catch (error) {
    console.error(`The part "${part}" failed: ${error.stack}`);
    process.exitCode = 1;
  }
}
progress('done');

const machine = `${cpus().length} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GB`;
const rows = results.flatMap(({ goals }) => goals.map(({ row }) => row));
const blocks = [
  `Measured on ${new Date().toISOString().slice(0, 10)} with Node ${process.versions.node}, on Linux with ${machine}.`,
  table(['Measure', 'Figure', 'At most', 'Reached'], rows),
  ...results.flatMap(({ text }) => text ?? []),
];
console.log(blocks.join('\n\n'));
