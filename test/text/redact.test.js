import { generateKeyPairSync } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Redactor, secretsIn } from '../../src/text/redact.ts';
import { SEEDED } from './gfm.js';

function knowing(...secrets) {
  const redactor = new Redactor();
  secrets.forEach(redactor.add);
  return redactor;
}

test('a secret is found in each of its spellings', () => {
  const secrets = fc.stringMatching(/^[a-z][\w/+="\\é.-]{11,100}$/);
  fc.assert(
    fc.property(secrets, fc.string({ maxLength: 5 }), (secret, before) => {
      const { holds, redact } = knowing(secret);
      const base64 = Buffer.from(`${before}${secret}!`).toString('base64');
      const wrapped = base64.replace(/.{20}/g, '$&\r\n');
      for (const text of [secret, encodeURIComponent(secret), JSON.stringify(secret), base64, wrapped]) {
        expect([holds(text), holds(Buffer.from(text)), holds(redact(text))]).toEqual([true, true, false]);
      }
    }),
    SEEDED,
  );
});

test('only the secrets go, overlapping ones whole', () => {
  expect(knowing('dummy-one-two', 'one-two-three').redact('a\r\nb dummy-one-two-three c\n')).toBe('a\r\nb *** c\n');
});

test('short and missing values are no secrets', () => {
  expect(knowing(undefined, '', 'true', '        ').redact('true         ')).toBe('true         ');
});

test("each line of a key is secret, and another key's are not", () => {
  const pem = () =>
    generateKeyPairSync('rsa', { modulusLength: 1024 }).privateKey.export({ type: 'pkcs8', format: 'pem' });
  const key = pem();
  const { holds } = knowing(key.replaceAll('\n', '\\n'));
  expect([holds(key.split('\n')[3]), holds(pem())]).toEqual([true, false]);
});

test('a secret is found anywhere in a large binary file', () => {
  const file = Buffer.alloc(3 << 20, 0xff);
  file.write('dummy-secret-1', (1 << 20) - 5);
  expect(knowing('dummy-secret-1').holds(file)).toBe(true);
});

test.each([
  ['INPUT_ANTHROPIC-API-KEY', ' dummy-key\n', ['dummy-key']],
  ['ACTIONS_ID_TOKEN_REQUEST_TOKEN', 'dummy-token', ['dummy-token']],
  ['AWS_SECRET_ACCESS_KEY', '/dummy/Key', ['/dummy/Key']],
  ['DEPLOY_SECRET', 'd8Ummy7x2Q', ['d8Ummy7x2Q']],
  ['npm_config__authToken', 'npm_d8Ummy7x2Q', ['npm_d8Ummy7x2Q']],
  ['https_proxy', 'http://me:d8Ummy%407x@proxy:3128', ['d8Ummy%407x', 'd8Ummy@7x']],
  ['HTTP_PROXY', 'me:password@proxy:3128', ['me:password']],
  ['ANTHROPIC_CUSTOM_HEADERS', 'X-Team: platform\nX-Gateway-Key: Bearer d8Ummy7x2Q', ['d8Ummy7x2Q']],
  ['POSTGRES_PASSWORD', 'postgres', []],
  ['DB_PASSWORD', 'test-password1', []],
  ['DATABASE_URL', 'postgres://postgres:postgres@localhost/test', []],
  ['GOOGLE_APPLICATION_CREDENTIALS', '/home/runner/work/gha-creds-1a2b.json', []],
  ['USE_TOKEN', 'true', []],
  ['INPUT_GOAL', 'the tests pass', []],
  ['ACTIONS_ID_TOKEN_REQUEST_URL', 'https://example.com/token', []],
])('the secrets in %s=%j', (name, value, secrets) => expect(secretsIn({ [name]: value })).toEqual(secrets));
