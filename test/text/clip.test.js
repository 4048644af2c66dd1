import fc from 'fast-check';
import { expect, test } from 'vitest';
import { clip, oneLine } from '../../src/text/clip.ts';
import { awkward, SEEDED } from './gfm.js';

test('clipped text is well formed, fits, and shows that it was cut', () => {
  fc.assert(
    fc.property(awkward, fc.integer({ min: 1, max: 30 }), (text, max) => {
      const clipped = clip(text, max);
      expect(clipped.isWellFormed()).toBe(true);
      expect(clipped.length).toBeLessThanOrEqual(max);
      expect(clipped.endsWith('…')).toBe(text.length > max);
    }),
    SEEDED,
  );
  expect([clip('a😀b', 3), clip('abc', 0)]).toEqual(['a…', '']);
});

test('one line', () => expect(oneLine(' a\r\n\tb\u2028c ')).toBe('a b c'));
