import { AnthropicVertex } from '@anthropic-ai/vertex-sdk';
import { GoogleAuth } from 'google-auth-library';
import { messageOf } from '../goal/errors.ts';
import { CLIENT, DEFAULTS, type Provider, REGIONAL_PRICE, refuse, type Settings } from './provider-settings.ts';

export async function vertex(settings: Settings): Promise<Provider> {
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
  return {
    ...DEFAULTS,
    messages: new AnthropicVertex({ ...CLIENT, region, projectId, baseURL, authClient }).messages,
    modelId: (model) => model.replace(/-(\d{8})$/, '@$1'),
    priceFactor: () => (region === 'global' ? 1 : REGIONAL_PRICE),
    signInRemedy: `Check that the Google account has the role Vertex AI User in ${projectId}, and that this model is enabled there. \`claude-opus-5-6\` also needs data sharing to be on.`,
  };
}

async function googleCredentials(settings: Settings, projectId: string) {
  const keyFile = settings.get('GOOGLE_APPLICATION_CREDENTIALS');
  const auth = new GoogleAuth({ keyFile, projectId, scopes: 'https://www.googleapis.com/auth/cloud-platform' });
  const client = await auth.getClient();
  client.on('tokens', ({ access_token }) => access_token && settings.options.onSecret(access_token));
  await client.getAccessToken();
  return client;
}
