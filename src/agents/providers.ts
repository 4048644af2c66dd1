import { readFile } from 'node:fs/promises';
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
const MB = 1_000_000;
const REGIONAL_PRICE = 1.1;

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

async function anthropic(settings: Settings): Promise<Provider> {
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
      { credentials: await federation(settings, baseURL) },
      'Check that the rule in `ANTHROPIC_FEDERATION_RULE_ID` matches this repository and event, and that `ANTHROPIC_ORGANIZATION_ID`, `ANTHROPIC_SERVICE_ACCOUNT_ID` and `ANTHROPIC_WORKSPACE_ID` belong to it.',
    );
  }
  return refuse(
    'There is no model key. Set the `anthropic-api-key` input or `ANTHROPIC_API_KEY`; a secret that does not exist arrives empty. To sign in without a key, set `ANTHROPIC_FEDERATION_RULE_ID` and `ANTHROPIC_ORGANIZATION_ID`.',
  );
}

async function federation(settings: Settings, baseURL: string) {
  const exchange = oidcFederationProvider({
    baseURL,
    fetch,
    federationRuleId: settings.need('ANTHROPIC_FEDERATION_RULE_ID', 'the id of the federation rule'),
    organizationId: settings.need('ANTHROPIC_ORGANIZATION_ID', 'the id of the organization that holds the rule'),
    serviceAccountId: settings.get('ANTHROPIC_SERVICE_ACCOUNT_ID'),
    workspaceId: settings.get('ANTHROPIC_WORKSPACE_ID'),
    // A token is good for one exchange, so each one asks for a new token.
    identityTokenProvider: () => identityToken(settings),
  });
  await identityToken(settings).catch((error) =>
    refuse(
      `Signing in without a key needs an OIDC token (${messageOf(error)}). Give the job the permission \`id-token: write\`, or set \`ANTHROPIC_IDENTITY_TOKEN_FILE\`.`,
      error,
    ),
  );
  return async () => {
    const access = await exchange();
    settings.options.onSecret(access.token);
    return access;
  };
}

async function identityToken(settings: Settings): Promise<string> {
  const { idToken, onSecret } = settings.options;
  const file = settings.get('ANTHROPIC_IDENTITY_TOKEN_FILE');
  const token = file ? (await readFile(file, 'utf8')).trim() : await idToken?.(ANTHROPIC_API);
  if (!token) throw new Error('there is none');
  onSecret(token);
  return token;
}

async function bedrock(settings: Settings): Promise<Provider> {
  const awsRegion =
    settings.get('AWS_REGION') ??
    settings.get('AWS_DEFAULT_REGION') ??
    settings.need('AWS_REGION', 'your Bedrock region');
  const baseURL = settings.url('ANTHROPIC_BEDROCK_BASE_URL') ?? `https://bedrock-runtime.${awsRegion}.amazonaws.com`;
  // The input is not taken here: left over from another provider, it would override the job's AWS role.
  const apiKey = settings.secret('AWS_BEARER_TOKEN_BEDROCK') ?? null;
  const credentials = apiKey ? undefined : await awsCredentials(settings);
  const providerChainResolver = credentials && (async () => credentials);
  const { AnthropicBedrock } = await import('@anthropic-ai/bedrock-sdk');
  const modelId = (model: string) => (model.startsWith('claude-') ? `global.anthropic.${model}` : model);
  return {
    ...DEFAULTS,
    messages: new AnthropicBedrock({ ...CLIENT, awsRegion, baseURL, apiKey, providerChainResolver }).messages,
    modelId,
    priceFactor: (model) => (/(?:^|\/)global\./.test(modelId(model)) ? 1 : REGIONAL_PRICE),
    signInRemedy: `Check that ${apiKey ? '`AWS_BEARER_TOKEN_BEDROCK` is current' : 'the AWS credentials last as long as the job'}, that \`bedrock:InvokeModelWithResponseStream\` is allowed, and that the account has access to this model in ${awsRegion}.`,
  };
}

