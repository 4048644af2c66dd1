import type Anthropic from '@anthropic-ai/sdk';

/** US dollars for a million tokens. */
export interface Price {
  input: number;
  output: number;
  write5m: number;
  write1h: number;
  read: number;
}

interface Listing {
  price: Price;
  /** A higher tier, for the whole call, once the prompt passes a size. */
  long?: { over: number; price: Price };
  context?: number;
}

function price(input: number, output: number, read: number): Price {
  return { input, output, read, write5m: input * 1.25, write1h: input * 2 };
}

const LISTINGS: Record<string, Listing> = {
  'claude-fable-5-2': { price: price(8, 40, 0.2) },
  'claude-fable-5-1': { price: price(10, 50, 0.25) },
  'claude-opus-5-6': { price: price(4, 20, 0.2) },
  'claude-opus-5-5': { price: price(4, 20, 0.2) },
  'claude-opus-5': { price: price(5, 25, 0.5) },
  'claude-opus-4-8': { price: price(5, 25, 0.5) },
  'claude-sonnet-5-6': { price: price(2, 10, 0.1) },
  'claude-sonnet-5-5': { price: price(2, 10, 0.1) },
  'claude-sonnet-5': { price: price(2, 10, 0.2) },
  'claude-haiku-5-5': { price: price(0.1, 0.5, 0.01), long: { over: 100_000, price: price(0.5, 2.5, 0.05) } },
  'claude-haiku-4-5': { price: price(1, 5, 0.1), context: 200_000 },
};

const highest = (part: keyof Price): number => Math.max(...Object.values(LISTINGS).map(({ price }) => price[part]));
const UNKNOWN: Listing = { price: price(highest('input'), highest('output'), highest('read')) };

/** Finds the model inside a provider's id or a dated one. */
function listingOf(model: string): Listing | undefined {
  return LISTINGS[/claude-[a-z]+-\d+(?:-\d{1,2}(?!\d))?/.exec(model)?.[0] ?? ''];
}

export function hasPrice(model: string): boolean {
  return listingOf(model) !== undefined;
}

export function priceOf(model: string, promptTokens: number): Price {
  const { price, long } = listingOf(model) ?? UNKNOWN;
  return long && promptTokens > long.over ? long.price : price;
}

export function contextOf(model: string): number {
  return listingOf(model)?.context ?? 1_000_000;
}

export function promptTokensOf(usage: Anthropic.Usage): number {
  return usage.input_tokens + (usage.cache_creation_input_tokens ?? 0) + (usage.cache_read_input_tokens ?? 0);
}

export function costOf(model: string, usage: Anthropic.Usage): number {
  const rate = priceOf(model, promptTokensOf(usage));
  const hourly = usage.cache_creation?.ephemeral_1h_input_tokens ?? 0;
  const writes = hourly * rate.write1h + ((usage.cache_creation_input_tokens ?? 0) - hourly) * rate.write5m;
  const reads = (usage.cache_read_input_tokens ?? 0) * rate.read;
  return (usage.input_tokens * rate.input + writes + reads + usage.output_tokens * rate.output) / 1e6;
}

/** On the high side for English and code, and about right for other scripts. */
export function estimateTokens(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / 3);
}
