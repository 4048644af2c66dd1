import { spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { builtAction } from '../test/support/bundle.js';
import { bash, edit, view } from '../test/support/model.js';
import { scratch } from '../test/support/scratch.js';
import { median } from './bill.js';
import { DRIVERS } from './drive.js';
import { writeFiles } from './process.js';
import { goal, named } from './tables.js';
import { WORKLOADS } from './workloads/index.js';

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const byWorker = (requests) => requests.filter(({ role }) => role === 'worker');

/** A goal whose check takes no time, so that all the time is the harness's. */
const QUICK = {
  files: { ...WORKLOADS.small.files, '.gitignore': 'node_modules/\n' },
  condition: 'the file done exists',
};
const quickScript = (turns = [[]]) => ({
  planner: { checks: [{ command: 'test -f done', static: true }] },
  worker: [...turns.slice(0, -1), [...turns.at(-1), bash('echo yes > done')]],
});

/** What a runner might see of GitHub. The figures are assumed, not measured. */
function slowDown(gh) {
  const always = { times: Number.POSITIVE_INFINITY };
  gh.delay(/^POST .*git-receive-pack/, 900, always);
  gh.delay(() => true, 100, always);
}

export async function skip() {
  const folder = scratch('skip');
  const [bare, event] = [join(folder, 'bare.mjs'), join(folder, 'event.json')];
  writeFileSync(bare, '');
  const comment = { id: 1, body: 'Thank you!' };
  writeFileSync(
    event,
    JSON.stringify({ action: 'created', issue: { number: 1 }, comment, sender: { login: 'stranger' } }),
  );
  const env = { GITHUB_EVENT_NAME: 'issue_comment', GITHUB_EVENT_PATH: event, GITHUB_OUTPUT: join(folder, 'output') };
  const seconds = (file, expected) => {
    const started = performance.now();
    const { stdout } = spawnSync(process.execPath, [file], { env, encoding: 'utf8' });
    if (!stdout.startsWith(expected)) throw new Error(`The event was not skipped: ${stdout}`);
    return (performance.now() - started) / 1000;
  };
  const action = join(await builtAction(), 'dist/action.mjs');
  const extra = median(times(21, () => seconds(action, 'skipped') - seconds(bare, '')));
  return {
    goals: [goal('An event that is not for Goalpost, beyond bare Node', extra, { most: 0.1, unit: 's', digits: 3 })],
  };
}

/** From one answer of the model to the next request: the tool, the record, the SDK and the HTTP round trip. */
export async function step({ entries, progress }) {
  const count = 25;
  const edits = times(count, (n) => edit('README.md', n ? `Shop ${n}` : 'Shop', `Shop ${n + 1}`));
  const kinds = {
    shell: times(count, (n) => bash(`echo ${n}`)),
    view: times(count, () => view('README.md')),
    edit: edits,
  };
  const goals = [];
  for (const entry of entries) {
    progress(`steps, ${entry}`);
    const calls = byWorker((await DRIVERS[entry](QUICK, quickScript([Object.values(kinds).flat()]))).requests);
    const gaps = calls.slice(1).map(({ arrived }, index) => arrived - calls[index].answered);
    const slowest = Math.max(...times(3, (kind) => median(gaps.slice(kind * count, (kind + 1) * count))));
    goals.push(
      goal(`One step (the slowest of shell, view and edit), ${named(entry)}`, slowest, {
        most: 10,
        unit: 'ms',
        digits: 1,
      }),
    );
  }
  return { goals };
}

/** From the worker's closing remark to its next request: snapshot, fresh proof view, check, save and feedback. */
export async function turn({ entries, progress }) {
  const many = times(50_000, (n) => [`packages/p${n % 100}/d${n % 2500}/f${n}.js`, `export const value = ${n};\n`]);
  const workload = { ...QUICK, files: { ...QUICK.files, ...Object.fromEntries(many) } };
  const goals = [];
  for (const entry of entries) {
    progress(`50,000 files, ${entry}`);
    const script = quickScript(times(6, (n) => [bash(`echo // >> ${many[n][0]}`)]));
    const { requests, megabytes } = await DRIVERS[entry](workload, script);
    const calls = byWorker(requests);
    const gaps = times(5, (n) => (calls[2 * n + 2].arrived - calls[2 * n + 1].answered) / 1000);
    goals.push(
      goal(`One turn among 50,000 files, ${named(entry)}`, median(gaps), { most: 1.5, unit: 's', digits: 2 }),
      goal(`Peak memory among 50,000 files, ${named(entry)}`, megabytes, { most: 110, unit: 'MB' }),
    );
  }
  return { goals };
}

export async function start({ entries, progress }) {
  const seconds = async (entry, repeats, options) => {
    const all = [];
    while (all.length < repeats) {
      const { requests, started } = await DRIVERS[entry](QUICK, quickScript(), options);
      all.push((byWorker(requests)[0].arrived - started) / 1000);
    }
    return median(all);
  };
  const content = randomBytes(25_000);
  const dependencies = Object.fromEntries(
    times(40_000, (n) => [`node_modules/p${n % 1000}/d${n % 4000}/f${n}.js`, content]),
  );
  const before = (root) => {
    writeFiles(root, dependencies);
    // Otherwise the kernel would be writing them out while the clock runs.
    spawnSync('sync', ['--file-system', root]);
  };
  const goals = [];
  const add = (text, value, most) =>
    goals.push(goal(`Start to first worker request, ${text}`, value, { most, unit: 's', digits: 2 }));
  for (const entry of entries) {
    progress(`start, ${entry}`);
    add(named(entry), await seconds(entry, 3), 2);
    add(`${named(entry)}, 1 GB of dependencies in 40,000 files`, await seconds(entry, 1, { before }), 10);
    if (entry === 'action')
      add('action, if a request takes 0.1 s and a push 1 s', await seconds(entry, 1, { github: slowDown }));
  }
  return { goals };
}

export async function size({ entries }) {
  const nodeArgs = ['--import', new URL('loaded.js', import.meta.url).href];
  const goals = [];
  for (const entry of entries) {
    const { stderr } = await DRIVERS[entry](WORKLOADS.small, quickScript(), { nodeArgs });
    const files = [...new Set(stderr.match(/^file:.*\/dist\/.*$/gm))].map((url) => statSync(new URL(url)).size);
    const megabytes = files.reduce((total, bytes) => total + bytes) / 1e6;
    goals.push(
      goal(`\`dist/\` loaded for a whole goal, ${named(entry)}`, megabytes, { most: 2, unit: 'MB', digits: 2 }),
    );
  }
  return { goals };
}
