import { spawnSync } from 'node:child_process';
import { billOf, fixedTokens, fullUsd, mean, sum, UNSEEN } from './bill.js';
import { DRIVERS } from './drive.js';
import { scriptOf } from './script.js';
import { dollars, goal, table, whole } from './tables.js';
import { FORTY_TURNS, WORKLOADS } from './workloads/index.js';

const SIZES = ['small', 'medium', 'large'];

/** Claude Code 2.1.358 on these workloads, from `npm run bench -- --peer`. Used when it is not run. */
const RECORDED = {
  version: '2.1.358',
  figures: {
    small: { calls: 8, tokens: 146_000, usd: 0.128, megabytes: 151 },
    medium: { calls: 44, tokens: 1_661_000, usd: 0.599, megabytes: 160 },
    large: { calls: 168, tokens: 17_702_000, usd: 4.769, megabytes: 172 },
    pytest: { calls: 48, tokens: 2_047_000, usd: 0.727, megabytes: 161 },
    refactor: { calls: 60, tokens: 2_450_000, usd: 0.778, megabytes: 162 },
  },
};

const geometricMean = (values) => Math.exp(mean(values.map(Math.log)));
const millions = (tokens) => `${(tokens / 1e6).toFixed(2)} M`;

async function measure(name, { entries, peer, progress }) {
  const workload = WORKLOADS[name];
  const runs = [];
  for (const entry of entries) {
    progress(`${name}, ${entry}`);
    const { requests, megabytes } = await DRIVERS[entry](workload, scriptOf(workload));
    const bill = billOf(requests);
    const again = bill.restarts > 0 && (await DRIVERS[entry](workload, scriptOf(workload, { rereads: true })));
    const paid = again ? billOf(again.requests).fullUsd : bill.usd;
    runs.push({
      entry,
      ...bill,
      paid,
      megabytes: Math.max(megabytes, again.megabytes ?? 0),
      fixed: fixedTokens(requests),
    });
  }
  if (peer) progress(`${name}, peer`);
  const theirs = peer ? await peer.measure(name) : RECORDED.figures[name];
  return {
    name,
    theirs,
    runs: runs.map((run) => ({ ...run, ratio: run.usd / theirs.usd, paidRatio: run.paid / theirs.usd })),
  };
}

function canRun(name) {
  const { needs } = WORKLOADS[name];
  if (!needs || spawnSync(needs[0], needs.slice(1)).status === 0) return true;
  console.error(`The ${name} workload is left out, because \`${needs.join(' ')}\` fails.`);
  return false;
}

export async function cost(options) {
  const results = [];
  for (const name of options.workloads.filter(canRun)) results.push(await measure(name, options));
  const source = options.peer ? `${options.peer.version}, in the same run` : `${RECORDED.version}, as recorded`;
  const rows = results.flatMap(({ name, theirs, runs }) => [
    [
      name,
      'Claude Code',
      theirs.calls,
      '',
      millions(theirs.tokens),
      dollars(theirs.usd),
      '',
      '',
      whole(theirs.megabytes, 'MB'),
    ],
    ...runs.map((run) => [
      ...[
        '',
        `Goalpost ${run.entry === 'cli' ? 'CLI' : run.entry}`,
        run.calls,
        run.restarts,
        millions(run.tokens),
        dollars(run.usd),
      ],
      ...[run.ratio.toFixed(2), `${dollars(run.paid)}, ${run.paidRatio.toFixed(2)}`, whole(run.megabytes, 'MB')],
    ]),
  ]);
  const head = ['Workload', 'Harness', 'Worker calls', 'Restarts', 'Input tokens', 'Input cost', 'Ratio'];
  const text = table([...head, 'Restarts paid in full', 'Peak memory'], rows);
  return { goals: goalsOf(results), text: `${text}\n\nClaude Code is version ${source}.` };
}

function goalsOf(results) {
  const worst = (group, key) => group.map(({ runs }) => Math.max(...runs.map((run) => run[key])));
  const sizes = results.filter(({ name }) => SIZES.includes(name));
  const ratio = (measure, value, most) => goal(measure, value, { most, digits: 2 });
  const seen = Math.max(...worst(results, 'fixed'));
  return [
    ratio(
      `Input cost against Claude Code, geometric mean of ${sizes.length} sizes`,
      geometricMean(worst(sizes, 'ratio')),
      0.5,
    ),
    ratio('The same, with restarts paid in full', geometricMean(worst(sizes, 'paidRatio')), 0.5),
    ratio('The worst size, with restarts paid in full', Math.max(...worst(sizes, 'paidRatio')), 0.75),
    ratio(
      `Geometric mean of all ${results.length} workloads, with restarts paid in full`,
      geometricMean(worst(results, 'paidRatio')),
      0.5,
    ),
    goal(
      `Fixed prompt: ${seen} tokens sent, and an allowance for what the API adds`,
      seen + sum(Object.values(UNSEEN)),
      { most: 2500, unit: 'tokens' },
    ),
    goal('Peak memory of the harness, worst workload', Math.max(...worst(results, 'megabytes')), {
      most: 110,
      unit: 'MB',
    }),
  ].filter(({ value }) => Number.isFinite(value));
}

/** Forty turns of equal work, with restarts paid in full. A cycle runs from one restart to the next. */
export async function flat({ entries: [entry], progress }) {
  progress(`40 turns, ${entry}`);
  const { requests, megabytes } = await DRIVERS[entry](FORTY_TURNS, scriptOf(FORTY_TURNS, { rereads: true }));
  const between = (from, to) =>
    sum(requests.filter(({ turn }) => turn >= from && turn <= to).map(fullUsd)) / (to - from + 1);
  const starts = [1, ...requests.filter(({ role }) => role === 'handOver').map(({ turn }) => turn), 41];
  const cycles = starts.slice(1).map((next, index) => [starts[index], next - 1]);
  // The last cycle is cut short by the goal's end, so the last whole one stands for turn 40.
  const late = cycles.at(-2) ?? cycles[0];
  const rows = [[4, 4], ...cycles, [40, 40]].map(([from, to]) => [
    from === to ? from : `${from} to ${to}`,
    dollars(between(from, to)),
  ]);
  return {
    goals: [
      goal('Cost of a turn in the last whole cycle before turn 40, against turn 4', between(...late) / between(4, 4), {
        most: 1.5,
        digits: 2,
      }),
      goal('Peak memory of the harness over 40 turns', megabytes, { most: 110, unit: 'MB' }),
    ],
    text: table(['Turns', 'Mean cost of a turn'], rows),
  };
}
