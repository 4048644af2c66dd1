import { createPrivateKey } from 'node:crypto';
import { retry } from '@octokit/plugin-retry';
import { Octokit } from '@octokit/rest';
import { Fault, messageOf } from '../goal/errors.ts';
import { statusOf } from './client.ts';
import { once } from './once.ts';

export interface Account {
  login: string;
  name: string;
  email: string;
  kind: 'job' | 'app' | 'person';
}

export interface Credentials {
  /** A token with at least ten minutes to live. Ask again for each use. */
  token(): Promise<string>;
  /** Who commits and comments. */
  identity(): Promise<Account>;
  /** Ends the tokens that were made for this run. It never fails. */
  revoke(): Promise<void>;
}

export interface SignInOptions {
  token: string | undefined;
  app?: { clientId: string | undefined; privateKey: string | undefined };
  apiUrl: string;
  serverUrl: string;
  repo: { owner: string; repo: string };
  fetch?: typeof fetch;
  onSecret: (value: string) => void;
}

const RENEW_BEFORE_MS = 10 * 60_000;
const JOB = { login: 'github-actions[bot]', id: 41898282 };

/** The most that an App's token gets, whatever else the App may do. `workflows` is never among them. */
const PERMISSIONS = {
  contents: 'write',
  issues: 'write',
  pull_requests: 'write',
  actions: 'write',
  checks: 'read',
  statuses: 'read',
  metadata: 'read',
} as const;
const REQUIRED = ['contents', 'issues', 'pull_requests'] as const;

export async function signIn(options: SignInOptions): Promise<Credentials> {
  const clientId = options.app?.clientId?.trim();
  const privateKey = options.app?.privateKey?.trim();
  if (clientId && privateKey) return asApp(options, clientId, privateKey);
  if (clientId || privateKey) {
    const [given, missing] = clientId ? ['app-client-id', 'app-private-key'] : ['app-private-key', 'app-client-id'];
    throw refusal(`\`${given}\` is set and \`${missing}\` is empty. Set both to act as a GitHub App, or neither.`);
  }
  const token = options.token?.trim();
  if (!token)
    throw refusal("`github-token` is empty. Leave the input out to use the job's token, or check the secret's name.");
  options.onSecret(token);
  return { token: async () => token, identity: once(() => ownerOf(token, options)), revoke: async () => {} };
}

function refusal(message: string, cause?: unknown): Fault {
  return new Fault(message, { shared: true, cause });
}

function client({ apiUrl, fetch }: SignInOptions, auth: unknown, authStrategy?: unknown): Octokit {
  const silent = () => {};
  return new (Octokit.plugin(retry))({
    auth,
    authStrategy,
    baseUrl: apiUrl.replace(/\/$/, ''),
    request: { fetch },
    userAgent: 'goalpost',
    log: { debug: silent, info: silent, warn: silent, error: silent },
  });
}

function account(
  user: { login: string; id: number; name?: string | null },
  kind: Account['kind'],
  serverUrl: string,
): Account {
  const email = `${user.id}+${user.login}@users.noreply.${new URL(serverUrl).hostname}`;
  return { login: user.login, name: user.name || user.login, email, kind };
}

async function ownerOf(token: string, options: SignInOptions): Promise<Account> {
  const api = client(options, token);
  try {
    if (!token.startsWith('ghs_'))
      return account((await api.users.getAuthenticated()).data, 'person', options.serverUrl);
  } catch (error) {
    if (statusOf(error) === 401)
      throw refusal('GitHub refused `github-token`. It has expired or was revoked: replace it.', error);
    if (statusOf(error) !== 403 || /rate limit/i.test(messageOf(error))) throw error;
  }
  // An installation's token: the job's, or one that an earlier step made for an App. Only GraphQL says whose it is.
  const bot = await api
    .graphql<{ viewer: { login: string; databaseId: number } }>('{ viewer { login databaseId } }')
    .then(({ viewer }) => ({ login: viewer.login.replace(/(?:\[bot\])?$/, '[bot]'), id: viewer.databaseId }))
    .catch(() => JOB);
  return account(bot, bot.login === JOB.login ? 'job' : 'app', options.serverUrl);
}

