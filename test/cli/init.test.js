import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { renderWorkflow } from '../../src/cli/init/workflow.ts';
import { CASES, INIT, WORKFLOW } from './init-cases.js';
import { project } from './project.js';

async function initialised(context, name) {
  const p = await project(context, { files: CASES[name].files, commit: false });
  const result = await p.goalpost(INIT, { env: { ANTHROPIC_API_KEY: undefined } });
  context.expect(result.code, result.log).toBe(0);
  const workflow = parse(p.read(WORKFLOW));
  return { ...result, p, workflow, job: workflow.jobs.goalpost };
}

test.concurrent.for(Object.keys(CASES))('init writes the toolchain for %s', async (name, context) => {
  const { job } = await initialised(context, name);
  context.expect(job.steps.slice(1, -1)).toEqual(CASES[name].steps);
});

test('the workflow has every trigger, least permissions, and none of the secrets of CI', async (context) => {
  const { p, workflow, job, stdout } = await initialised(context, 'a Node matrix');
  expect(Object.keys(workflow.on)).toEqual([
    ...['issues', 'issue_comment', 'pull_request_review_comment', 'schedule', 'workflow_dispatch'],
  ]);
  expect(job.permissions).toEqual({
    ...{ contents: 'write', issues: 'write', 'pull-requests': 'write' },
    ...{ actions: 'read', checks: 'read', statuses: 'read' },
  });
  expect([workflow.concurrency, job.concurrency]).toEqual([undefined, undefined]);
  expect(job.steps[0].with).toEqual({ 'persist-credentials': false, submodules: 'recursive' });
  expect(job.steps.at(-1).uses).toBe('acme/goalpost@v0');
  expect(job.env).toEqual({ FORCE_COLOR: '1' });
  expect(p.read(WORKFLOW).match(/secrets\.\w+|github\.token/g)).toEqual(['secrets.ANTHROPIC_API_KEY']);
  expect(stdout).toContain('the input `token` of actions/setup-node@v3');
  expect(stdout.match(/^ {2}gh \w+/gm)).toEqual(['  gh secret', '  gh label', '  gh api']);
});

test("CI's services come along, and the variables that lead to them reach the sandbox", async (context) => {
  const { job, stdout } = await initialised(context, 'Python with a service');
  expect(job.services.db).toEqual({
    image: 'postgres:17',
    env: { POSTGRES_PASSWORD: 'postgres' },
    ports: ['5432:5432'],
  });
  expect(Object.keys(job.env)).toEqual(['DATABASE_URL']);
  expect(job.steps.at(-1).with['pass-env']).toBe('DATABASE_URL');
  expect(stdout).toMatch(/Left out.*steps\.wheel/);
});

test('init writes at the root from a subfolder, and overwrites nothing', async (context) => {
  const p = await project(context);
  expect((await p.goalpost(INIT, { cwd: join(p.root, 'src') })).code).toBe(0);
  expect(p.git('status', '--porcelain', '-uall')).toBe(`?? ${WORKFLOW}`);
  p.write({ [WORKFLOW]: '# mine\n' });
  const again = await p.goalpost(INIT);
  expect([again.code, p.read(WORKFLOW)]).toEqual([1, '# mine\n']);
  expect(again.stderr).toContain('exists, and was left as it is');
});

test('any script stays one text in the workflow', () => {
  const script = fc.string({ unit: fc.constantFrom(...'a:#-|>\'" \n{}&*é'), minLength: 1 }).map((text) => `x${text}x`);
  const survives = fc.property(script, (run) => {
    const { steps } = parse(renderWorkflow('acme/goalpost@v0', { steps: [{ run }], sources: [] })).jobs.goalpost;
    expect(steps.slice(1, -1)).toEqual([{ run }]);
  });
  fc.assert(survives, { seed: 1, numRuns: 200 });
});
