import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { sendJson, serve } from '../loopback.js';
import { buildMessage, sendError, sendMessage } from './answer.js';
import { useCache } from './cache.js';
import { MODELS, price, promptTokens } from './catalog.js';
import { countTokens, flatten, plainText } from './prompt.js';
import { Player, roleOf } from './script.js';
import { apiError } from './steps.js';
import { requestProblem } from './validate.js';

export const DUMMY_KEY = 'sk-ant-dummy-key-for-the-scripted-model';

/** A scripted Messages API on loopback. test/support/README.md describes scripts and options. */
export async function startModel(script = {}, options = {}) {
  const model = new ScriptedModel(options);
  model.play(script);
  const { url, close } = await serve(
    (...args) => model.handle(...args),
    (crash) => model.violations.push(crash),
  );
  return Object.assign(model, { url, close });
}

class ScriptedModel {
  key = DUMMY_KEY;
  requests = [];
  exchanges = [];
  /** Requests that the real API would refuse as malformed, and crashes of a script. */
  violations = [];
  #options;
  #player;
  #memory = {};
  #cache = new Map();
  #accessTokens = new Map();
  #offset = 0;

  constructor(options) {
    this.#options = { roleOf, tokenSeconds: 600, ...options };
  }

  /** Replaces the script. The record and the cache stay. */
  play(script) {
    this.#player = new Player(script, this.#memory);
  }

  /** Ages the cache and federated tokens. */
  advance(seconds) {
    this.#offset += seconds * 1000;
  }

  by(role) {
    return this.requests.filter((request) => request.role === role);
  }

  bill(requests = this.requests) {
    const billed = requests.filter((request) => request.usage);
    const sum = (part) => billed.reduce((total, request) => total + part(request), 0);
    return {
      calls: billed.length,
      usd: sum((request) => request.usd),
      inputUsd: sum((request) => request.inputUsd),
      inputTokens: sum((request) => promptTokens(request.usage)),
      outputTokens: sum((request) => request.usage.output_tokens),
    };
  }

  async handle({ method, url, headers }, response, bytes) {
    const path = url.split('?')[0];
    const refuse = (...args) => sendError(response, apiError(...args).error);
    if (path.endsWith('/v1/oauth/token')) return this.#exchange(response, JSON.parse(bytes));
    if (bytes.length > 32 * 2 ** 20) return refuse(413, 'Request exceeds the maximum size');
    if (method === 'POST' && /\/v1\/messages(\/count_tokens)?$/.test(path)) {
      return this.#message(response, { path, headers, body: JSON.parse(bytes) });
    }
    if (!this.#authorized(headers)) return refuse(401, 'Invalid bearer token');
    const id = /\/v1\/models\/(.+)/.exec(path)?.[1];
    const model = this.#model(id);
    if (!model) return refuse(404, id ? `model: ${id}` : 'Not found');
    return sendJson(response, 200, {
      type: 'model',
      id,
      max_input_tokens: model.context,
      max_tokens: model.output,
      capabilities: null,
    });
  }

  #now() {
    return Date.now() + this.#offset;
  }

  #model(id) {
    const custom = this.#options.models?.[id];
    return custom ? { ...(MODELS[id] ?? MODELS['claude-opus-5-6']), ...custom } : MODELS[id];
  }

  #authorized(headers) {
    const key = headers['x-api-key'] ?? headers.authorization?.replace(/^Bearer /, '');
    return key === this.key || this.#accessTokens.get(key) > this.#now();
  }

  #exchange(response, body) {
    const { identityTokens, tokenSeconds } = this.#options;
    const fresh = !this.exchanges.some((earlier) => earlier.assertion === body.assertion);
    const granted =
      fresh &&
      Boolean(body.federation_rule_id && body.organization_id) &&
      (identityTokens?.has(body.assertion) ?? true);
    const access_token = granted ? `sk-ant-oat01-${randomUUID()}` : undefined;
    this.exchanges.push({ ...body, granted, access_token });
    if (!granted) return sendError(response, apiError(401, 'Authentication failed').error);
    this.#accessTokens.set(access_token, this.#now() + tokenSeconds * 1000);
    return sendJson(response, 200, { access_token, token_type: 'Bearer', expires_in: tokenSeconds });
  }

  #refusal({ body, headers, row, model }) {
    if (!this.#authorized(headers)) return apiError(401, 'Invalid bearer token');
    if (!model) return apiError(404, `model: ${body.model}`);
    const problem = requestProblem({ body, headers, row, model });
    // A client cannot always know the size of its prompt beforehand.
    if (problem && !problem.startsWith('prompt is too long')) this.violations.push(problem);
    return problem ? apiError(400, problem) : undefined;
  }

  async #message(response, { path, headers, body }) {
    const [row, model, now] = [flatten(body), this.#model(body.model), this.#now()];
    if (path.endsWith('count_tokens')) return sendJson(response, 200, { input_tokens: countTokens(body, row) });
    const request = {
      ...{ body, headers, role: this.#options.roleOf(body), time: Date.now(), tokens: countTokens(body, row) },
      get text() {
        return [body.system, ...body.messages.map((message) => message.content)].map(plainText).join('\n');
      },
      get last() {
        return plainText(body.messages.at(-1).content);
      },
    };
    this.requests.push(request);
    const step = this.#refusal({ body, headers, row, model }) ?? (await this.#player.next(request));
    if (step.delay) await sleep(step.delay, undefined, { ref: false });
    if (step.hang) return undefined;
    request.status = step.error?.status ?? 200;
    if (step.error) return sendError(response, step.error);
    const inputUsage = useCache(this.#cache, { body, row, model, now });
    const message = buildMessage(step, { body, row, model, inputUsage });
    const usage = step.broken ? { ...message.usage, output_tokens: 1 } : message.usage;
    Object.assign(request, { reply: message, usage, ...price(model, usage) });
    return sendMessage(response, message, { stream: body.stream, broken: step.broken });
  }
}
