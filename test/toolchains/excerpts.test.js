import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { excerpt } from '../../src/text/excerpt.ts';

const bin = (name) => fileURLToPath(new URL(`../../node_modules/.bin/${name}`, import.meta.url));
const many = (line) => Array.from({ length: 60 }, (_, n) => line(n)).join('\n');

const TOOLS = {
  vitest: {
    command: `"${bin('vitest')}" run --globals --reporter=verbose`,
    files: {
      'a.test.js': `test('sums', () => expect(41).toBe(42));\n\n\n${many((n) => `test('fine${n}', () => {});`)}`,
    },
    wanted: ['a.test.js > sums', 'expected 41 to be 42', 'a.test.js:1:', '1 failed | 60 passed'],
  },
  tsc: {
    command: `"${bin('tsc')}" --noEmit a.ts`,
    files: { 'a.ts': 'const size: number = "big";\nweigh();' },
    wanted: ['a.ts(1,7): error TS2322', "Cannot find name 'weigh'"],
  },
  pytest: {
    command: 'python3 -m pytest -v',
    files: { 'test_a.py': `def test_sums():\n    assert 41 == 42\n${many((n) => `def test_fine${n}(): pass`)}` },
    wanted: ['test_a.py::test_sums', 'assert 41 == 42', 'test_a.py:2', '1 failed, 60 passed'],
  },
  go: {
    command: 'go test -v',
    files: {
      'go.mod': 'module shop\ngo 1.20',
      'a_test.go': `package shop\nimport "testing"\n${many((n) => `func Test_fine${n}(t *testing.T) {}`)}
func TestSums(t *testing.T) { t.Error("got 41, want 42"); panic("gave up") }`,
    },
    wanted: ['--- FAIL: TestSums', 'a_test.go:63: got 41, want 42', 'panic: gave up'],
  },
  cargo: {
    command: 'RUST_BACKTRACE=1 cargo test --offline',
    files: {
      'Cargo.toml': '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"',
      'src/lib.rs': `#[test] fn sums() { assert_eq!(41, 42); }\n${many((n) => `#[test] fn fine${n}() {}`)}`,
    },
    wanted: ['test sums ... FAILED', 'src/lib.rs:1:', 'left: 41', '60 passed; 1 failed'],
  },
  gcc: {
    command: 'gcc -c a.c',
    files: { 'a.c': 'int main() { return weight; }' },
    wanted: ['a.c:1:21: error:', 'return weight;'],
  },
};

test.each(Object.entries(TOOLS))('the failure of %s is kept, alone or buried in a long log', (_, tool) => {
  const cwd = mkdtempSync(join(tmpdir(), 'excerpts-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  for (const [path, text] of Object.entries(tool.files)) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), `${text}\n`);
  }
  const { stdout } = spawnSync('bash', ['-c', `${tool.command} 2>&1`], { cwd, encoding: 'utf8' });
  const chatter = (tag) => Array.from({ length: 5000 }, (_, n) => `packing ${tag} part ${n} for upload\n`).join('');
  for (const result of [excerpt(stdout), excerpt(chatter('early') + stdout + chatter('late'), 4000)]) {
    for (const text of tool.wanted) expect(result).toContain(text);
    expect(result).not.toMatch(/fine\d|\/rustc\/|src\/testing\//);
  }
});
