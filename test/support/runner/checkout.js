import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';

/** Leaves the workspace as actions/checkout does. `credentials` is the layout: `v6`, `v4`, or false for none. */
export async function checkout(
  { gh, env, token },
  { depth = 1, credentials = 'v6', submodules = false, lfs = false, ref } = {},
) {
  const cwd = env.GITHUB_WORKSPACE;
  const gitEnv = { PATH: env.PATH, HOME: env.HOME, GIT_TERMINAL_PROMPT: '0', GIT_CONFIG_NOSYSTEM: '1' };
  const key = `http.${gh.serverUrl}/.extraheader`;
  const header = `AUTHORIZATION: basic ${Buffer.from(`x-access-token:${token}`).toString('base64')}`;
  const git = (...args) => promisify(execFile)('git', args, { cwd, env: gitEnv });
  const signedIn = (...args) => git('-c', `${key}=${header}`, ...args);

  const wanted = ref ? (ref.startsWith('refs/') ? ref : `refs/heads/${ref}`) : env.GITHUB_REF;
  const branch = /^refs\/heads\/(.+)/.exec(wanted)?.[1];
  const local = branch ? `refs/remotes/origin/${branch}` : wanted.replace('refs/', 'refs/remotes/');
  const shallow = depth ? [`--depth=${depth}`] : [];
  await git('init', '--quiet');
  await git('remote', 'add', 'origin', `${gh.serverUrl}/${gh.fullName}`);
  await git('config', 'gc.auto', '0');
  if (lfs) await git('lfs', 'install', '--local');
  if (!depth) await signedIn('fetch', 'origin', '+refs/heads/*:refs/remotes/origin/*', '+refs/tags/*:refs/tags/*');
  await signedIn(
    'fetch',
    '--no-tags',
    '--no-recurse-submodules',
    ...shallow,
    'origin',
    `+${ref ? wanted : env.GITHUB_SHA}:${local}`,
  );
  await signedIn('checkout', '--force', ...(branch ? ['-B', branch] : []), local);
  if (submodules) await signedIn('submodule', 'update', '--init', '--force', '--recursive', ...shallow);

  if (!credentials) return;
  const file = join(env.RUNNER_TEMP, `git-credentials-${randomUUID()}.config`);
  if (credentials === 'v6') writeFileSync(file, `[http "${gh.serverUrl}/"]\n\textraheader = ${header}\n`);
  const persist =
    credentials === 'v4'
      ? `git config '${key}' '${header}'`
      : `git config "includeIf.gitdir:$(git rev-parse --absolute-git-dir).path" '${file}'`;
  await promisify(execFile)('sh', ['-c', persist], { cwd, env: gitEnv });
  if (submodules) await git('submodule', 'foreach', '--recursive', persist);
}
