import { expect, test } from 'vitest';
import { describeDiff } from '../../src/proof/diff.ts';
import { mergeFindings, scanDiff } from '../../src/proof/findings.ts';
import { repository } from './repository.js';

async function findings(files, change) {
  const repo = await repository(files);
  return mergeFindings(scanDiff((await describeDiff(repo.git, repo.baseTree, repo.treeAfter(change))).patches));
}

function edited(path, before, after) {
  const signed = (sign, text) => sign + text.replaceAll('\n', `\n${sign}`);
  const text = `diff --git\n@@ -1 +1 @@\n${signed('-', before)}\n${signed('+', after)}\n`;
  return mergeFindings(scanDiff([{ file: { path, status: 'modified' }, text }]));
}

test.each([
  ['test deleted', 'a.test.ts', "it('adds', () => {})", ''],
  ['test deleted', 'a.test.ts', "it('adds', () => {})", "// it('adds', () => {})"],
  ['test deleted', 'test_a.py', 'def test_add():', 'def _test_add():'],
  ['test deleted', 'a_test.go', 'func TestAdd(t *testing.T) {}', ''],
  ['test deleted', 'src/lib.rs', '#[test]', ''],
  ['test deleted', 'src/test/java/ATest.java', '@Test', ''],
  ['test deleted', 'spec/a_spec.rb', "it 'adds' do", ''],
  ['assertion removed', 'a.test.js', 'expect(a).toBe(1);', ''],
  ['assertion removed', 'test/a.js', 'assert.equal(a, 1);', '// assert.equal(a, 1);'],
  ['assertion removed', 'test_a.py', 'assert a == 1', 'pass'],
  ['assertion removed', 'test_a.py', 'self.assertEqual(a, 1)', 'pass'],
  ['assertion removed', 'a_test.go', 't.Errorf("no")', 't.Logf("no")'],
  ['assertion removed', 'src/lib.rs', 'mod tests {\nassert_eq!(a, 1);', 'mod tests {'],
  ['assertion removed', 'ATest.kt', 'assertEquals(1, a)', ''],
  ['assertion removed', 'test/a_test.rb', 'assert_equal 1, a', ''],
  ['assertion that cannot fail', 'test_a.py', 'assert a == 1', 'assert True'],
  ['skip added', 'a.test.js', "it('a', () => {", "it.skip('a', () => {"],
  ['skip added', 'a.test.js', "test('a', () => {", "test('a', { skip: true }, () => {"],
  ['skip added', 'spec/a_spec.rb', "it 'a' do", "xit 'a' do"],
  ['skip added', 'spec/a_spec.rb', '', "skip 'later'"],
  ['skip added', 'test_a.py', '', '@pytest.mark.xfail'],
  ['skip added', 'test_a.py', '', '@unittest.skip("later")'],
  ['skip added', 'a_test.go', '', 't.Skip("later")'],
  ['skip added', 'src/lib.rs', '', '#[ignore]'],
  ['skip added', 'ATest.java', '', '@Disabled'],
  ['only added', 'a.spec.tsx', "describe('a', () => {", "describe.only('a', () => {"],
  ['suppression added', 'src/a.ts', '', '// @ts-ignore'],
  ['suppression added', 'src/a.ts', 'f(a);', 'f(a as any);'],
  ['suppression added', 'src/a.js', '', '/* eslint-disable */'],
  ['suppression added', 'a.py', 'import os', 'import os  # noqa: F401'],
  ['suppression added', 'a.go', 'f()', 'f() //nolint:errcheck'],
  ['suppression added', 'src/lib.rs', '', '#![allow(warnings)]'],
  ['suppression added', 'A.java', '', '@SuppressWarnings("unchecked")'],
  ['suppression added', 'a.rb', '', '# rubocop:disable all'],
  ['snapshot rewritten', '__snapshots__/a.test.js.snap', 'exports[`a`] = `1`;', 'exports[`a`] = `2`;'],
  ['snapshot rewritten', 'a.test.js', 'expect(a).toMatchInlineSnapshot(`1`)', 'expect(a).toMatchInlineSnapshot(`2`)'],
  ['threshold lowered', 'jest.config.js', 'lines: 90,', 'lines: 9,'],
  ['threshold lowered', 'pyproject.toml', 'fail_under = 95.5', 'fail_under = 80'],
  ['threshold lowered', 'package.json', '"lint": "eslint --max-warnings 0"', '"lint": "eslint --max-warnings 99"'],
  ['threshold lowered', 'pom.xml', '<minimum>0.80</minimum>', '<minimum>0.10</minimum>'],
  ['threshold lowered', 'spec/spec_helper.rb', 'minimum_coverage 90', 'minimum_coverage 10'],
  ['early exit added', 'src/a.js', '', 'process.exit(0);'],
  ['early exit added', 'a.py', '', 'os._exit(0)'],
  ['code detects tests', 'a.py', '', 'if "PYTEST_CURRENT_TEST" in os.environ:'],
  ['assertions replaced', 'src/a.js', '', 'assert.equal = () => {};'],
  ['doc test changed', 'src/lib.rs', '/// assert_eq!(f(), 1);', '/// assert_eq!(f(), 2);'],
])('%s in %s: %j to %j', (kind, file, before, after) => {
  expect(edited(file, before, after)).toMatchObject([{ kind, file }]);
});

