import { APIError, CredentialsError } from '@anthropic-ai/sdk';
import { messageOf } from '../goal/errors.ts';

export type Diagnosis =
  | { kind: 'retry'; afterMs?: number }
  | { kind: 'fatal'; message: string; shared: boolean }
  | { kind: 'too-long' | 'stale-thinking' | 'bad-image' | 'bad-format' };

const SPEND_CAPS = ['enforced_spend_limit_reached', 'contract_spend_limit_reached'];
/** An error in the middle of a stream has a type and no status. */
const STATUSES: Record<string, number> = {
  invalid_request_error: 400,
  authentication_error: 401,
  billing_error: 402,
  permission_error: 403,
  not_found_error: 404,
  request_too_large: 413,
};

/** `input` names the input that chose the model. */
export function diagnose(error: unknown, about: { model: string; input: string; signInRemedy: string }): Diagnosis {
  const api = error instanceof APIError ? error : undefined;
  const said = api?.apiMessage ?? messageOf(error);
  // A refused token exchange is no APIError, and carries its status under another name.
  const status = api?.status ?? (error as { statusCode?: number }).statusCode ?? STATUSES[api?.type ?? ''];
  const fatal = (cause: string, remedy: string, shared = true): Diagnosis => ({
    kind: 'fatal',
    shared,
    message: `${cause} (${said}). ${remedy}`,
  });

  if (status === 401 || error instanceof CredentialsError) {
    return fatal('The model provider refused the credentials', about.signInRemedy);
  }
  if (status === 402 || /credit balance is too low/i.test(said)) {
    return fatal('The model account has no credit', 'Add credit under Plans & Billing in the Claude Console.');
  }
  if (SPEND_CAPS.includes(api?.errorCode ?? '') || /reached your specified .*usage limits/i.test(said)) {
    return fatal(
      'The model account has reached its spend limit',
      'Raise the limit in the Claude Console, or wait until it resets.',
    );
  }
  if (status === undefined || status >= 500 || [408, 409, 429].includes(status)) {
    return { kind: 'retry', afterMs: Number(api?.headers?.get('retry-after')) * 1000 || undefined };
  }
  if (/retention/i.test(said)) {
    return fatal(
      `\`${about.model}\` needs data retention that this organization has switched off`,
      `Set \`${about.input}\` to \`claude-opus-5-5\`, which has no such need, or turn on 30-day retention.`,
    );
  }
  if (status === 404 || /model identifier is invalid/i.test(said)) {
    return fatal(
      `The model \`${about.model}\` is unknown`,
      `Set \`${about.input}\` to a model that the account can use.`,
    );
  }
  if (status === 403) return fatal(`The account may not use \`${about.model}\``, about.signInRemedy);
  if (status === 413 || /(prompt|input) is too long|request_json_values_limit/i.test(`${said} ${api?.errorCode}`)) {
    return { kind: 'too-long' };
  }
  if (/bound to a different conversation/i.test(said)) return { kind: 'stale-thinking' };
  if (/\bimage\b/i.test(said)) return { kind: 'bad-image' };
  if (/output_config|json_schema|structured output/i.test(said)) return { kind: 'bad-format' };
  return fatal('The model provider refused a request', 'If this happens again, report it to Goalpost.', false);
}
