import { fullUsd, inputUsd, sum } from './bill.js';
import { DRIVERS } from './drive.js';
import { scriptOf } from './script.js';
import { dollars, goal, named, table } from './tables.js';
import { FORTY_TURNS } from './workloads/index.js';

/** A cycle runs from one restart to the next. */
async function measure(entry, { label, rereads, usdOf }) {
  const { requests, megabytes } = await DRIVERS[entry](FORTY_TURNS, scriptOf(FORTY_TURNS, { rereads }));
  const meanOf = ([from, to]) =>
    sum(requests.filter(({ turn }) => turn >= from && turn <= to).map(usdOf)) / (to - from + 1);
  const starts = [1, ...requests.filter(({ role }) => role === 'handOver').map(({ turn }) => turn)];
  const cycles = starts.slice(1).map((next, index) => [starts[index], next - 1]);
  // The goal's end cuts the last cycle short, so the last whole one stands for turn 40.
  const [first, last] = [cycles[0], cycles.at(-1)];
  const show = (cycle) => `${dollars(meanOf(cycle))} (turns ${cycle.join(' to ')})`;
  return {
    megabytes,
    ratio: meanOf(last) / meanOf([4, 4]),
    row: [`${label}, ${named(entry)}`, cycles.length, dollars(meanOf([4, 4])), show(first), show(last)],
  };
}

/** Both entries share one loop, so each takes one of the two runs. */
export async function flat({ entries, progress }) {
  progress('40 turns');
  const [input, full] = await Promise.all([
    measure(entries.at(-1), { label: 'Input', rereads: false, usdOf: inputUsd }),
    measure(entries[0], { label: 'Restarts paid in full', rereads: true, usdOf: fullUsd }),
  ]);
  const ratio = { most: 1.5, digits: 2 };
  return {
    goals: [
      goal('Input cost of turn 40 against turn 4, averaged over restarts', input.ratio, ratio),
      goal('The same, with restarts paid in full', full.ratio, ratio),
      goal('Peak memory over 40 turns', Math.max(input.megabytes, full.megabytes), { most: 110, unit: 'MB' }),
    ],
    text: table(
      ['Cost of a turn, over 40', 'Restarts', 'Turn 4', 'First cycle', 'Last whole cycle'],
      [input.row, full.row],
    ),
  };
}
