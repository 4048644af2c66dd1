import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { PROJECT } from './bundle.js';
import { readLog } from './runner/commands.js';
import { prepareJob } from './runner.js';
import { SAMPLE } from './sample.js';
import { scratch } from './scratch.js';
import { until, world } from './world.js';

const MANIFEST = `
inputs:
  anthropic-api-key: {}
  max-turns: { default: "20" }
runs: { main: main.mjs, post: post.mjs }
`;

const toolkit = (name) => pathToFileURL(join(PROJECT, 'node_modules/@actions', name, 'lib', `${name}.js`));

async function worldWith(main, options) {
  const action = scratch('action');
  const core = `import * as core from '${toolkit('core')}';\n`;
  writeFileSync(join(action, 'action.yml'), MANIFEST);
  writeFileSync(join(action, 'main.mjs'), core + main);
  writeFileSync(join(action, 'post.mjs'), `${core}core.setOutput('saved', core.getState('saved'));`);
  const w = await world({ job: { action }, ...options });
  onTestFinished(w.close);
  return w;
}

test('passes inputs, state and variables as a runner does, and re-runs under the same id', async () => {
  const w = await worldWith(`
    core.setOutput('seen', [core.getInput('max-turns'), process.env.EARLIER, process.env.GITHUB_RUN_ATTEMPT].join('\\n'));
    core.saveState('saved', 'yes');
    core.setFailed('no: ' + core.getInput('anthropic-api-key'));`);
  const first = await w.run(w.labelled(), { before: 'echo EARLIER=1 >> $GITHUB_ENV' });
  expect(first).toMatchObject({ code: 1, outputs: { seen: '20\n1\n1' }, post: { outputs: { saved: 'yes' } } });
  expect(first.log).toMatch('::error::no: ***');
  const second = await w.rerun(first);
  expect([second.outputs.seen, second.env.GITHUB_RUN_ID]).toEqual(['20\n1\n2', first.env.GITHUB_RUN_ID]);
});

test('a cancelled job has a post step, and a killed one has none', async () => {
  const w = await worldWith(
    `process.on('SIGINT', () => process.exit(3)); console.log('ready'); setInterval(() => {}, 1000);`,
  );
  const jobs = [await w.start(w.labelled()), await w.start(w.gh.maintainer.schedule())];
  await until(() => jobs.every((job) => job.output().includes('ready')));
  expect(await jobs[0].cancel()).toMatchObject({
    code: 3,
    post: { code: 0 },
    run: { jobs: [{ conclusion: 'cancelled' }] },
  });
  expect(await jobs[1].kill()).toMatchObject({ signal: 'SIGKILL', post: undefined });
});

test("serves the toolkit's artifact upload and identity tokens", async () => {
  const main = `
    import artifact from '${toolkit('artifact')}';
    await artifact.uploadArtifact('patch', ['README.md'], '.', { skipArchive: true });
    core.setOutput('jwt', await core.getIDToken('audience'));`;
  const w = await worldWith(main, { artifacts: true });
  const { outputs, log } = await w.run(w.labelled(), { permissions: { 'id-token': 'write' } });
  expect([...w.gh.site.identityTokens], log).toEqual([outputs.jwt]);
  expect(w.gh.artifacts).toMatchObject([{ finalized: true, bytes: Buffer.from(SAMPLE.files['README.md']) }]);
});

test("checks out a review comment's merge commit, and the sample's test fails until it is fixed", async () => {
  const w = await worldWith('');
  const pull = w.gh.maintainer.openPull({ files: SAMPLE.fixed });
  const event = w.gh.maintainer.reviewComment(pull, { path: 'src/median.js', body: 'Good' });
  const { env } = await prepareJob({ gh: w.gh, event, before: 'node --test', checkout: { depth: 0 } });
  expect(env.GITHUB_REF).toBe('refs/pull/1/merge');
  await expect(prepareJob({ gh: w.gh, event: w.labelled(), before: 'node --test' })).rejects.toThrow('orders by value');
});

test('reads both forms of workflow command, except while they are stopped', () => {
  const output =
    'a\r  ::warning file=a%2Cb::one\n| ##[error]two\nx ::error::no\n::stop-commands::t\n##[error]no\n::t::\n::notice::three';
  const { commands } = readLog(output);
  expect(commands.map(({ message }) => message)).toEqual(['one', 'two', 't', 'three']);
  expect(commands[0].properties).toEqual({ file: 'a,b' });
});