/** A key as PKCS#8, whatever became of its line breaks on the way into a secret. */
function readKey(pasted: string): string {
  const text = pasted.includes('-----') ? pasted : Buffer.from(pasted, 'base64').toString();
  const [, label, body = ''] = /-----BEGIN ([A-Z ]+)-----([^-]*)-----END/.exec(text) ?? [];
  try {
    const pem = `-----BEGIN ${label}-----\n${body.replace(/\\[rn]|\s/g, '')}\n-----END ${label}-----\n`;
    const key = createPrivateKey(pem);
    if (key.asymmetricKeyType !== 'rsa') throw new Error('not an RSA key');
    return key.export({ type: 'pkcs8', format: 'pem' }).toString();
  } catch (error) {
    throw refusal(
      "`app-private-key` is not an RSA private key. Store the whole .pem file from the App's settings in the secret, with its BEGIN and END lines.",
      error,
    );
  }
}

async function asApp(options: SignInOptions, clientId: string, pasted: string): Promise<Credentials> {
  const { repo, onSecret } = options;
  onSecret(pasted);
  const privateKey = readKey(pasted);
  onSecret(privateKey);
  const { createAppAuth } = await import('@octokit/auth-app');
  const asItself = client(options, { appId: clientId, privateKey }, createAppAuth).request;
  const explain = (error: unknown): never => {
    throw appFault(error, options);
  };

  const { data: installation } = await asItself('GET /repos/{owner}/{repo}/installation', repo).catch(explain);
  const permissions = permissionsFrom(installation.permissions);
  const minted: { token: string; expires: number }[] = [];
  const mint = async () => {
    const { data, headers } = await asItself('POST /app/installations/{installation_id}/access_tokens', {
      installation_id: installation.id,
      repositories: [repo.repo],
      permissions,
    }).catch(explain);
    onSecret(data.token);
    // Its life is measured on GitHub's clock.
    const life = Date.parse(data.expires_at) - (Date.parse(headers.date ?? '') || Date.now());
    minted.push({ token: data.token, expires: Date.now() + life });
    return data.token;
  };

  let renewal: Promise<string> | undefined;
  const token = async () => {
    const newest = minted.at(-1);
    if (newest && newest.expires - Date.now() > RENEW_BEFORE_MS) return newest.token;
    renewal ??= mint().finally(() => {
      renewal = undefined;
    });
    return renewal;
  };
  return {
    token,
    identity: once(async () => {
      const { data } = await client(options, await token()).users.getByUsername({
        username: `${installation.app_slug}[bot]`,
      });
      return account({ login: data.login, id: data.id }, 'app', options.serverUrl);
    }),
    revoke: async () => {
      const live = minted.splice(0).filter(({ expires }) => expires > Date.now());
      // A cancelled job has only seconds left.
      const request = { signal: AbortSignal.timeout(3000), retries: 0 };
      await Promise.allSettled(
        live.map(({ token }) => client(options, token).apps.revokeInstallationAccessToken({ request })),
      );
    },
  };
}

/** GitHub refuses a token that asks for more than the installation has. */
function permissionsFrom(granted: Partial<Record<keyof typeof PERMISSIONS, string>>): Record<string, string> {
  const lacking = REQUIRED.filter((name) => granted[name] !== 'write');
  if (lacking.length > 0) {
    throw refusal(
      `The GitHub App may not write ${lacking.join(', ').replace('_', ' ')}. Grant that under Permissions in the App's settings, then accept it for this installation.`,
    );
  }
  return Object.fromEntries(
    Object.entries(PERMISSIONS).flatMap(([name, most]) => {
      const level = granted[name as keyof typeof PERMISSIONS];
      return level ? [[name, level === 'read' ? level : most]] : [];
    }),
  );
}

function appFault(error: unknown, { repo }: SignInOptions): unknown {
  const status = statusOf(error);
  const said = messageOf(error);
  if (status === 401 || /integration not found/i.test(said)) {
    return refusal(
      `GitHub refused the App's key (${said}). Check that \`app-client-id\` and \`app-private-key\` belong to the same App, and that the key was not deleted.`,
      error,
    );
  }
  if (status === 404 || status === 422) {
    return refusal(
      `The GitHub App is not installed on ${repo.owner}/${repo.repo}. Install it from the App's settings, and give it this repository.`,
      error,
    );
  }
  if (status === 403 && /suspended/i.test(said)) {
    return refusal(
      "The GitHub App's installation is suspended. Unsuspend it in the settings of the repository's owner.",
      error,
    );
  }
  return error;
}
