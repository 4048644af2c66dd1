import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { allowanceMs } from '../../src/proof/commands.ts';
import { narrowedTo } from '../../src/proof/narrow.ts';
import { tallyLog } from '../../src/proof/test-count.ts';
import { scratch, writeFiles } from './repository.js';

function tally(text) {
  const folder = scratch();
  writeFiles(folder, { log: text });
  return tallyLog(join(folder, 'log'));
}

test.each([
  ['node:test', '# tests 4\n# pass 2\n# fail 1\n# skipped 1\n', 3, 1],
  ['node:test, spec reporter', 'ℹ tests 3\nℹ pass 3\nℹ fail 0\n', 3, 0],
  ['node:test, a file that exited', 'ok 1 - /repo/test/a.test.js\nok 2 - adds\n# pass 2\n# fail 0\n', 1, 0],
  ['node:test, files of bare assertions', '✔ test/a.test.js (31.5ms)\nℹ pass 1\nℹ fail 0\n', undefined, 0],
  ['Jest', 'Test Suites: 1 failed, 2 total\nTests:       1 failed, 2 skipped, 5 passed, 8 total\n', 6, 1],
  [
    'Vitest',
    ' Test Files  2 passed (2)\r\n\x1b[2m      Tests \x1b[22m \x1b[32m7 passed\x1b[39m | 1 skipped (8)\r\n',
    7,
    0,
  ],
  ['Mocha', '  5 passing (12ms)\n  1 pending\n  2 failing\n', 7, 2],
  ['pytest', '===== 1 failed, 4 passed, 2 skipped, 1 warning in 0.12s =====', 5, 1],
  ['pytest -q, all skipped', '3 skipped in 0.01s\n', 0, 0],
  ['pytest, nothing', '==== no tests ran in 0.01s ====\n', 0, 0],
  ['unittest', 'Ran 5 tests in 0.001s\n\nFAILED (failures=1, errors=1, skipped=2)\n', 3, 2],
  ['unittest, expected failures', 'Ran 2 tests in 0.001s\n\nOK (expected failures=1)\n', 2, 0],
  ['cargo', 'test result: ok. 3 passed; 0 failed; 1 ignored\ntest result: ok. 1 passed; 0 failed; 0 ignored\n', 4, 0],
  [
    'go -v',
    '=== RUN   TestA\n--- PASS: TestA (0.00s)\n=== RUN   TestB\n--- SKIP: TestB (0.00s)\nok  \tm\t0.1s\n',
    1,
    0,
  ],
  ['go', '--- FAIL: TestA (0.00s)\nFAIL\tm\t0.1s\n?   \tm/cmd\t[no test files]\n', undefined, 0],
  ['go, nothing', 'ok  \tm\t0.1s [no tests to run]\n', 0, 0],
  [
    'Maven',
    '[INFO] Tests run: 4, Failures: 0, Errors: 0, Skipped: 1, Time elapsed: 1 s\n[INFO] Tests run: 4, Failures: 0, Errors: 0, Skipped: 1\n',
    3,
    0,
  ],
  ['Maven, failing', '[INFO] Results:\n[ERROR] Tests run: 2, Failures: 1, Errors: 0, Skipped: 0\n', 2, 1],
  [
    'Maven -q, which counts only when it fails',
    '[ERROR] Tests run: 2, Failures: 1, Errors: 0, Skipped: 0\n',
    undefined,
    1,
  ],
  [
    'pytest, failed subtests',
    'SUBFAILED(i=0) a.py::T::f\nSUBFAILED(i=1) a.py::T::f\n2 failed, 3 passed in 0.03s\n',
    3,
    2,
  ],
  [
    'Mocha, a failed hook',
    '1) "after all" hook for "a"\n2 passing (3ms)\n1 failing\n1) b\n"after all" hook for "a":\n',
    2,
    1,
  ],
  ['RSpec', '6 examples, 1 failure, 2 pending\n', 4, 1],
  ['Minitest', '6 runs, 9 assertions, 0 failures, 0 errors, 1 skips\n', 5, 0],
  ['a summary after a very long line', `${'x'.repeat(200_000)}\n# pass 2\n`, 2, 0],
  ['anything else', 'All 12 files are fine\n', undefined, 0],
])('%s', async (_, text, tests, failed) => {
  expect(await tally(text)).toEqual({ tests, failed, missing: false });
});

test.each([
  'npm error Missing script: "lint"',
  "make: *** No rule to make target 'test'.  Stop.",
  '/usr/bin/python3: No module named pytest',
  'ERROR: file or directory not found: tests/test_new.py',
  'error: no test target named `new`',
])('%s says that the check is missing', async (line) => {
  expect((await tally(line)).missing).toBe(true);
});

test('a command gets three times its baseline or five minutes, within the time left, but always enough', () => {
  expect([allowanceMs(2, 3.6e6), allowanceMs(200, 3.6e6), allowanceMs(2, 60_000), allowanceMs(200, -5)]).toEqual([
    300_000, 600_000, 60_000, 310_000,
  ]);
  fc.assert(
    fc.property(fc.nat(10_000), fc.integer(), (seconds, left) => {
      const floor = 1500 * seconds + 10_000;
      expect(allowanceMs(seconds, left)).toBeGreaterThanOrEqual(floor);
      expect(allowanceMs(seconds, left)).toBeLessThanOrEqual(Math.max(floor, left));
    }),
    { seed: 1 },
  );
});

test.each([
  ['python -m pytest -q tests', 'python -m pytest -q ./tests/test_a.py'],
  ['pytest -m unit', 'pytest -m unit ./tests/test_a.py'],
  ['npm test', "npm test -- './test/a b.test.js'"],
  ['go test -race ./...', 'go test -race ./pkg'],
  ['make test', undefined],
  ['cd web && npm test', undefined],
])('%s is narrowed to the changed tests', (command, narrow) => {
  const paths = ['tests/test_a.py', 'tests/data.json', 'test/a b.test.js', 'pkg/a_test.go'];
  expect(narrowedTo(command, paths)).toBe(narrow);
});