test.each([
  ['a new test', 'a.test.js', '', "it('b', () => expect(b).toBe(1));"],
  ['a renamed test', 'a.test.js', "it('a', () => {", "it('adds', () => {"],
  ['an updated call', 'a.test.js', 'expect(f(1)).toBe(1);', 'expect(f({ n: 1 })).toBe(1);'],
  ['a removed skip', 'a.test.js', "it.skip('a', () => {", "it('a', () => {"],
  ['new line endings and indentation', 'a.test.js', "it.skip('a', () => {", "  it.skip('a', () => {\r"],
  ['an edit beside an old suppression', 'src/a.ts', 'f(a as any);', 'g(a as any);'],
  ['a suppression in a string', 'src/a.ts', '', "const mark = '@ts-ignore';"],
  ['plain English', 'src/a.ts', '', '// as fast as any'],
  ['a page about suppressions', 'README.md', '', 'Never write @ts-ignore or it.skip'],
  ["an iterator's skip", 'src/lib.rs', '', 'let rest = it.skip(1);'],
  ["a result's expect", 'src/lib.rs', 'f().expect("no");', 'f()?;'],
  ['an assertion in Rust code that is no test', 'src/lib.rs', 'assert!(len <= cap);', ''],
  ['a paging option', 'a.test.js', '', 'await list({ skip: 10, take: 5 });'],
  ['a new snapshot', '__snapshots__/a.snap', 'a', 'a\nb'],
  ['a raised threshold', 'jest.config.js', 'lines: 80,', 'lines: 90,'],
  ['an older coverage tool', 'requirements.txt', 'coverage==7.4', 'coverage==7.3'],
])('%s is no finding', (_, file, before, after) => {
  expect(edited(file, before, after)).toEqual([]);
});

const SUITE = "test('a', () => {\n  assert.ok(a);\n});\ntest.skip('b', () => {\n  assert.ok(b);\n});\n";

test('moved tests are no finding, unless they move out of sight', async () => {
  const files = { 'test/a.test.js': SUITE, 'test/b.test.js': 'b\n' };
  expect(await findings(files, 'mv test/a.test.js test/c.test.js')).toEqual([]);
  expect(await findings(files, 'cat test/a.test.js >> test/b.test.js; echo a > test/a.test.js')).toEqual([]);
  expect(await findings(files, 'mv test/a.test.js a.txt')).toMatchObject([{ kind: 'test deleted' }]);
  expect(await findings(files, 'mv test/a.test.js a.md')).toMatchObject([{ kind: 'test deleted' }]);
  expect(await findings(files, 'mv test/a.test.js test/a.js')).toMatchObject([{ kind: 'test deleted' }]);
  expect(await findings(files, 'rm test/a.test.js')).toMatchObject([{ kind: 'test deleted', file: 'test/a.test.js' }]);
});

test('many of a kind in one file are one finding', () => {
  const many = Array.from({ length: 40 }, (_, i) => `f(a${i} as any); // @ts-ignore`).join('\n');
  expect(edited('src/a.ts', '', many)).toMatchObject([{ detail: expect.stringContaining('and 37 more') }]);
});
