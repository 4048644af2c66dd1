import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { excerptLog } from '../../src/workspace/logs.ts';

function logOf(content) {
  const folder = mkdtempSync(join(tmpdir(), 'logs-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, '1.log'), content);
  return { path: join(folder, '1.log'), inView: '/logs/1.log', bytes: Buffer.byteLength(content) };
}

test.each(['', 'two\nlines\n'])('short output comes back as it is: %j', async (text) => {
  expect(await excerptLog(logOf(text))).toBe(text);
});

test('a cut log says where the whole is, within the budget', async () => {
  const result = await excerptLog(logOf(Array.from({ length: 9000 }, (_, n) => `row ${n}\n`).join('')), 500);
  expect(result).toMatch(/row 8999\n\[Lines left out: \d+ other\. Whole output: \/logs\/1\.log\]$/);
  expect(result.length).toBeLessThanOrEqual(500);
});

test('characters that lie across chunks arrive whole', async () => {
  const text = '失'.repeat(50_000);
  expect(await excerptLog(logOf(text), 60_000)).toBe(text);
});

test('what was written after the command ended is not read', async () => {
  expect(await excerptLog({ ...logOf('during\nafter\n'), bytes: 7 })).toBe('during\n');
});
