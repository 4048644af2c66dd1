import * as z from 'zod';
import { Fault } from './goal/errors.ts';

/** Inputs that the action and the CLI share, by their public names. Empty means the default. */
export type Inputs = (name: string) => string;

/** Within a YAML block, a comment and a list's dash are text, but people mean them as YAML does. */
export const lines = z.string().transform((text) =>
  text
    .split(/[\r\n]+/)
    .map((line) => line.trim().replace(/^-\s+/, ''))
    .filter((line) => line && !line.startsWith('#')),
);

/** Names and hosts hold no spaces or commas, so people separate them either way. */
export const words = lines.transform((given) =>
  given.flatMap((line) => line.replace(/\s#.*/, '').split(/[\s,]+/)).filter(Boolean),
);

export function choice<const T extends [string, ...string[]]>(...values: T): z.ZodType<T[number], string> {
  return z
    .string()
    .transform((text) => text.toLowerCase() || values[0])
    .pipe(z.enum(values, `one of ${values.join(', ')}`));
}

export function positive(fallback: number, { whole = false, unit = '' } = {}): z.ZodType<number, string> {
  const wanted = whole ? 'a whole number above zero' : `a number above zero, such as ${fallback} or 2.5`;
  return z
    .string()
    .transform((text) => (text ? text.normalize('NFKC').replace(unit, '').trim() : String(fallback)))
    .pipe(z.string().regex(whole ? /^\d+(\.0+)?$/ : /^\d*\.?\d+$/, wanted))
    .transform(Number)
    .pipe(z.number(wanted).positive(wanted));
}

export function read<T>(inputs: Inputs, name: string, schema: z.ZodType<T, string>): T {
  const text = inputs(name).trim();
  const parsed = schema.safeParse(text);
  if (parsed.success) return parsed.data;
  throw new Fault(`\`${name}\` must be ${parsed.error.issues[0]?.message}, but is ${JSON.stringify(text)}.`, {
    shared: true,
  });
}

export interface Settings {
  apiKey: string;
  provider: 'anthropic' | 'bedrock' | 'vertex' | 'foundry';
  model: string;
  evaluatorModel: string;
  ceilings: { turns: number; minutes: number; usd: number };
  /** Always part of the contract. */
  given: { checks: string[]; setup: string[]; build: string[]; protected: string[] };
  allowedHosts: string[];
  passEnv: string[];
  sandbox: boolean;
}

export function readSettings(inputs: Inputs): Settings {
  return {
    apiKey: inputs('anthropic-api-key').trim(),
    provider: read(inputs, 'provider', choice('anthropic', 'bedrock', 'vertex', 'foundry')),
    model: inputs('model').trim() || 'claude-opus-5-6',
    evaluatorModel: inputs('evaluator-model').trim() || 'claude-haiku-5-5',
    ceilings: {
      turns: read(inputs, 'max-turns', positive(20, { whole: true })),
      minutes: read(inputs, 'max-minutes', positive(60)),
      usd: read(inputs, 'max-cost', positive(10, { unit: '$' })),
    },
    given: {
      checks: read(inputs, 'checks', lines),
      setup: read(inputs, 'setup', lines),
      build: read(inputs, 'build', lines),
      protected: read(inputs, 'protected', lines),
    },
    allowedHosts: read(inputs, 'allowed-hosts', words),
    passEnv: read(inputs, 'pass-env', words),
    // Some YAML tools rewrite a bare on or off as true or false.
    sandbox: ['on', 'true'].includes(read(inputs, 'sandbox', choice('on', 'off', 'true', 'false'))),
  };
}
