import { AnthropicBedrock } from '@anthropic-ai/bedrock-sdk';
import { fromNodeProviderChain } from '@aws-sdk/credential-providers';
import { messageOf } from '../goal/errors.ts';
import { CLIENT, DEFAULTS, type Provider, REGIONAL_PRICE, refuse, type Settings } from './provider-settings.ts';

export async function bedrock(settings: Settings): Promise<Provider> {
  const awsRegion =
    settings.get('AWS_REGION') ??
    settings.get('AWS_DEFAULT_REGION') ??
    settings.need('AWS_REGION', 'your Bedrock region');
  const baseURL = settings.url('ANTHROPIC_BEDROCK_BASE_URL') ?? `https://bedrock-runtime.${awsRegion}.amazonaws.com`;
  // The input is not taken here: left over from another provider, it would override the job's AWS role.
  const apiKey = settings.secret('AWS_BEARER_TOKEN_BEDROCK') ?? null;
  const credentials = apiKey ? undefined : await awsCredentials(settings);
  const providerChainResolver = credentials && (async () => credentials);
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
