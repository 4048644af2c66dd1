import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { code, fence, inline, link, plain, prose } from '../../src/text/markdown.ts';
import { parse } from '../../src/text/parse.ts';
import { all, awkward, read, SEEDED, shown, typesIn } from './gfm.js';

const CLOSES =
  /\b(close[sd]?|fix(e[sd])?|resolve[sd]?):?\s+(#\d|gh-\d|[\w.-]+\/[\w.-]+#\d|https:\/\/github.com\/a\/b\/issues\/\d)/i;
const MENTION = /(^|\W)@[a-z\d]/i;
const seen = (markdown) => shown(markdown).replaceAll('\u200b', '');

function expectHarmlessAsCommit(text) {
  expect(text).not.toMatch(CLOSES);
  expect(text).not.toMatch(/^\/goal|^co-authored-by:|^skip-checks:|\[skip ci\]|[\0\r]/im);
  expect(text.isWellFormed()).toBe(true);
}

/** Checks the nodes of a page, and returns its raw HTML but for the `code` elements. */
function expectHarmless(page) {
  expectHarmlessAsCommit(page);
  expect(shown(page)).not.toMatch(CLOSES);
  const html = [];
  let depth = 0;
  for (const node of all(read(page))) {
    expect(node.type, page).not.toMatch(/image|definition|reference/i);
    if (node.type === 'link') expect(node.url, page).toMatch(/^(https?|mailto):/);
    if (node.type === 'html' && /^<\/?code>$/.test(node.value)) depth += node.value === '<code>' ? 1 : -1;
    else if (node.type === 'html') html.push(node.value);
    if (depth > 0 || node.type === 'link') for (const inner of all(node)) inner.sheltered = true;
    if (node.type === 'text' && !node.sheltered) expect(node.value, page).not.toMatch(MENTION);
  }
  expect(depth, page).toBe(0);
  return html;
}

const forAny = (check) => fc.assert(fc.property(awkward, check), SEEDED);

describe.each([
  ['inline', inline],
  ['code', code],
  ['link', (text) => link(text, 'https://example.com/a')],
  ['link with any address', (text) => link('label', `https://example.com/${text}`)],
])('%s', (_, write) => {
  test('stays in its paragraph, list item, heading and table cell', () =>
    forAny((text) => {
      const line = write(text);
      fc.pre(line !== '');
      expect(line).not.toContain('\n');
      const page = `${line}\n\nx\n\n- ${line}\n\nx\n\n## ${line}\n\n| a | b |\n|-|-|\n| ${line} | end |`;
      expect(expectHarmless(page)).toEqual([]);
      const [paragraph, , list, , heading, table, ...more] = read(page).children;
      expect([paragraph.type, list.children[0].children[0].type, ...more], page).toEqual(['paragraph', 'paragraph']);
      expect(shown(heading), page).toBe(shown(paragraph));
      expect(table.children[1].children.map(shown), page).toEqual([shown(paragraph), 'end']);
    }));
});

describe.each([
  ['prose', prose],
  ['fence', fence],
  ['fence with any language', (text) => fence('x', text)],
])('%s', (_, write) => {
  test('stays inside a folded section', () =>
    forAny((text) => {
      const page = `<details>\n\n${write(text)}\n\n</details>\n\nend`;
      expect(expectHarmless(page), page).toEqual(['<details>', '</details>']);
      expect(read(page).children.slice(-2)).toMatchObject([{ value: '</details>' }, { type: 'paragraph' }]);
    }));
});

test('plain text does nothing in a commit message', () =>
  forAny((text) => {
    expectHarmlessAsCommit(plain(text));
    expect(plain(text)).not.toMatch(MENTION);
  }));

test('a patch stays exact', () =>
  forAny((text) => {
    const patch = `${text}\n`;
    const block = fence(patch, 'diff');
    expect(block.slice(block.indexOf('\n') + 1, block.lastIndexOf('\n') + 1)).toBe(patch);
    expect(read(`${block}\n\nend`).children.map((node) => node.type)).toEqual(['code', 'paragraph']);
  }));

test.each([
  'Bump @types/node and react@19',
  'a < b && c > d',
  'snake_case and Array<string>',
  'See https://example.com/a_b?c=1&d=2, or #12.',
  'Costs $0.50 (a hotfix #3)',
  '修复 می‌خواهم 👨‍👩‍👧',
])('%s reads as it was typed', (text) => {
  expect(seen(inline(text))).toBe(text);
  expect(seen(prose(text))).toBe(text);
  expect(seen(code(text))).toBe(text);
  expect(plain(text).replaceAll('\u200b', '')).toBe(text);
});

test('inline keeps code spans, and no other markup', () => {
  expect(inline('run `npm i @types/node`\nfirst')).toBe('run `npm i @types/node` first');
  expect(shown(inline('1. src/**/*.ts [a](b) C:\\x\\* &lt;'))).toBe('1. src/**/*.ts [a](b) C:\\x\\* &lt;');
  expect(inline('snake_case')).toBe('snake_case');
});

test.each(['npm test -- --grep "a  b"', 'npm ls @types/node | grep -c "a\\|b" > out_*.txt', 'echo `date`'])(
  'the command %s can be copied',
  (command) => expect(shown(code(command))).toBe(command),
);

test('prose keeps what a pull request template uses', () => {
  const text =
    '## Why\n\nIt was *very* **slow**.\n\n- [x] Tests\n- [ ] Docs\n\n1. [One](https://example.com)\n\n```js\na < b; // @param\n```\n\n| a | b |\n| - | - |\n| 1 | 2 |';
  expect(prose(`<!-- Describe it. -->\n${text}`)).toBe(text);
});

test.each([
  ['**Fixes** #12', '**Fixes issue** #12'],
  ['fi*xes* &#35;12', 'fi*xes issue* #12'],
  ['closes: a/b#12', 'closes issue: a/b#12'],
  ['Fixes [it](https://github.com/a/b/issues/12)', 'Fixes issue [it](https://github.com/a/b/issues/12)'],
  ['`fixes GH-12`', '`fixes issue GH-12`'],
  ['![shot](https://example.com/a.png)', '[shot](https://example.com/a.png)'],
  ['[a][x]\n\n[x]: https://example.com', '[a](https://example.com)'],
  ['[a](javascript:alert(1))', 'a'],
  ['```mermaid\nopen', '```\nopen\n```'],
])('prose turns %j into %j', (text, expected) => expect(prose(text)).toBe(expected));

test('no run of backticks is as long as the longest fence that GitHub counts', () => {
  expect(fence(`${'`'.repeat(300)}\n@someone`).match(/^ *`{255}/gm)).toHaveLength(2);
});

test('a command in a fence starts no line, and works when it is copied', () => {
  expect(shown(fence('/goal resume\nAllow it.'))).toBe(' /goal resume\nAllow it.');
});

test.each([
  ['quotes', '> '.repeat(32_000)],
  ['lists', '1. '.repeat(21_000)],
  ['emphasis', `${'*a **a '.repeat(4500)}x${' a** a*'.repeat(4500)}`],
  ['one run of stars', `${'*'.repeat(32_000)}x${'*'.repeat(32_000)}`],
  ['images', `${'!['.repeat(10_000)}x${'](a)'.repeat(10_000)}`],
  ['an address', `http://a.b/${'.'.repeat(65_000)}a`],
  ['lazy lines', `> a\n${'b\n'.repeat(32_000)}`],
])('a body of tangled %s is not parsed, and is shown as code', (_, text) => {
  expect(parse(text)).toBeUndefined();
  expect(typesIn(prose(text))).toEqual(['root', 'code']);
});

test('a long, ordinary body is parsed', () => {
  const section =
    '## Part\n\nSome **bold** text on snake_case, a [link](https://example.com/a.b) and `code`.\n\n- one\n- two\n\n';
  expect(parse(section.repeat(300) + fence('[12:00] *x* <a>\n'.repeat(2000)))).toBeDefined();
});
