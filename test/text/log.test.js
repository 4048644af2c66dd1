import fc from 'fast-check';
import { expect, test } from 'vitest';
import { logText } from '../../src/text/log.ts';
import { SEEDED } from './gfm.js';

test('no line is a workflow command or moves the cursor', () => {
  const pieces = [
    ':',
    '::',
    'error',
    '#',
    '##[',
    '[',
    ' ',
    '\u3000',
    '\u0085',
    '\r',
    '\n',
    '\x1b',
    '\x1b[31m',
    '\x9b',
    '\b',
    '\u200b',
  ];
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...pieces)), (parts) => {
      expect(logText(parts.join(''))).not.toMatch(/^\s*::|##\[|[^\P{Cc}\n]/mu);
    }),
    SEEDED,
  );
});

test('ordinary output stays readable', () => {
  expect(logText('\x1b[31mFAIL\x1b[0m a::b\r\n\tat x')).toBe('FAIL a::b\n\tat x');
});
