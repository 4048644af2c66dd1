import { expect, test } from 'vitest';
import { readSettings } from '../../src/settings.ts';

const settingsOf = (inputs) => readSettings((name) => inputs[name] ?? '');
const BAD = ['0', '0.0', '-1', 'ten', 'NaN', 'Infinity', '1e3', '0x10', '1,5', '5 min', '$', '9'.repeat(400)];

test.for(['max-turns', 'max-minutes', 'max-cost'])('%s refuses what is not above zero, by name', (name) => {
  for (const value of BAD) expect(() => settingsOf({ [name]: value }), value).toThrow(`\`${name}\` must be`);
});

test('turns are whole', () => {
  expect(() => settingsOf({ 'max-turns': '2.5' })).toThrow('a whole number');
});

test('inputs are read as people type them', () => {
  const typed = { 'max-turns': ' １２ ', 'max-minutes': '.5', 'max-cost': '$ 2.50', sandbox: 'OFF' };
  expect(settingsOf({ ...typed, checks: ' a \r\n\r\nb\r\n' })).toMatchObject({
    ceilings: { turns: 12, minutes: 0.5, usd: 2.5 },
    sandbox: false,
    given: { checks: ['a', 'b'] },
  });
  expect(settingsOf({}).ceilings).toEqual({ turns: 20, minutes: 60, usd: 10 });
});

test('what is commented out of a list is not in it, and a dash is no part of an item', () => {
  const typed = {
    'pass-env': '# DEPLOY_KEY\nDATABASE_URL # not ADMIN_URL',
    'allowed-hosts': '- a.example\n- b.example, c.example\n#*',
    protected: '- vendor/\n# docs/',
    checks: '# Lint first\ngrep -q " #" a.txt',
  };
  expect(settingsOf(typed)).toMatchObject({
    passEnv: ['DATABASE_URL'],
    allowedHosts: ['a.example', 'b.example', 'c.example'],
    given: { protected: ['vendor/'], checks: ['grep -q " #" a.txt'] },
  });
});
