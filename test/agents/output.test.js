import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readsFiles, showOutput } from '../../src/agents/output.ts';
import { scratch } from '../support/scratch.js';

function show(command, text, { shown = [], exitCode = 0 } = {}) {
  const path = join(scratch(), 'log');
  writeFileSync(path, text);
  const log = { path, inView: '/logs/1.log', bytes: Buffer.byteLength(text) };
  return showOutput(command, { log, exitCode, timedOut: false, seconds: 1, notes: [] }, shown);
}

const lines = (count, make) => Array.from({ length: count }, (_, n) => make(n)).join('\n');
const PASSES = lines(800, (n) => `✔ adds item ${n} (0.1ms)`);
const ERRORS = lines(40, (n) => `src/file${n}.ts(1,1): error TS2304: Cannot find name 'name${n}'.`);

test.each([
  'cat a.js',
  'cd src && sed -n 1,80p a.js',
  'git --no-pager diff',
  'git -C packages/a show HEAD',
  'LC_ALL=C grep -rn x .',
  '/bin/cat a.js',
  'for f in a b; do cat "$f"; done',
  'if [ -f a ]; then cat a; fi',
  'npm test 2>&1 | grep FAIL',
  'cat a.js 2>/dev/null',
])('%s reads files', (command) => expect(readsFiles(command)).toBe(true));

test.each([
  'npm test',
  'npm test 2>&1 | tail -200',
  "sed -i 's/a/b/' a.js && npm test",
  'cat a > b; pytest',
  'echo "a; cat b"',
  'docker-compose up',
])('%s does not', (command) => expect(readsFiles(command)).toBe(false));

test('a file arrives whole, even if it looks like noise or was just shown', async () => {
  expect(await show('cat log.txt', PASSES)).toBe(PASSES);
  expect(await show('git diff', ERRORS, { shown: [ERRORS] })).toBe(ERRORS);
  expect(await show('cat wide.txt', '语'.repeat(30_000))).toHaveLength(30_000);
});

test('a longer file is cut, and says where the whole is', async () => {
  const result = await show(
    'cat big.txt',
    lines(9000, (n) => `line ${n}`),
  );
  expect(result.length).toBeLessThan(31_000);
  expect(result).toMatch(/^line 0\n.*all of it is in \/logs\/1\.log.*line 8999\n/s);
});

test('a run loses its passes and keeps its failure', async () => {
  const result = await show('npm test', `${PASSES}\n✖ removes an item (2ms)\n`, { exitCode: 1 });
  expect(result).toBe('✖ removes an item\n[Lines left out: 800 passing. Whole output: /logs/1.log]\n[exit code 1]');
});

test('a run that was just shown is named, with its own exit code', async () => {
  const first = await show('npx tsc', ERRORS, { exitCode: 2 });
  expect(first).toContain("'name0'");
  const second = await show('npx tsc', ERRORS, { shown: [first], exitCode: 1 });
  expect(second).toMatch(/^\[The first 34 lines are the same.*'name39'\.\n\[exit code 1\]$/s);
});
