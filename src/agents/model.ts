import { setTimeout as sleep } from 'node:timers/promises';
import type Anthropic from '@anthropic-ai/sdk';
import type { Budget } from '../goal/budget.ts';
import { Fault, messageOf } from '../goal/errors.ts';
import type { Emit, Role } from '../goal/events.ts';
import { type Diagnosis, diagnose } from './api-errors.ts';
import { costOf, type Price, priceOf, promptTokensOf } from './prices.ts';
import type { Provider } from './providers.ts';

export type Block = Anthropic.ContentBlockParam;

export interface Message {
  role: 'user' | 'assistant';
  content: Block[];
}

export interface Prompt {
  system: string;
  messages: Message[];
  tools?: Anthropic.ToolUnion[];
  schema?: Record<string, unknown>;
  maxTokens: number;
  /** For the budget: the tokens expected from the cache, and the rest. */
  size: { cached: number; fresh: number };
  /** How long its cache markers last. */
  ttl?: '5m' | '1h';
}

/** A refusal that the caller can mend by changing its prompt. */
export class BadPrompt extends Fault {
  constructor(
    readonly kind: Exclude<Diagnosis['kind'], 'retry' | 'fatal'>,
    message: string,
  ) {
    const remedy =
      kind === 'too-long' ? 'Shorten the request, or choose a model with a larger context' : 'Try another model';
    super(`The model provider refused a request (${message}). ${remedy}.`);
  }
}

export interface ModelOptions {
  provider: Provider;
  name: string;
  role: Role;
  budget: Budget;
  emit: Emit;
  signal: AbortSignal;
  /** Images that the API would not take. Shared between roles, so that each is refused once. */
  brokenImages: Set<string>;
}

const MAX_OUTAGE_MS = 15 * 60_000;
const MAX_BACKOFF_MS = 60_000;
/** The time that a verdict may take when the limit has run out. */
const VERDICT_GRACE_MS = 120_000;
const SYSTEM_AND_TOOLS_TOKENS = 2500;
const CACHE_MS = { '5m': 5 * 60_000, '1h': 60 * 60_000 };

/** One role's access to a model: every call is budgeted, retried and billed here. */
export class Model {
  #cachedUntil = 0;

  constructor(readonly options: ModelOptions) {}

  /** Dollars a token. */
  rate(part: keyof Price, promptTokens: number): number {
    const { name, provider } = this.options;
    return (priceOf(name, promptTokens)[part] * provider.priceFactor(name)) / 1e6;
  }

  async call(prompt: Prompt): Promise<Anthropic.Message> {
    const { name, role, provider, budget, emit, signal } = this.options;
    const started = Date.now();
    const ownMs = role === 'evaluator' ? Math.max(budget.msLeft(), VERDICT_GRACE_MS) : budget.workMsLeft();
    const timeUp = AbortSignal.timeout(Math.max(0, Math.ceil(ownMs)));
    let failingSince: number | undefined;
    for (let attempt = 0; ; attempt++) {
      signal.throwIfAborted();
      const maxTokens = this.#allow(prompt);
      try {
        const sent = Date.now();
        const reply = await this.#stream(prompt, maxTokens, AbortSignal.any([signal, timeUp]));
        this.#cachedUntil = sent + CACHE_MS[prompt.ttl ?? '5m'];
        return reply;
      } catch (error) {
        signal.throwIfAborted();
        if (timeUp.aborted) throw budget.stop('minutes');
        const input = role === 'evaluator' ? 'evaluator-model' : 'model';
        const diagnosis = diagnose(error, { model: name, input, signInRemedy: provider.signInRemedy });
        if (diagnosis.kind === 'fatal') throw new Fault(diagnosis.message, { shared: diagnosis.shared });
        if (diagnosis.kind === 'bad-image' && this.#dropImages(prompt, messageOf(error))) continue;
        if (diagnosis.kind !== 'retry') throw new BadPrompt(diagnosis.kind, messageOf(error));

        const wait = diagnosis.afterMs ?? Math.min(MAX_BACKOFF_MS, 500 * 2 ** attempt) * (1 + Math.random() / 4);
        const now = Date.now();
        failingSince ??= now;
        if (now + wait >= Math.min(started + ownMs, failingSince + MAX_OUTAGE_MS)) {
          budget.refund(now - started);
          throw new Fault(`The model provider stayed unavailable (${messageOf(error)}). Try again later.`, {
            shared: true,
          });
        }
        emit({
          type: 'info',
          text: `Model call failed (${messageOf(error)}). Trying again in ${Math.ceil(wait / 1000)} s.`,
        });
        await sleep(wait, undefined, { signal });
      }
    }
  }

  #allow({ size, tools, maxTokens, ttl = '5m' }: Prompt): number {
    // Until a reply has measured the prompt, its size is that of the messages alone.
    const total = size.fresh + (size.cached || (tools ? SYSTEM_AND_TOOLS_TOKENS : 0));
    const cached = Date.now() < this.#cachedUntil ? size.cached : 0;
    return this.options.budget.allow({
      inputUsd: cached * this.rate('read', total) + (total - cached) * this.rate(`write${ttl}`, total),
      usdPerOutputToken: this.rate('output', total),
      wantedTokens: maxTokens,
      judging: this.options.role === 'evaluator',
    });
  }

