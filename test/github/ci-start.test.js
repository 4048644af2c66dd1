import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { dispatchWorkflows } from '../../src/github/ci/dispatch.ts';
import { mayStartCi } from '../../src/github/ci/triggers.ts';
import { Fault } from '../../src/goal/errors.ts';
import { scene } from './ci-scene.js';

describe('dispatchWorkflows', () => {
  const files = {
    '.github/workflows/ci.yml': 'on: [push, workflow_dispatch]\n',
    '.github/workflows/lint.yml': 'on: push\n',
  };

  test('starts each file once, by name or by path', async () => {
    const { gh, github, options } = await scene({ files, permissions: { actions: 'write' } });
    await dispatchWorkflows(github, { files: [' ci.yml', '.github/workflows/ci.yml'], branch: 'fix' });
    expect(gh.runs).toMatchObject([{ event: 'workflow_dispatch', sha: options.commit }]);
  });

  test.each([
    ['lint.yml', 'write', 'Add `workflow_dispatch:`'],
    ['gone.yml', 'write', 'no such workflow'],
    ['goalpost.yml', 'write', 'the workflow that Goalpost runs in'],
    ['ci.yml', 'read', 'Add `actions: write`'],
  ])('%s with actions: %s is refused with its remedy', async (file, actions, remedy) => {
    const { github } = await scene({ files, permissions: { actions } });
    const error = await dispatchWorkflows(github, { files: [file], branch: 'fix' }).catch((error) => error);
    expect(error).toBeInstanceOf(Fault);
    expect(error.message).toContain(remedy);
  });
});

describe('mayStartCi', () => {
  const ownPath = '.github/workflows/goalpost.yml';
  const ask = (text, more) =>
    mayStartCi({
      workflows: [
        { path: ownPath, text: 'on: push' },
        { path: '.github/workflows/ci.yml', text },
      ],
      ...{ ownPath, head: 'goalpost/7-fix', base: 'feature/v1.2', baseHasChecks: false, ...more },
    });

  test.each([
    ['on: push', 'yes'],
    ['on: [issues, pull_request]', 'yes'],
    ['\uFEFF"on":\r\n  pull_request:\r\n', 'yes'],
    ['on: {pull_request: {branches: "feature/*"}}', 'yes'],
    ['on: {pull_request: {branches: ["**/v[0-9]+.[0-9]+"]}}', 'yes'],
    ['on: {pull_request: {branches: ["**", "!feature/**", "**.2"]}}', 'yes'],
    ['on: {push: {branches-ignore: [main], tags: [v1]}}', 'yes'],
    ['on: [unclosed', 'yes'],
    ['on: {push: {branches: [main]}, pull_request: {branches: [main]}}', 'filtered'],
    ['on: {pull_request: {branches: ["*"]}}', 'filtered'],
    ['on: {pull_request: {branches: ["**", "!feature/**"]}}', 'filtered'],
    ['on: {push: {branches-ignore: ["goalpost/**"]}}', 'filtered'],
    ['on: {push: {tags: ["v*"]}}', 'no-ci'],
    ['on: {pull_request: {types: [closed]}}', 'no-ci'],
    ['on: {schedule: [{cron: "0 0 * * *"}]}', 'no-ci'],
    ['# nothing yet', 'no-ci'],
  ])('%j: %s', (text, expected) => expect(ask(text)).toBe(expected));

  test("the base's checks point to other CI, unless a filtered workflow explains them", () => {
    expect(ask('on: release', { baseHasChecks: true })).toBe('yes');
    expect(ask('on: {pull_request: {branches: [main]}}', { baseHasChecks: true })).toBe('filtered');
  });

  test('an escaped branch name matches that branch alone', () => {
    const matchesItself = (base) => {
      const text = JSON.stringify({ on: { pull_request: { branches: [base.replace(/[*?+![\]\\]/g, '\\$&')] } } });
      expect([ask(text, { base }), ask(text, { base: `${base}x` })]).toEqual(['yes', 'filtered']);
    };
    fc.assert(fc.property(fc.string({ minLength: 1 }), matchesItself), { seed: 6 });
  });
});
