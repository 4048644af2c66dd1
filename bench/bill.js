import { MODELS, promptTokens } from '../test/support/model/catalog.js';
import { flatten } from '../test/support/model/prompt.js';

/** Tokens that the API adds and a request does not show: the bash and editor tools, and the preamble to any tools. */
export const UNSEEN = { builtInTools: 245 + 700, preamble: 346 };

export const sum = (values) => values.reduce((total, value) => total + value, 0);
export const mean = (values) => sum(values) / values.length;
export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

const hasTools = ({ body }) => Boolean(body.tools?.length);

/**
 * A request's input cost. The peer spells its tools out and is billed for them, so the built-in ones are billed too:
 * written to the cache when the request read nothing from it, and read otherwise.
 */
export function inputUsd(request) {
  const [, , write, , read] = MODELS[request.body.model].prices;
  const rate = request.usage.cache_read_input_tokens > 0 ? read : write;
  return request.inputUsd + (hasTools(request) ? (UNSEEN.builtInTools * rate) / 1e6 : 0);
}

/** Output is the script's and is not compared, except for hand-over notes, which only Goalpost asks for. */
export function fullUsd(request) {
  return inputUsd(request) + (request.role === 'handOver' ? request.usd - request.inputUsd : 0);
}

export function billOf(requests) {
  return {
    calls: requests.filter(({ role }) => role === 'worker').length,
    restarts: requests.filter(({ role }) => role === 'handOver').length,
    tokens: sum(requests.map((request) => promptTokens(request.usage) + (hasTools(request) ? UNSEEN.builtInTools : 0))),
    usd: sum(requests.map(inputUsd)),
    fullUsd: sum(requests.map(fullUsd)),
  };
}

/** The system prompt and the tools of the worker's first request. */
export function fixedTokens(requests) {
  const { body } = requests.find(({ role }) => role === 'worker');
  return sum(flatten({ ...body, messages: [] }).map(({ tokens }) => tokens));
}
