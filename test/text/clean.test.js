import fc from 'fast-check';
import { expect, test } from 'vitest';
import { clean, imagesIn, tagged } from '../../src/text/clean.ts';
import { all, awkward, read, SEEDED } from './gfm.js';

const tags = (text) => [...text].map((letter) => String.fromCodePoint(0xe0000 + letter.charCodeAt(0))).join('');

test.each([
  'a <!-- SECRET --> b',
  '<!--\n\nSECRET\n\n-->',
  '<!-- never closed\n\nSECRET',
  '<div><!--\n\n`SECRET`\n\n<!-- -->',
  '> a <!-- x\n> SECRET -->',
  '\\`<!-- SECRET -->`',
  'http://a.co/`<!-- SECRET -->`',
  '\uFEFF😀 <!-- SECRET -->',
  'a <?SECRET?> <![CDATA[SECRET]]> <!X SECRET>',
  '[//]: # (SECRET)',
  '[a]\n\n[a]: /x "SECRET"\n[a]: /SECRET',
  '[^1]: SECRET',
  '![SECRET](/a.png "SECRET") [a](/b "SECRET") [](/SECRET)',
  '<img alt="SECRET" src="/a.png"> <p title=\'a > SECRET\'>',
  '```js SECRET\ncode\n```',
  '| a |\n|-|\n| b | SECRET |',
  `${'> '.repeat(100)}a\n\n<!-- SECRET -->\n\n[x]: # (SECRET)\n\n![SECRET](a) [a](b "SECRET") <p title="SECRET">`,
])('drops what %j hides', (text) => {
  expect(clean(`${text}`)).not.toContain('SECRET');
  expect(clean(`Shown.\n\n${text}`)).toMatch(/^Shown\./);
});

test.each([
  'Use `<!-- this -->` and `a\u200bb`.',
  '```html\n<!-- kept -->\n[x]: y\n```',
  '    <!-- indented code -->',
  'An open <!-- in a sentence is shown.',
  '[a] and b[^1]\n\n[a]: https://example.com\n\n[^1]: A note.',
  '<details><summary>Log</summary>\n\nArray<string>\n\n</details>',
  '👨‍👩‍👧 ❤️ 1️⃣ 🏳️‍🌈 👩🏽‍💻 🏴󠁧󠁢󠁳󠁣󠁴󠁿',
  'می‌خواهم क्‍ष',
])('keeps %j', (text) => expect(clean(text)).toBe(text));

test('drops invisible characters, and normalises line endings', () => {
  expect(clean(`a\u200b\u200d\u202e\u2066\u00ad\ufe0f&#x200B;${tags('hidden')}b\r\nc`)).toBe('ab\nc');
  expect(clean(`🏴${tags('hidden')}\u{E007F} \`a${tags('hidden')}\``)).toBe('🏴 `a`');
});

test('no comment of the source is left', () => {
  const marked = fc.tuple(awkward, awkward).map(([before, after]) => `${before}<!--SECRET-->${after}`);
  fc.assert(
    fc.property(marked, (text) => {
      fc.pre(all(read(text)).some((node) => node.type === 'html' && node.value.includes('SECRET')));
      expect(clean(text)).not.toContain('SECRET');
    }),
    SEEDED,
  );
});

test('finds the images that are shown', () => {
  const text = `![a](https://e.co/1) <IMG width=3 src='https://e.co/2?a=1&amp;b=2'> ![b][r] ![a](https://e.co/1)
\`![c](https://e.co/code)\` <!-- <img src="https://e.co/hidden"> -->\n\n[r]: https://e.co/3`;
  expect(imagesIn(text)).toEqual(['https://e.co/1', 'https://e.co/2?a=1&b=2', 'https://e.co/3']);
});

test('tagged text cannot close its element, and is otherwise left alone', () => {
  expect(tagged('file', 'a < b </div></files> </file> < / FILE>', { path: 'a">b', skipped: undefined })).toBe(
    '<file path="a&#34;&#62;b">\na < b </div></files> &lt;/file> &lt; / FILE>\n</file>',
  );
  const pieces = fc.array(fc.constantFrom('<', '/', 'file', 'FILE', '>', ' ', '\n', '</file>'));
  fc.assert(
    fc.property(pieces, (parts) => {
      expect(tagged('file', parts.join('')).match(/<\s*\/\s*file\b/gi)).toHaveLength(1);
    }),
    SEEDED,
  );
});
