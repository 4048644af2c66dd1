import { expect, test } from 'vitest';
import { findSurprises } from '../../src/goal/surprises.ts';

const HOUR = 3_600_000;

function surprises({ check, broken, hosted, msLeft = HOUR, ...run }) {
  const whole = { command: 'make test', expect: 'success', static: false, ...check };
  const checks = [{ command: whole.command, status: 'failed', seconds: 1, output: '', ...run, check: whole }];
  const found = findSurprises({ checks: [whole], criteria: [] }, { broken, checks }, hosted, msLeft);
  return found.map(({ text, ending }) => `${ending?.outcome ?? 'second try'}: ${text}`);
}

test.for([
  ['a red check', {}],
  ['a slow check with a narrow version', { seconds: 200, check: { narrow: 'make one' } }],
  ['a hang that is the bug', { status: 'timed-out', check: { atStart: 'fails' } }],
  ['a command that the work creates', { status: 'could-not-run', check: { atStart: 'missing' } }],
  ['a build that fails', { broken: { stage: 'build', status: 'failed' } }],
])('%s is no surprise', ([, given]) => {
  expect(surprises(given)).toEqual([]);
});

test.for([
  [{ seconds: 200 }, /^second try.*no narrow version/],
  [{ status: 'passed', hosted: { checks: [{ name: 'linux', state: 'failed' }] } }, /^second try.*CI fails: linux/],
  [{ seconds: 60, msLeft: 50_000 }, /^needs-input.*cannot fit/],
  [{ broken: { stage: 'setup', command: 'npm ci', status: 'timed-out', seconds: 9 } }, /^needs-input.*cannot fit/],
])('%j is one', ([given, pattern]) => {
  expect(surprises(given)).toEqual([expect.stringMatching(pattern)]);
});
