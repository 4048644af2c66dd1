import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Excerpter, excerpt } from '../../src/text/excerpt.ts';

const lines = (count, line) => Array.from({ length: count }, (_, n) => `${line(n)}\n`).join('');
const chatter = (count, tag = '') => lines(count, (n) => `linking object ${tag}${n} into the archive of the shop`);
const stamped = (text) => text.replace(/^(?=.)/gm, '2026-03-04T14:32:09.5024381Z ');

describe('ordinary output', () => {
  test.each([
    ['nothing', ''],
    ['blank lines and stray spaces', '\n\n  a  \n\n\n\tb\t\n\n'],
    ['CRLF', 'one\r\ntwo\r\n'],
    ['data that starts with times', lines(50, (n) => `2026-03-04T14:32:${10 + n}Z ${n},ok`)],
    ['a few passes that were asked for', '✔ adds\n✔ subtracts\n'],
    ['one long line', JSON.stringify(Array.from({ length: 2000 }, (_, n) => n))],
    ['any script', 'ошибка: 失敗 🙂\n'],
    ['a file that quotes a test run', `${chatter(200)}${lines(20, (n) => `ok ${n} - sample number ${n}`)}`],
  ])('%s is unchanged', (_, text) => expect(excerpt(text)).toBe(text));

  test('source files are unchanged, even those full of patterns for errors', () => {
    for (const file of ['excerpt-signals.ts', 'excerpt-noise.ts', 'excerpt-node.ts']) {
      const source = readFileSync(new URL(`../../src/text/${file}`, import.meta.url), 'utf8');
      expect(excerpt(source, 30_000)).toBe(source);
    }
  });

  test('when too long, it keeps its start and end, and names the lines between', () => {
    const result = excerpt(lines(50_000, (n) => `row ${n + 1}`));
    const [, before, from, to, after] = /row (\d+)\n\[… lines (\d+)-(\d+)\]\nrow (\d+)/.exec(result).map(Number);
    expect([from, to]).toEqual([before + 1, after - 1]);
    expect(result).toMatch(/^row 1\n/);
    expect(result).toContain(`row 50000\n[Lines left out: ${to - from + 1} other.]`);
  });
});

