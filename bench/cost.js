import { spawnSync } from 'node:child_process';
import { billOf, fixedTokens, mean, sum, UNSEEN } from './bill.js';
import { DRIVERS } from './drive.js';
import { scriptOf } from './script.js';
import { dollars, goal, named, table, whole } from './tables.js';
import { WORKLOADS } from './workloads/index.js';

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

async function runOnce(workload, entry) {
  const { requests, megabytes } = await DRIVERS[entry](workload, scriptOf(workload));
  const run = { entry, ...billOf(requests), fixed: fixedTokens(requests), megabytes };
  if (run.restarts === 0) return { ...run, paid: run.usd };
  const again = await DRIVERS[entry](workload, scriptOf(workload, { rereads: true }));
  return { ...run, paid: billOf(again.requests).fullUsd, megabytes: Math.max(megabytes, again.megabytes) };
}

async function measure(name, { entries, peer, progress }) {
  progress(name);
  // No time is taken here, so the runs may share the machine.
  const runs = await Promise.all(entries.map((entry) => runOnce(WORKLOADS[name], entry)));
  const theirs = peer ? await peer.measure(name) : RECORDED.figures[name];
  const compared = runs.map((run) => ({ ...run, ratio: run.usd / theirs.usd, paidRatio: run.paid / theirs.usd }));
  return { name, theirs, runs: compared };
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
      ...['', `Goalpost ${named(run.entry)}`, run.calls, run.restarts, millions(run.tokens), dollars(run.usd)],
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