  async #stream(
    { system, messages, tools, schema }: Prompt,
    maxTokens: number,
    signal: AbortSignal,
  ): Promise<Anthropic.Message> {
    const { provider, name, brokenImages } = this.options;
    const usable = (block: Block): boolean => !brokenImages.has(imageData(block) ?? '');
    const stream = provider.messages.stream(
      {
        model: provider.modelId(name),
        max_tokens: maxTokens,
        system,
        messages: messages.map(({ role, content }) => ({ role, content: content.filter(usable) })),
        tools,
        output_config: schema && { format: { type: 'json_schema', schema } },
      },
      { signal },
    );
    // A stream that breaks is billed for what it had used by then.
    let usage: Anthropic.Usage | undefined;
    stream.on('streamEvent', (_event, snapshot) => {
      usage = snapshot.usage;
    });
    try {
      return await stream.finalMessage();
    } finally {
      if (usage) this.#bill(usage);
    }
  }

  #bill(usage: Anthropic.Usage): void {
    const { name, role, provider, budget, emit } = this.options;
    const usd = costOf(name, usage) * provider.priceFactor(name);
    const charge = { usd, inputTokens: promptTokensOf(usage), outputTokens: usage.output_tokens };
    budget.charge(charge);
    emit({ type: 'call', role, model: name, ...charge });
  }

  /** Drops the image that the error points at, or all of them if it points at none. */
  #dropImages({ messages }: Prompt, said: string): boolean {
    const { brokenImages, emit } = this.options;
    const sent = (messages[0]?.content ?? []).filter((block) => !brokenImages.has(imageData(block) ?? ''));
    const named = sent[Number(/content\.(\d+)\.image/.exec(said)?.[1])];
    const images = (named ? [named] : sent).flatMap((block) => imageData(block) ?? []);
    for (const data of images) brokenImages.add(data);
    if (images.length > 0)
      emit({ type: 'note', text: `The model could not read ${images.length} attached image(s), which were skipped.` });
    return images.length > 0;
  }
}

function imageData(block: Block): string | undefined {
  return block.type === 'image' && block.source.type === 'base64' ? block.source.data : undefined;
}

/** The API refuses lone surrogates, which any cut can leave. */
export function textBlock(text: string): Anthropic.TextBlockParam {
  return { type: 'text', text: text.toWellFormed() };
}

export function textOf(message: Anthropic.Message): string {
  return message.content
    .flatMap((block) => (block.type === 'text' ? block.text : []))
    .join('')
    .trim();
}

export function refusalOf(role: Role, message: Anthropic.Message): Fault {
  const category = message.stop_details?.category;
  const input = role === 'evaluator' ? 'evaluator-model' : 'model';
  return new Fault(
    `The ${role} model refused to answer${category ? ` (${category})` : ''}. Reword the goal, or set \`${input}\` to another model.`,
  );
}
