/** One scripted reply, as opposed to a plain object, which is a structured answer. */
export class Step {
  constructor(fields) {
    Object.assign(this, fields);
  }
}

/** Fields: `text`, `calls`, `json`, `thinking`, `stop`, `usage`, `delay` (ms), `hang`, `broken`, `error`. */
export const reply = (fields) => new Step(fields);

export const call = (name, input) => reply({ calls: [{ name, input }] });
export const bash = (command) => call('bash', { command });
const editor = (input) => call('str_replace_based_edit_tool', input);
export const view = (path, view_range) => editor({ command: 'view', path, view_range });
export const create = (path, file_text) => editor({ command: 'create', path, file_text });
export const edit = (path, old_str, new_str) => editor({ command: 'str_replace', path, old_str, new_str });
export const insert = (path, insert_line, insert_text) => editor({ command: 'insert', path, insert_line, insert_text });
export const giveUp = (reason) => call('give_up', { reason });
export const demonstrate = (command) => call('demonstrate', { command });
export const together = (...steps) => reply({ calls: steps.flatMap((step) => step.calls) });

/** Plain text: a closing remark from the worker, or an answer that ignores the schema from the others. */
export const say = (text) => reply({ text });

/** A step or a structured answer with more fields, such as `{ usage }`, `{ delay }` or `{ stop }`. */
export const withFields = (step, fields) => reply({ ...(step instanceof Step ? step : { json: step }), ...fields });

export const hang = () => reply({ hang: true });

/** `cut` drops the connection, `error` sends an error event, `unfinished` ends early, `silent` stalls. */
export const broken = (how = 'cut') => reply({ broken: how, text: 'This reply does not arrive whole.' });

const TYPES = {
  400: 'invalid_request_error',
  401: 'authentication_error',
  402: 'billing_error',
  403: 'permission_error',
  404: 'not_found_error',
  413: 'request_too_large',
  429: 'rate_limit_error',
  504: 'timeout_error',
  529: 'overloaded_error',
};

export function apiError(status, message = 'Something went wrong', { code, headers } = {}) {
  return reply({ error: { status, type: TYPES[status] ?? 'api_error', message, code, headers } });
}

export const overloaded = () => apiError(529, 'Overloaded');
export const rateLimited = (seconds = 1) =>
  apiError(429, 'Rate limit exceeded', { headers: { 'retry-after': seconds } });
export const noCredit = () => apiError(400, 'Your credit balance is too low to access the Anthropic API.');
export const spendLimit = () => apiError(400, 'You have reached your specified workspace API usage limits.');
export const spendCap = () => apiError(429, 'Spend limit reached', { code: 'enforced_spend_limit_reached' });
