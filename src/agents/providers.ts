import Anthropic from '@anthropic-ai/sdk';
import { oidcFederationProvider } from '@anthropic-ai/sdk/lib/credentials/oidc-federation';
import { Fault, messageOf } from '../goal/errors.ts';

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

const ANTHROPIC_API = 'https://api.anthropic.com';
const MB = 1024 * 1024;

/** The caller retries, around the whole stream and within the goal's time. */
const CLIENT = { maxRetries: 0 };

const DEFAULTS = {
  modelId: (model: string) => model,
  priceFactor: () => 1,
  structuredOutput: 'unsure',
  maxImageBytes: 5 * MB,
} as const;

export async function connectProvider(options: ProviderOptions): Promise<Provider> {
  return { anthropic, bedrock, vertex, foundry }[options.provider](new Settings(options));
}

/** Reads variables as workflows set them: a missing secret arrives as an empty string, a pasted one with spaces. */
class Settings {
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

function refuse(message: string, cause?: unknown): never {
  throw new Fault(message, { shared: true, cause });
}

function anthropic(settings: Settings): Provider {
  const baseURL = settings.url('ANTHROPIC_BASE_URL') ?? ANTHROPIC_API;
  const connect = (signIn: ConstructorParameters<typeof Anthropic>[0], signInRemedy: string): Provider => ({
    ...DEFAULTS,
    messages: new Anthropic({ ...CLIENT, baseURL, ...signIn }).messages,
    structuredOutput: 'yes',
    maxImageBytes: 10 * MB,
    signInRemedy,
  });
  const remedy = (source: string) =>
    `Check that ${source} holds a current key, and that its workspace may use this model.`;

  const key = settings.key('ANTHROPIC_API_KEY');
  if (key) return connect({ apiKey: key.value }, remedy(key.source));
  const authToken = settings.secret('ANTHROPIC_AUTH_TOKEN');
  if (authToken) return connect({ authToken }, remedy('`ANTHROPIC_AUTH_TOKEN`'));
  if (settings.get('ANTHROPIC_FEDERATION_RULE_ID')) {
    return connect(
      { credentials: federation(settings, baseURL) },
      'Check that the rule in `ANTHROPIC_FEDERATION_RULE_ID` matches this repository and event, and that `ANTHROPIC_ORGANIZATION_ID`, `ANTHROPIC_SERVICE_ACCOUNT_ID` and `ANTHROPIC_WORKSPACE_ID` belong to it.',
    );
  }
  return refuse(
    'There is no model key. Set the `anthropic-api-key` input or `ANTHROPIC_API_KEY`; a secret that does not exist arrives empty. To sign in without a key, set `ANTHROPIC_FEDERATION_RULE_ID` and `ANTHROPIC_ORGANIZATION_ID`.',
  );
}

function federation(settings: Settings, baseURL: string) {
  const { onSecret } = settings.options;
  const exchange = oidcFederationProvider({
    baseURL,
    fetch,
    identityTokenProvider: identityTokens(settings, ANTHROPIC_API),
    federationRuleId: settings.need('ANTHROPIC_FEDERATION_RULE_ID', 'the id of the federation rule'),
    organizationId: settings.need('ANTHROPIC_ORGANIZATION_ID', 'the id of the organization that holds the rule'),
    serviceAccountId: settings.get('ANTHROPIC_SERVICE_ACCOUNT_ID'),
    workspaceId: settings.get('ANTHROPIC_WORKSPACE_ID'),
  });
  return async () => {
    const access = await exchange();
    onSecret(access.token);
    return access;
  };
}

/** GitHub's token is good for one exchange, so each one asks for a new token. */
function identityTokens(settings: Settings, audience: string): () => Promise<string> {
  const { idToken, onSecret } = settings.options;
  const remedy =
    'Signing in without a key needs an OIDC token from GitHub. Give the job the permission `id-token: write`.';
  if (!idToken) refuse(remedy);
  return async () => {
    const token = await idToken(audience).catch((error) => refuse(`${remedy} (${messageOf(error)})`, error));
    onSecret(token);
    return token;
  };
}

async function bedrock(settings: Settings): Promise<Provider> {
  const awsRegion =
    settings.get('AWS_DEFAULT_REGION') && !settings.get('AWS_REGION')
      ? settings.need('AWS_DEFAULT_REGION', '')
      : settings.need('AWS_REGION', 'the region in which you use Bedrock');
  const baseURL = settings.url('ANTHROPIC_BEDROCK_BASE_URL') ?? `https://bedrock-runtime.${awsRegion}.amazonaws.com`;
  const { AnthropicBedrock } = await import('@anthropic-ai/bedrock-sdk');
  const apiKey = settings.secret('AWS_BEARER_TOKEN_BEDROCK') ?? null;
  const client = new AnthropicBedrock({ ...CLIENT, awsRegion, baseURL, apiKey });
  const modelId = (model: string) => (model.startsWith('claude-') ? `global.anthropic.${model}` : model);
  return {
    ...DEFAULTS,
    messages: client.messages,
    modelId,
    priceFactor: (model) => (/(?:^|\/)global\./.test(modelId(model)) ? 1 : 1.1),
    signInRemedy: 'Check the AWS credentials.',
  };
}

async function vertex(settings: Settings): Promise<Provider> {
  const { AnthropicVertex } = await import('@anthropic-ai/vertex-sdk');
  const client = new AnthropicVertex({ ...CLIENT, region: settings.need('CLOUD_ML_REGION', 'a region, or `global`') });
  return { ...DEFAULTS, messages: client.messages, signInRemedy: 'Check the Google credentials.' };
}

async function foundry(settings: Settings): Promise<Provider> {
  const { AnthropicFoundry } = await import('@anthropic-ai/foundry-sdk');
  const client = new AnthropicFoundry({ ...CLIENT, apiKey: settings.key('ANTHROPIC_FOUNDRY_API_KEY')?.value });
  return { ...DEFAULTS, messages: client.messages, signInRemedy: 'Check the Foundry key.' };
}
