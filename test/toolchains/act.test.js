import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { builtAction, PROJECT } from '../support/bundle.js';
import { prepareJob } from '../support/runner.js';
import { SAMPLE } from '../support/sample.js';
import { scratch } from '../support/scratch.js';
import { world } from '../support/world.js';

const run = promisify(execFile);

function readmeWorkflow() {
  const file = join(scratch('workflow'), 'goalpost.yml');
  writeFileSync(file, /```yaml\n(.*?)```/s.exec(readFileSync(join(PROJECT, 'README.md'), 'utf8'))[1]);
  return file;
}

async function act(w, event) {
  const { env, token } = await prepareJob({ gh: w.gh, event });
  const passed = ['GITHUB_SERVER_URL', 'GITHUB_API_URL', 'GITHUB_GRAPHQL_URL', 'GITHUB_REPOSITORY', 'GITHUB_RUN_ID'];
  const args = [
    ...[event.name, '--eventpath', env.GITHUB_EVENT_PATH, '--workflows', readmeWorkflow()],
    ...['--platform', 'ubuntu-latest=-self-hosted', '--no-cache-server', '--action-offline-mode'],
    ...['--container-daemon-socket', '-', '--artifact-server-addr', '127.0.0.1'],
    ...['--local-repository', `OWNER/goalpost@v0=${await builtAction()}`],
    ...['--secret', `GITHUB_TOKEN=${token}`, '--secret', `ANTHROPIC_API_KEY=${w.model.key}`],
    ...['--env', `ANTHROPIC_BASE_URL=${w.model.url}`, ...passed.flatMap((name) => ['--env', `${name}=${env[name]}`])],
  ];
  const options = {
    cwd: env.GITHUB_WORKSPACE,
    env: { PATH: env.PATH, HOME: env.HOME, ACT_DISABLE_VERSION_CHECK: '1' },
  };
  const { stdout, stderr } = await run('act', args, options).catch((error) => error);
  return stdout + stderr;
}

test("the README's workflow passes actionlint", async () => {
  await expect(run('actionlint', [readmeWorkflow()])).resolves.toMatchObject({ stdout: '' });
});

test("the README's workflow, under act, turns a labelled issue into a draft pull request", async () => {
  const w = await world({ script: SAMPLE.script });
  onTestFinished(w.close);
  const log = await act(w, w.labelled());

  expect(log).toContain('Job succeeded');
  expect(w.gh.pulls(), log).toMatchObject([{ draft: true, title: 'Sort by value in median()' }]);
  expect(w.violations()).toEqual([]);
});

test("the README's workflow starts no job for another label or comment", async () => {
  const w = await world({ script: SAMPLE.script });
  onTestFinished(w.close);
  const issue = w.gh.stranger.openIssue(SAMPLE.issue);

  expect(await act(w, w.gh.maintainer.label(issue, 'bug'))).not.toContain('Set up job');
  expect(await act(w, w.gh.maintainer.comment(issue, 'Try `/goal` here.'))).not.toContain('Set up job');
  expect(await act(w, w.gh.maintainer.comment(issue, '  /Goal'))).toContain('There is no goal in this thread');
});
