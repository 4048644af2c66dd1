import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseCommand } from '../../src/github/command.ts';
import { SEEDED } from '../text/gfm.js';

const set = (condition) => ({ kind: 'set', condition });

test.each([
  ['/goal tests pass', set('tests pass')],
  ['\r\n  /GOAL\u3000测试通过\r\n第二行\r\n', set('测试通过\n第二行')],
  ['/goal\ntests pass', set('tests pass')],
  ['/goal stop the flaky test', set('stop the flaky test')],
  ['/goal fix this error:\n> TypeError', set('fix this error:\n> TypeError')],
  ['/goal fix it\nThe log says:\n\n> TypeError', set('fix it\nThe log says:\n\n> TypeError')],
  ['/goal keep\n```\n-- \n```', set('keep\n```\n-- \n```')],
  ['/goal keep\n--- Steps ---\none', set('keep\n--- Steps ---\none')],
  ['/goal ', { kind: 'status' }],
  ...['clear', 'STOP', 'off', 'reset', 'none', 'cancel '].map((word) => [`/goal ${word}\nThanks.`, { kind: 'clear' }]),
  ['/goal pr', { kind: 'pr' }],
  ['/goal extend', { kind: 'extend', amendment: '' }],
  ['/goal Resume\r\n\r\nUse UTC.', { kind: 'resume', amendment: 'Use UTC.' }],
])('reads %j', (body, command) => expect(parseCommand(body)).toEqual(command));

test.each([
  '',
  '/goals',
  '/goal-x',
  '> /goal x',
  '```\n/goal x\n```',
  '    /goal x',
  '`/goal x`',
  'try /goal x',
  'Hi\n/goal x',
])('%j is no command', (body) => expect(parseCommand(body)).toBeUndefined());

test.each([
  'On Sat, Jan 2, 2027 at 9:00 AM Maintainer ***@***.***> wrote:\n\n> Earlier\n>',
  'On Sat, Jan 2, 2027 at 9:00 AM github-actions[bot] <\nnotifications@github.com> wrote:\n\n> Earlier',
  'Am 02.01.2027 um 09:00 schrieb Maintainer:\n> Earlier',
  '> On Jan 2, 2027, at 09:00, Maintainer wrote:\n> \n> Earlier',
  '________________________________\nFrom: Maintainer ***@***.***>\nEarlier',
  '------------------ 原始邮件 ------------------\n发件人: ***@***.***>\nEarlier',
  '-----Original Message-----\nFrom: Maintainer <notifications@github.com>\nEarlier',
  '> Earlier\n> Reply to this email directly, view it on GitHub, or unsubscribe.',
  'Sent from my iPhone',
  '-- \nMaintainer',
])('the tail %j of a mail is no part of a command', (tail) => {
  expect(parseCommand(`/goal a\nb\n\n${tail}`)).toEqual(set('a\nb'));
  expect(parseCommand(`/goal\n\n${tail}`)).toEqual({ kind: 'status' });
  expect(parseCommand(`/goal resume\n\n${tail}`)).toEqual({ kind: 'resume', amendment: '' });
});

test('the limit counts characters', () => {
  expect(parseCommand(`/goal ${'😀'.repeat(4000)}`).kind).toBe('set');
  expect(parseCommand(`/goal ${'😀'.repeat(4001)}`)).toEqual({ kind: 'too-long', length: 4001 });
  expect(parseCommand(`/goal resume\n${'a'.repeat(4001)}`).kind).toBe('too-long');
});

test('line endings, letter case and leading spaces change nothing', () => {
  fc.assert(
    fc.property(fc.array(fc.string({ unit: 'grapheme' })), (lines) => {
      expect(parseCommand(`  /Goal ${lines.join('\r\n')}`)).toEqual(parseCommand(`/goal ${lines.join('\n')}`));
    }),
    SEEDED,
  );
});
