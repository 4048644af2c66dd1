import fc from 'fast-check';
import { fromMarkdown } from 'mdast-util-from-markdown';
import { gfmFromMarkdown } from 'mdast-util-gfm';
import { gfm } from 'micromark-extension-gfm';

export const SEEDED = { seed: 7, numRuns: Number(process.env.PROPERTY_RUNS ?? 150) };

export const read = (markdown) => fromMarkdown(markdown, { extensions: [gfm()], mdastExtensions: [gfmFromMarkdown()] });
export const all = (node) => [node, ...(node.children ?? []).flatMap(all)];
export const typesIn = (markdown) => all(read(markdown)).map((node) => node.type);

/** The text that a reader sees. */
export function shown(node) {
  if (typeof node === 'string') return shown(read(node));
  if (node.type === 'html') return '';
  const inLine = ['paragraph', 'heading', 'tableCell', 'emphasis', 'strong', 'delete', 'link'].includes(node.type);
  return node.value ?? node.children?.map(shown).join(inLine ? '' : '\n') ?? '\n';
}

const PIECES = [
  ...[' ', ' ', '\n', '\n', '\n\n', '\r', '\t', '    ', 'a', 'word', '1', '😀', '\u200b', '\u202e', '\0', '\ud83d'],
  ...'` ` `` ``` ~~~ * ** _ ~~ \\ | [ ] ( ) ! < > # & : . - = + @ / "'.split(' '),
  ...[
    '> ',
    '- ',
    '1. ',
    '# ',
    '- [ ] ',
    '\n---\n',
    '\n|-|-|\n',
    '  \n',
    '[x]',
    '\n\n[x]: https://example.com/x\n\n',
    '[^1]',
  ],
  ...['@someone', '@org/team', '&#64;', '&commat;', '&#35;', '&#10;', '&lt;', '&#x200b;', 'me@example.com'],
  ...['fixes', 'Closes: ', 'fi', 'xes ', 'resolved ', '#12', 'GH-12', 'a/b#12', 'https://github.com/a/b/issues/12'],
  ...[
    '![alt](https://example.com/i.png)',
    '](https://example.com)',
    '](javascript:x)',
    '<img src=x>',
    'www.',
    'http://x.co/',
  ],
  ...['<!--', '-->', '</details>', '<details>', '<code>', '</code>', '/goal', '\n/goal stop', '[skip ci]', 'skip ci'],
  ...['\nCo-authored-by: A <a@example.com>', '\nskip-checks: true'],
];

/** Text made of the pieces that mean something to Markdown or to GitHub. */
export const awkward = fc
  .array(fc.constantFrom(...PIECES), { maxLength: 16, size: 'max' })
  .map((parts) => parts.join(''));
