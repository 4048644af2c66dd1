import type Anthropic from '@anthropic-ai/sdk';
import { Fault } from '../goal/errors.ts';

export interface Provider {
  messages: Pick<Anthropic['messages'], 'stream'>;
  /** The provider's id for a plain one. An id that is already in its form passes through. */
  modelId(model: string): string;
  /** What the provider charges, as a multiple of the list price. */
  priceFactor(model: string): number;
  /** `unsure`: a request with an output format may be refused. */
  structuredOutput: 'yes' | 'unsure';
  /** The largest image, measured in base64. */
  maxImageBytes: number;
  /** What to fix after a 401 or a 403. */
  signInRemedy: string;
}

export interface ProviderOptions {
  provider: 'anthropic' | 'bedrock' | 'vertex' | 'foundry';
  apiKey?: string;
  env: Record<string, string | undefined>;
  /** Asks GitHub for a new OIDC token. */
  idToken?: (audience: string) => Promise<string>;
  onSecret: (value: string) => void;
}

export const MB = 1_000_000;
export const REGIONAL_PRICE = 1.1;

/** The caller retries, around the whole stream and within the goal's time. */
export const CLIENT = { maxRetries: 0 };

export const DEFAULTS = {
  modelId: (model: string) => model,
  priceFactor: () => 1,
  structuredOutput: 'unsure',
  maxImageBytes: 5 * MB,
} as const;

/** Reads variables as workflows set them: a missing secret arrives as an empty string, a pasted one with spaces. */
export class Settings {
  constructor(readonly options: ProviderOptions) {}

  get(name: string): string | undefined {
    return this.options.env[name]?.trim() || undefined;
  }

  need(name: string, purpose: string): string {
    return this.get(name) ?? refuse(`\`${name}\` is not set. Set it in the step's \`env\` to ${purpose}.`);
  }

  url(name: string): string | undefined {
    const url = this.get(name);
    if (url && !(/^https?:\/\//i.test(url) && URL.canParse(url)))
      refuse(`\`${name}\` must be an http or https address.`);
    return url?.replace(/\/$/, '');
  }

  secret(name: string, value = this.get(name)): string | undefined {
    if (!value) return undefined;
    this.options.onSecret(value);
    // fetch would refuse the header, with an error that looks like a network failure.
    if (/[^!-~]/.test(value))
      refuse(`\`${name}\` holds a space, a line break or a character that no key has. Paste the key again.`);
    return value;
  }

  /** The `anthropic-api-key` input, or else the provider's own variable. */
  key(variable: string): { value: string; source: string } | undefined {
    const input = this.secret('anthropic-api-key', this.options.apiKey?.trim() ?? '');
    const value = input ?? this.secret(variable);
    return value ? { value, source: input ? 'the `anthropic-api-key` input' : `\`${variable}\`` } : undefined;
  }
}

export function refuse(message: string, cause?: unknown): never {
  throw new Fault(message, { shared: true, cause });
}