describe('noise', () => {
  test('colours, byte order marks and the timestamps of a runner always go', () => {
    expect(excerpt(`\uFEFF${stamped('\x1b[31mred\x1b[0m\nplain\n')}`)).toBe('red\nplain\n');
  });

  test('passes are counted, and skips stay', () => {
    const text = `${lines(40, (n) => `test cart::adds_${n} ... ok`)}test cart::slow ... ignored\n`;
    expect(excerpt(text)).toBe('test cart::slow ... ignored\n[Lines left out: 40 passing.]');
  });

  test('a progress bar leaves its last state, and hides no error', () => {
    const bar = (from) => Array.from({ length: 50 }, (_, n) => `fetching ${from + n}%\r`).join('');
    expect(excerpt(`${bar(0)}error: mirror is down\r${bar(50)}fetched\r\x1b[0m\n`)).toBe(
      'error: mirror is down\nfetched\n[Lines left out: 100 progress.]',
    );
  });

  test('a repeated line is shown once', () => {
    expect(excerpt(`${'waiting for the database\n'.repeat(300)}up\n`)).toBe(
      'waiting for the database\n[the line above, 299 more times]\nup\n[Lines left out: 299 repeated.]',
    );
  });

  test('a test that started and never ended is named', () => {
    const passes = lines(30, (n) => `=== RUN   TestFine${n}\n--- PASS: TestFine${n} (0.00s)`);
    expect(excerpt(`${passes}=== RUN   TestHangs\n`)).toMatch(/^=== RUN {3}TestHangs\n\[/);
  });

  test('a block that is cut short under a pass hides no failure', () => {
    const passes = lines(30, (n) => `ok ${n} - fine\n  ---\n  duration_ms: 1`);
    expect(excerpt(`${passes}not ok 31 - broken\n`)).toMatch(/^not ok 31 - broken\n/);
  });
});

describe.each(['tap', 'spec'])("Node's %s reporter", (reporter) => {
  test('each failure keeps its name, values and place, and little else', () => {
    const folder = mkdtempSync(join(tmpdir(), 'excerpt-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const source = `import assert from 'node:assert/strict'; import { test } from 'node:test';
      for (let n = 0; n < 100; n++) test('handles error ' + n, () => {});
      test('sums', () => assert.equal(41, 42));
      test('own message', () => assert.equal('apple', 'pear', 'wrong fruit'));
      test('deep', () => assert.deepEqual({ size: 7 }, { size: 8 }));
      test('throws', () => { throw Object.assign(new RangeError('too far'), { code: 'E_FAR' }); });`;
    writeFileSync(join(folder, 'a.test.mjs'), source);
    const { stdout } = spawnSync(process.execPath, ['--test', `--test-reporter=${reporter}`], { cwd: folder });
    const result = excerpt(stdout.toString());
    const wanted = ['sums', '41 !== 42', 'a.test.mjs:3:', 'wrong fruit', 'apple', 'pear', 'size: 7', 'size: 8'];
    for (const text of [...wanted, 'RangeError', 'too far', 'E_FAR', 'fail 4', '100 passing']) {
      expect(result).toContain(text);
    }
    expect(result).not.toMatch(/handles error|node:internal|duration_ms|generatedMessage/);
    expect(result.length).toBeLessThan(1100);
  });
});

describe('too much to show', () => {
  test('every failure keeps its line, and the first its detail', () => {
    const failure = (n) => `--- FAIL: TestOrder${n} (0.01s)\n${lines(20, (row) => `    order ${n} has field ${row}`)}`;
    const result = excerpt(`${lines(200, failure)}FAIL\tshop\t1.2s\n`);
    for (let n = 0; n < 200; n++) expect(result).toContain(`TestOrder${n} `);
    expect(result).toContain('order 0 has field 19');
  });

  test('a rare failure and the summary outlast a flood, and the rest are counted', () => {
    const flood = (file) => lines(20_000, (n) => `${file}.py:${n}: error: Module has no attribute "a${n}"`);
    const result = excerpt(`${flood('a')}b.py:1: error: Missing return\nFound 7 errors in 2 files\n${flood('c')}`);
    expect(result).toContain('b.py:1: error: Missing return\nFound 7 errors in 2 files');
    const unseen = Number(/\((\d+) name a failure\)/.exec(result)[1]);
    expect(unseen + result.match(/: error: /g).length).toBe(40_001);
  });

  test('in an Actions log, the step that failed counts, and not the end of the file', () => {
    const alarms = (tag) => lines(400, (n) => `ERROR ${tag} could not reach cache ${n}`);
    const failed = `##[group]Run make docs\n${chatter(900)}chapter two is too long\n##[error]Process completed with exit code 2.\n`;
    const result = excerpt(
      stamped(`##[group]Run setup\n${alarms('a')}${failed}Post job cleanup.\n${alarms('b')}`),
      2000,
    );
    expect(result).toContain('Run make docs');
    expect(result).toContain('chapter two is too long\n##[error]Process completed with exit code 2.');
  });

  test('in a Travis log too, without its markers', () => {
    const command = (name, output) =>
      `travis_fold:start:${name}\r\x1b[0Ktravis_time:start:0a\r\x1b[0K$ ${name}\n${output}travis_time:end:0a:start=1,finish=2\r\x1b[0K\n`;
    const log = [
      command('install', chatter(900, 'a')),
      command('rake', `${chatter(900, 'b')}the sum is off by one\n`),
      '\x1b[31;1mThe command "rake" exited with 1.\x1b[0m\n',
      command('upload', chatter(900, 'c')),
    ].join('');
    const result = excerpt(log.replaceAll('\n', '\r\n'), 2000);
    expect(result).toContain('$ rake');
    expect(result).toContain('the sum is off by one\nThe command "rake" exited with 1.');
    expect(result).not.toMatch(/travis_|\r/);
  });

  test('an endless line keeps both ends, and what follows it', () => {
    const excerpter = new Excerpter({ budget: 1000, whole: '/logs/1.log' });
    excerpter.push('first ');
    for (let n = 0; n < 600; n++) excerpter.push('x'.repeat(1 << 20));
    excerpter.push(' last\nerror: done for\n');
    expect(excerpter.end()).toMatch(
      /^first x+\[…\] last\nerror: done for\n\[Long lines are cut\. Whole output: \/logs\/1\.log\]$/,
    );
  });

  test('a long line is cut between words, so that no part of a secret is left', () => {
    const secret = 'sk-dummy-0123456789abcdefghijklmnopqrstuvwxyz';
    for (let budget = 400; budget < 460; budget++) {
      expect(excerpt(`${secret} `.repeat(100), budget).replaceAll(secret, '')).not.toMatch(/sk-|xyz/);
    }
  });
});

describe('any output', () => {
  const piece = fc.oneof(
    fc.string({ unit: 'binary' }),
    fc.constantFrom(
      '\n',
      '\n',
      '\r',
      '\r\n',
      '\x1b[31m',
      'ok 1 - a\n',
      '  ---\n',
      '  ...\n',
      'not ok 2 - b\n',
      '✖ c (1ms)\n',
    ),
    fc.constantFrom('##[group]Run x\n', '##[error]Process completed with exit code 1.\n', '=== RUN   T\n'),
    fc.constantFrom('🙂'.repeat(400), chatter(30), '    at f (node:internal/a:1:2) {\n', 'error: no\n'),
  );
  const output = fc.array(piece, { maxLength: 80, size: 'max' }).map((pieces) => pieces.join(''));
  const settings = { seed: 6, numRuns: 300 };

  test('fits the budget, and is valid text', () => {
    const fits = (text, budget) => {
      const result = excerpt(text, budget);
      return result.length <= budget && result.isWellFormed();
    };
    fc.assert(fc.property(output, fc.nat(3000), fits), settings);
  });

  test('gives the same excerpt however it is split into chunks', () => {
    const same = (text, size) => {
      const excerpter = new Excerpter({ budget: 800 });
      for (let at = 0; at < text.length; at += size) excerpter.push(text.slice(at, at + size));
      expect(excerpter.end()).toBe(excerpt(text, 800));
    };
    fc.assert(fc.property(output, fc.integer({ min: 1, max: 200 }), same), settings);
  });
});
