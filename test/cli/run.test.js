import { readdirSync } from 'node:fs';
import { test } from 'vitest';
import { SAMPLE } from '../support/sample.js';
import { CONDITION, project } from './project.js';

test.concurrent.for(['on', 'off'])('a met goal lands uncommitted, with the sandbox %s', async (sandbox, context) => {
  const { expect } = context;
  const p = await project(context);
  const { code, stdout, log } = await p.goalpost(['run', CONDITION, '--sandbox', sandbox]);
  expect(code, log).toBe(0);
  expect(p.read('src/median.js')).toBe(SAMPLE.fixed['src/median.js']);
  expect(p.git('status', '--porcelain')).toBe(' M src/median.js');
  expect(stdout).toContain('Changed, and not committed:\n  src/median.js');
  expect(stdout).not.toContain('\x1b');
  expect(p.git('for-each-ref', '--format=%(refname)', 'refs/goalpost')).toBe('refs/goalpost/local/state');
  expect(readdirSync(p.temp)).toEqual([]);
  expect(p.model.violations).toEqual([]);
});
