import { readFile } from 'node:fs/promises';
import Anthropic from '@anthropic-ai/sdk';
import { defaultCredentials } from '@anthropic-ai/sdk/lib/credentials/credential-chain';
import { oidcFederationProvider } from '@anthropic-ai/sdk/lib/credentials/oidc-federation';
import { messageOf } from '../goal/errors.ts';
import { CLIENT, DEFAULTS, MB, type Provider, type ProviderOptions, refuse, Settings } from './provider-settings.ts';

export type { Provider, ProviderOptions };

const ANTHROPIC_API = 'https://api.anthropic.com';

export async function connectProvider(options: ProviderOptions): Promise<Provider> {
  const settings = new Settings(options);
  // Their credential libraries are CommonJS, whose named exports a bundle keeps only for a static import.
  if (options.provider === 'bedrock') return (await import('./bedrock.ts')).bedrock(settings);
  if (options.provider === 'vertex') return (await import('./vertex.ts')).vertex(settings);
  return options.provider === 'foundry' ? foundry(settings) : anthropic(settings);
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
  const profile = settings.get('ANTHROPIC_PROFILE');
  if (profile) {
    const fix = 'Check the profile that `ANTHROPIC_PROFILE` names, and sign in to it again.';
    const found =
      (await defaultCredentials({ baseURL, fetch }, profile).catch((error) =>
        refuse(`The profile cannot be read (${messageOf(error)}). ${fix}`, error),
      )) ?? refuse(`There is no profile \`${profile}\`. ${fix}`);
    const credentials: typeof found.provider = async (options) => {
      const access = await found.provider(options);
      settings.options.onSecret(access.token);
      return access;
    };
    const host = settings.url('ANTHROPIC_BASE_URL') ?? found.baseURL ?? baseURL;
    return connect({ credentials, defaultHeaders: found.extraHeaders, baseURL: host }, fix);
  }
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
  const given = file ? (await readFile(file, 'utf8')).trim() : settings.get('ANTHROPIC_IDENTITY_TOKEN');
  const token = given ?? (await idToken?.(ANTHROPIC_API));
  if (!token) throw new Error('there is none');
  onSecret(token);
  return token;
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
