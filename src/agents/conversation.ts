import type Anthropic from '@anthropic-ai/sdk';
import { type Block, type Message, type Model, type Prompt, textBlock } from './model.ts';
import { contextOf, estimateTokens, promptTokensOf } from './prices.ts';

/** Below this size a restart saves too little to be worth what the worker forgets. */
const MIN_RESTART_TOKENS = 40_000;
/** In the middle of a turn it forgets more, so the history is carried further. */
const MID_TURN_RESTART_TOKENS = 120_000;
/** What a restart costs: the notes, and the files that the worker reads again. */
const RESTART = { output: 1000, reread: 6000 };

/** An append-only history, as thinking blocks and the prompt cache both demand. */
export class Conversation {
  readonly #messages: Message[];
  readonly #briefLength: number;
  /** The size of the history when the model last answered, and what has been added since. */
  #size = { cached: 0, fresh: 0 };
  #firstSize = 0;
  #carriedUsd = 0;

  constructor(
    private readonly model: Model,
    brief: Block[],
  ) {
    this.#messages = [{ role: 'user', content: [] }];
    this.#briefLength = brief.length;
    this.add(...brief);
  }

  get isNew(): boolean {
    return this.#messages.length === 1;
  }

  /** What the model was sent in the last two messages, which is near enough to refer back to. */
  get latest(): string[] {
    return this.#messages
      .filter(({ role }) => role === 'user')
      .slice(-2)
      .flatMap(({ content }) => content)
      .map((block) => (block.type === 'text' ? block.text : block.type === 'tool_result' && block.content))
      .filter((text) => typeof text === 'string');
  }

  add(...blocks: Block[]): void {
    if (this.#messages.at(-1)?.role !== 'user') this.#messages.push({ role: 'user', content: [] });
    this.#messages.at(-1)?.content.push(...blocks);
    this.#size.fresh += estimateTokens(JSON.stringify(blocks.filter(({ type }) => type !== 'image')));
  }

  say(text: string): void {
    this.add(textBlock(text));
  }

  accept({ content, usage }: Anthropic.Message): void {
    const promptTokens = promptTokensOf(usage);
    this.#firstSize ||= promptTokens;
    this.#carriedUsd += (promptTokens - this.#firstSize) * this.model.rate('read', promptTokens);
    this.#size = { cached: promptTokens, fresh: usage.output_tokens };
    // The API can return empty text, and then refuses it.
    const kept = content.filter((block) => block.type !== 'text' || block.text.trim()) as Block[];
    if (kept.some(({ type }) => type === 'text' || type === 'tool_use'))
      this.#messages.push({ role: 'assistant', content: kept });
  }

  /** Restarts once carrying the history has cost as much as a restart, which keeps the cost of a turn flat. */
  shouldRestart(betweenTurns: boolean): boolean {
    const { cached, fresh } = this.#size;
    if (this.isNew || cached < MIN_RESTART_TOKENS) return false;
    if (cached + fresh > contextOf(this.model.options.name) * 0.7) return true;
    const restartUsd =
      RESTART.output * this.model.rate('output', cached) + RESTART.reread * this.model.rate('write5m', cached);
    return (betweenTurns || cached >= MID_TURN_RESTART_TOKENS) && this.#carriedUsd >= restartUsd;
  }

  /** Takes back the last exchange, which leaves a history that is known to fit. */
  rewind(): void {
    if (this.#messages.at(-1)?.role === 'user' && !this.isNew) this.#messages.pop();
    if (!this.isNew) this.#messages.pop();
    this.#size.fresh = 0;
  }

  dropThinking(): void {
    for (const message of this.#messages) {
      message.content = message.content.filter(({ type }) => type !== 'thinking' && type !== 'redacted_thinking');
    }
  }

  /** Marks the brief, which outlives a restart, and the end of the history. */
  prompt(ttl: '5m' | '1h'): Pick<Prompt, 'messages' | 'size'> {
    const marker = ttl === '1h' ? { type: 'ephemeral', ttl } : { type: 'ephemeral' };
    const messages = this.#messages.map(({ role, content }, index, all) => ({
      role,
      content: content.map((block, at) => {
        const marked =
          (index === 0 && at === this.#briefLength - 1) || (index === all.length - 1 && at === content.length - 1);
        return marked ? ({ ...block, cache_control: marker } as Block) : block;
      }),
    }));
    return { messages, size: { ...this.#size } };
  }
}
