import { execFile } from 'node:child_process';
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { renderWorkflow } from '../../src/cli/init/workflow.ts';
import { CASES, INIT, WORKFLOW } from '../cli/init-cases.js';
import { CONDITION, project } from '../cli/project.js';
import { PROJECT } from '../support/bundle.js';
import { bash } from '../support/model.js';
import { SAMPLE } from '../support/sample.js';

/** What a program complained of, or nothing. */
const complaints = (program, args, options) =>
  promisify(execFile)(program, args, options).then(
    () => '',
    ({ stdout, message }) => `${stdout}${message}`,
  );

const EXAMPLES = readdirSync(join(PROJECT, 'examples'))
  .filter((name) => name.endsWith('.yml'))
  .map((name) => `examples/${name}`);

test.concurrent.for(Object.keys(CASES))("init's workflow for %s passes actionlint", async (name, context) => {
  const p = await project(context, { files: CASES[name].files, commit: false });
  await p.goalpost(INIT);
  context.expect(await complaints('actionlint', [WORKFLOW], { cwd: p.root })).toBe('');
});

test('the examples pass actionlint and zizmor', async () => {
  expect(EXAMPLES).toHaveLength(8);
  expect(await complaints('actionlint', EXAMPLES, { cwd: PROJECT })).toBe('');
  const flags = ['--offline', '--strict-collection', '--config', '.github/zizmor.yml'];
  expect(await complaints('zizmor', [...flags, ...EXAMPLES], { cwd: PROJECT })).toBe('');
});

test.for(EXAMPLES)("%s uses the action's inputs, and filters events as init does", (path) => {
  const read = (file) => parse(readFileSync(join(PROJECT, file), 'utf8'));
  const { on, jobs } = read(path);
  const steps = Object.values(jobs).flatMap((job) => job.steps.filter(({ uses }) => uses === 'OWNER/goalpost@v0'));
  expect(steps.length).toBeGreaterThan(0);
  for (const step of steps)
    expect(Object.keys(read('action.yml').inputs)).toEqual(expect.arrayContaining(Object.keys(step.with)));
  const written = parse(renderWorkflow('OWNER/goalpost@v0', { steps: [] }));
  if (on.issue_comment) expect([on, jobs.goalpost.if]).toEqual([written.on, written.jobs.goalpost.if]);
});

test.concurrent.for(['a tarball', 'a git URL'])('installed from %s, it needs nothing else', async (source, context) => {
  const { expect } = context;
  const p = await project(context);
  const [copy, prefix] = [join(p.folder, 'goalpost'), join(p.folder, 'installed')];
  for (const name of ['package.json', 'package-lock.json', 'action.yml', 'LICENSE', '.gitignore']) {
    cpSync(join(PROJECT, name), join(copy, name));
  }
  cpSync(join(p.action, 'dist'), join(copy, 'dist'), { recursive: true });
  p.sh('git init -q && git add . && git commit -qm Release', copy);
  const spec = source === 'a tarball' ? join(copy, p.sh('npm pack --silent', copy).trim()) : `git+file://${copy}`;
  const install = ['install', '--global', '--offline', '--prefix', prefix, spec];
  expect(await complaints('npm', install, { cwd: p.temp, env: p.env })).toBe('');
  p.sh('rm -rf ../goalpost');
  expect(readdirSync(join(prefix, 'lib/node_modules/goalpost'))).not.toContain('node_modules');

  const command = [join(prefix, 'bin/goalpost')];
  for (const args of [['--version'], ['plan', CONDITION], ['run', CONDITION], ['status'], INIT]) {
    const { code, log } = await p.goalpost(args, { command });
    expect(code, log).toBe(0);
  }
  expect(p.git('status', '--porcelain', '-uall')).toBe(` M src/median.js\n?? ${WORKFLOW}`);
});

test.concurrent('large files are saved and land with their content', async (context) => {
  const { expect } = context;
  const planner = { checks: ['npm test', 'grep -q mine mine.bin'] };
  const worker = [[bash('echo more >> data.bin; echo new > new.bin')]];
  const p = await project(context, { script: { planner, worker } });
  p.sh(
    `git lfs install; git lfs track '*.bin'; echo data > data.bin; git add .; git commit -qm Data; echo mine > mine.bin`,
  );
  const first = await p.goalpost(['run', CONDITION, '--max-turns', '1', '--json']);
  expect(first.last.outcome, first.log).toBe('limit');
  p.model.play({ worker: [[SAMPLE.fix]] });
  const { code, log } = await p.goalpost(['extend']);
  expect(code, log).toBe(0);
  expect(['data.bin', 'new.bin', 'mine.bin'].map(p.read)).toEqual(['data\nmore\n', 'new\n', 'mine\n']);
  expect(p.git('status', '--porcelain')).toBe(' M data.bin\n M src/median.js\n?? mine.bin\n?? new.bin');
});

const commented = (body) => ['issue_comment', { action: 'created', comment: { body } }];
const labelled = (name) => ['issues', { action: 'labeled', label: { name } }];

test.concurrent.for([
  ...['/goal x', '/GOAL', '   /goal x', '\n/goal x', '\r\n/goal x'].map((body) => [commented(body), true]),
  ...['Thanks!', 'See src/goal/loop.ts', '> /goal x', ' Indented'].map((body) => [commented(body), false]),
  [['pull_request_review_comment', { action: 'created', comment: { body: '/goal x' } }], true],
  [labelled('AI-fix-me'), true],
  [labelled('bug'), false],
  [['schedule', {}], true],
  [['workflow_dispatch', {}], true],
])("under act, whether init's job starts: %j", async ([[event, payload], starts], context) => {
  const workflow = parse(renderWorkflow('OWNER/goalpost@v0', { steps: [] }));
  workflow.jobs.goalpost.steps = [{ run: 'true' }];
  const p = await project(context, {
    files: { [WORKFLOW]: stringify(workflow), 'event.json': JSON.stringify(payload) },
  });
  const args = [
    ...[
      event,
      '--eventpath',
      'event.json',
      '--platform',
      'ubuntu-latest=-self-hosted',
      '--secret',
      'GITHUB_TOKEN=none',
    ],
    ...[
      '--no-cache-server',
      '--action-offline-mode',
      '--container-daemon-socket',
      '-',
      '--artifact-server-addr',
      '127.0.0.1',
    ],
  ];
  const { stdout } = await promisify(execFile)('act', args, {
    cwd: p.root,
    env: { ...p.env, ACT_DISABLE_VERSION_CHECK: '1' },
  });
  context.expect(stdout.includes('Job succeeded'), stdout).toBe(starts);
});
