const bound = {
  context: 1_000_000,
  output: 128_000,
  minimumPrefix: 512,
  thinks: true,
  thinking: ['adaptive'],
  binds: true,
};
const free = { ...bound, thinking: ['adaptive', 'disabled'], forcedTools: true, binds: false };

/** Prices are dollars per million tokens: input, output, 5-minute write, 1-hour write, read. */
export const MODELS = {
  'claude-opus-5-6': { ...bound, prices: [4, 20, 5, 8, 0.2] },
  'claude-opus-5-5': { ...bound, prices: [4, 20, 5, 8, 0.2] },
  'claude-sonnet-5-6': { ...bound, prices: [2, 10, 2.5, 4, 0.1] },
  'claude-sonnet-5-5': { ...bound, thinking: ['adaptive', 'between_tools'], prices: [2, 10, 2.5, 4, 0.1] },
  'claude-fable-5-2': { ...bound, prices: [8, 40, 10, 16, 0.2] },
  'claude-fable-5-1': { ...bound, prices: [10, 50, 12.5, 20, 0.25] },
  'claude-haiku-5-5': { ...free, binds: true, prices: [0.1, 0.5, 0.125, 0.2, 0.01], dearerAbove: 100_000 },
  'claude-opus-5': { ...free, prices: [5, 25, 6.25, 10, 0.5] },
  'claude-opus-4-8': { ...free, thinks: false, minimumPrefix: 1024, prices: [5, 25, 6.25, 10, 0.5] },
  'claude-sonnet-5': { ...free, minimumPrefix: 1024, prices: [2, 10, 2.5, 4, 0.2] },
  'claude-haiku-4-5': {
    ...free,
    context: 200_000,
    output: 64_000,
    minimumPrefix: 4096,
    thinks: false,
    thinking: ['enabled', 'disabled'],
    prefill: true,
    noEffort: true,
    prices: [1, 5, 1.25, 2, 0.1],
  },
};

export function promptTokens(usage) {
  return usage.input_tokens + usage.cache_creation_input_tokens + usage.cache_read_input_tokens;
}

export function price(model, usage) {
  const [input, output, write5m, write1h, read] = model.prices;
  const factor = (promptTokens(usage) > model.dearerAbove ? 5 : 1) / 1e6;
  const hour = usage.cache_creation.ephemeral_1h_input_tokens;
  const writes = (usage.cache_creation_input_tokens - hour) * write5m + hour * write1h;
  const inputUsd = (usage.input_tokens * input + writes + usage.cache_read_input_tokens * read) * factor;
  return { inputUsd, usd: inputUsd + usage.output_tokens * output * factor };
}
