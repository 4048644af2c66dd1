import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as core from '@actions/core';
import { context } from '@actions/github';
import * as z from 'zod';
import { connectProvider, type Provider } from '../agents/providers.ts';
import type { Site } from '../assemble.ts';
import { Fault } from '../goal/errors.ts';
import { choice, positive, read, readSettings, type Settings, words } from '../settings.ts';
import { type Env, Git } from '../workspace/git.ts';
import { Remote } from '../workspace/remote.ts';
import { workingTree } from '../workspace/workspace.ts';
import { Access } from './access.ts';
import { connect, type GitHub, repoUrl } from './client.ts';
import { type Credentials, signIn } from './credentials.ts';
import { once } from './once.ts';
import type { Runner } from './runner.ts';
import { DEFAULT_LABEL } from './trigger.ts';

export interface JobSettings extends Settings {
  label: string;
  goal: string;
  issue: number | undefined;
  deliver: 'pull-request' | 'push';
  waitForCi: 'auto' | 'off' | string[];
  triage: 'run' | 'list';
  maxIssues: number;
  servicePorts: number[];
}

/** What every goal in one job shares. */
export interface Job {
  env: Env;
  runner: Runner;
  github: GitHub;
  credentials: Credentials;
  access: Access;
  remote: Remote;
  scratch: string;
  /** Aborted when the job is cancelled. */
  signal: AbortSignal;
  /** Throws for a bad input. It is read late, so that the remedy can go into the thread. */
  settings(): JobSettings;
  /** Throws if nothing is checked out, which only a goal that runs needs. */
  checkout(): Promise<Omit<Site, 'scratch'> & { branch: string | undefined }>;
  provider(): Promise<Provider>;
}

const waitForCi = words
  .transform((given) =>
    given.length <= 1 && /^(auto|off|false|)$/i.test(given[0] ?? '') ? (given[0] ?? '').toLowerCase() : given,
  )
  .refine(
    (given) => typeof given === 'string' || given.every((file) => /\.ya?ml$/.test(file)),
    'auto, off, or names of workflow files',
  )
  .transform((given) => (typeof given !== 'string' ? given : given === 'auto' || given === '' ? 'auto' : 'off'));

const Services = z
  .record(z.string(), z.object({ ports: z.record(z.string(), z.coerce.number()).nullish() }))
  .nullable();

function readJobSettings(): JobSettings {
  const inputs = core.getInput;
  const services = Services.parse(JSON.parse(/^[{n]/.test(inputs('job-services')) ? inputs('job-services') : 'null'));
  return {
    ...readSettings(inputs),
    label: inputs('label') || DEFAULT_LABEL,
    goal: inputs('goal').replaceAll('\r\n', '\n'),
    issue: inputs('issue') ? read(inputs, 'issue', positive(1, { whole: true, unit: '#' })) : undefined,
    deliver: read(inputs, 'deliver', choice('pull-request', 'push')),
    waitForCi: read(inputs, 'wait-for-ci', waitForCi),
    triage: read(inputs, 'triage', choice('run', 'list')),
    maxIssues: read(inputs, 'max-issues', positive(5, { whole: true })),
    servicePorts: Object.values(services ?? {}).flatMap(({ ports }) => Object.values(ports ?? {})),
  };
}

export async function openJob({
  env,
  runner,
  scratch,
  signal,
}: Pick<Job, 'env' | 'runner' | 'scratch' | 'signal'>): Promise<Job> {
  const { repo, apiUrl, serverUrl, graphqlUrl, runId, runAttempt } = context;
  const onSecret = runner.addSecret;
  const app = { clientId: core.getInput('app-client-id'), privateKey: core.getInput('app-private-key') };
  const account = { token: core.getInput('github-token'), apiUrl, serverUrl, repo, onSecret };
  let badApp: unknown;
  // An App that cannot sign in is a bad input like any other, which the job's token can still tell the thread.
  const credentials = await signIn({ ...account, app })
    .then((signedIn) => signedIn.token().then(() => signedIn))
    .catch((error: unknown) => {
      badApp = error;
      return signIn(account).catch(() => Promise.reject(error));
    });
  const workflowPath = /\.github\/workflows\/[^@]+/.exec(env.GITHUB_WORKFLOW_REF ?? '')?.[0] ?? '';
  const github = connect({
    repo,
    apiUrl,
    serverUrl,
    graphqlUrl,
    run: { id: runId, attempt: runAttempt || 1, workflowPath },
    token: credentials.token,
    warn: (text) => runner.emit({ type: 'info', text }),
  });

  const root = env.GITHUB_WORKSPACE ?? '';
  const source = existsSync(join(root, '.git')) ? new Git(join(root, '.git'), env) : undefined;
  const git = await Git.borrow(source, join(scratch, 'git'), env);
  const settings = (): JobSettings => {
    if (badApp) throw badApp;
    return readJobSettings();
  };
  return {
    env,
    runner,
    github,
    credentials,
    scratch,
    signal,
    settings,
    access: new Access(github, read(core.getInput, 'allowed-bots', words)),
    remote: new Remote(git, `${repoUrl(github)}.git`, credentials.token),
    provider: once(() => connectProvider({ ...settings(), env, idToken: core.getIDToken, onSecret })),
    checkout: once(async () => {
      if (!source)
        throw new Fault(
          'The repository is not checked out. Add `- uses: actions/checkout@v7` before Goalpost, with no `path`.',
          { shared: true },
        );
      const [head, ref, tree] = await Promise.all([
        source.run(['rev-parse', '--verify', 'HEAD']),
        source.run(['rev-parse', '--symbolic-full-name', 'HEAD']),
        workingTree(source, git, root, { untracked: false }),
      ]);
      const branch = ref.startsWith('refs/heads/') ? ref.slice('refs/heads/'.length) : undefined;
      return {
        env,
        root,
        git,
        branch,
        checkout: { head, tree },
        copyCheckout: false,
        servicePorts: settings().servicePorts,
      };
    }),
  };
}
