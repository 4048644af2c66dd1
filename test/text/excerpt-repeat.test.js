import fc from 'fast-check';
import { expect, test } from 'vitest';
import { withoutRepeat, withoutRepeatedRun } from '../../src/text/excerpt-repeat.ts';

const failures = (count) => Array.from({ length: count }, (_, n) => `FAILED test_${n}: expected ${n}, got nothing`);
const run = (lines, last) => [...lines, last].join('\n');

test('names a repeated opening, and keeps its end and all that is new', () => {
  const result = withoutRepeat(run(failures(40), '40 failed in 2 s'), ['other', run(failures(40), '40 failed in 1 s')]);
  expect(result.split('\n')).toEqual([
    '[The first 34 lines are the same as in the run above. It goes on:]',
    ...failures(40).slice(34),
    '40 failed in 2 s',
  ]);
});

test.each([
  ['was never shown', run(failures(40), 'end'), []],
  ['is short', run(failures(10), 'end'), [run(failures(10), 'end')]],
  ['differs early', run(['FAILED test_new', ...failures(40)], 'end'), [run(failures(40), 'end')]],
  ['matches only inside a line', run(failures(40), 'end'), [`NOT ${run(failures(40), 'end')}`]],
])('leaves output whole that %s', (_, output, shown) => {
  expect(withoutRepeat(output, shown)).toBe(output);
});

test('shortens the one run of a report, and no run of a report with two', () => {
  const output = run(failures(40), 'end');
  const one = withoutRepeatedRun(`Not met.\n\n$ npm test\n${output}\n\nAdvice.`, [output]);
  expect(one).toMatch(/^Not met\.\n\n\$ npm test\n\[The first 35 lines .*\nFAILED test_35.*\nend\n\nAdvice\.$/s);
  const two = `$ npm test\n${output}\n\n$ npm run lint\nbad`;
  expect(withoutRepeatedRun(two, [output])).toBe(two);
});

test('the output can always be put together again from what was shown', () => {
  const lines = fc.array(fc.constantFrom('', 'a'.repeat(90), 'b'.repeat(90), 'é'.repeat(90)), {
    maxLength: 40,
    size: 'max',
  });
  const property = fc.property(lines, lines, lines, (common, before, now) => {
    const [earlier, output] = [[...common, ...before].join('\n'), [...common, ...now]];
    const result = withoutRepeat(output.join('\n'), [earlier]).split('\n');
    const count = Number(/^\[The first (\d+)/.exec(result[0])?.[1] ?? 0);
    expect(earlier).toContain(output.slice(0, count).join('\n'));
    expect(result.slice(count ? 1 : 0).join('\n')).toBe(output.slice(count).join('\n'));
  });
  fc.assert(property, { seed: 9 });
});
