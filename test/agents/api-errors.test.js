import { APIConnectionError, APIError } from '@anthropic-ai/sdk';
import { expect, test } from 'vitest';
import { diagnose } from '../../src/agents/api-errors.ts';

const kindOf = (error) => diagnose(error, { model: 'a-model', input: 'model', signInRemedy: '' }).kind;

test.for([
  ['overloaded_error', 'Overloaded', 'retry'],
  ['api_error', 'Internal server error', 'retry'],
  ['rate_limit_error', 'Slow down', 'retry'],
  ['authentication_error', 'Invalid bearer token', 'fatal'],
  ['invalid_request_error', 'Output blocked', 'fatal'],
  ['invalid_request_error', 'prompt is too long: 2 tokens > 1 maximum', 'too-long'],
])('%s (%s) in the middle of a stream: %s', ([type, message, kind]) => {
  const body = { type: 'error', error: { type, message } };
  expect(kindOf(new APIError(undefined, body, undefined, new Headers(), type))).toBe(kind);
});

test('a lost connection is retried', () => {
  expect(kindOf(new APIConnectionError({ message: 'Connection error.' }))).toBe('retry');
});