/** Tried once at the start, because in the middle of a request a failure would look like a network fault. */
async function awsCredentials(settings: Settings) {
  const accessKeyId = settings.get('AWS_ACCESS_KEY_ID');
  const secretAccessKey = settings.secret('AWS_SECRET_ACCESS_KEY');
  const sessionToken = settings.secret('AWS_SESSION_TOKEN');
  if (accessKeyId && secretAccessKey) return async () => ({ accessKeyId, secretAccessKey, sessionToken });
  if (accessKeyId || secretAccessKey) refuse('Set both `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`: one is empty.');

  const { fromNodeProviderChain } = await import('@aws-sdk/credential-providers');
  const chain = fromNodeProviderChain();
  const credentials = async () => {
    const found = await chain();
    for (const secret of [found.secretAccessKey, found.sessionToken]) if (secret) settings.options.onSecret(secret);
    return found;
  };
  await credentials().catch((error) =>
    refuse(
      `There are no AWS credentials (${messageOf(error)}). Run \`aws-actions/configure-aws-credentials\` before this step, or set \`AWS_BEARER_TOKEN_BEDROCK\`.`,
      error,
    ),
  );
  return credentials;
}

async function vertex(settings: Settings): Promise<Provider> {
  const region = settings.need('CLOUD_ML_REGION', '`global`, or your Vertex region');
  const projectId =
    settings.get('ANTHROPIC_VERTEX_PROJECT_ID') ??
    settings.get('GOOGLE_CLOUD_PROJECT') ??
    settings.need('ANTHROPIC_VERTEX_PROJECT_ID', 'the id of your Google Cloud project');
  const baseURL = settings.url('ANTHROPIC_VERTEX_BASE_URL') ?? null;
  const authClient = await googleCredentials(settings, projectId).catch((error) =>
    refuse(
      `Signing in to Google failed (${messageOf(error)}). Run \`google-github-actions/auth\` before this step, or point \`GOOGLE_APPLICATION_CREDENTIALS\` at a credentials file.`,
      error,
    ),
  );
  const { AnthropicVertex } = await import('@anthropic-ai/vertex-sdk');
  return {
    ...DEFAULTS,
    messages: new AnthropicVertex({ ...CLIENT, region, projectId, baseURL, authClient }).messages,
    modelId: (model) => model.replace(/-(\d{8})$/, '@$1'),
    priceFactor: () => (region === 'global' ? 1 : REGIONAL_PRICE),
    signInRemedy: `Check that the Google account has the role Vertex AI User in ${projectId}, and that this model is enabled there. \`claude-opus-5-6\` also needs data sharing to be on.`,
  };
}

async function googleCredentials(settings: Settings, projectId: string) {
  const { GoogleAuth } = await import('google-auth-library');
  const keyFile = settings.get('GOOGLE_APPLICATION_CREDENTIALS');
  const auth = new GoogleAuth({ keyFile, projectId, scopes: 'https://www.googleapis.com/auth/cloud-platform' });
  const client = await auth.getClient();
  client.on('tokens', ({ access_token }) => access_token && settings.options.onSecret(access_token));
  await client.getAccessToken();
  return client;
}

async function foundry(settings: Settings): Promise<Provider> {
  const key =
    settings.key('ANTHROPIC_FOUNDRY_API_KEY') ??
    refuse('There is no Foundry key. Set the `anthropic-api-key` input or `ANTHROPIC_FOUNDRY_API_KEY`.');
  const baseURL = settings.url('ANTHROPIC_FOUNDRY_BASE_URL') ?? null;
  const resource = baseURL ? null : settings.need('ANTHROPIC_FOUNDRY_RESOURCE', 'the name of your Foundry resource');
  const { AnthropicFoundry } = await import('@anthropic-ai/foundry-sdk');
  return {
    ...DEFAULTS,
    messages: new AnthropicFoundry({ ...CLIENT, apiKey: key.value, baseURL, resource }).messages,
    signInRemedy: `Check that ${key.source} holds a key of this Foundry resource, and that the model is deployed there. \`claude-opus-5-6\` needs the Anthropic-hosted option.`,
  };
}
