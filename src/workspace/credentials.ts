import { spawn } from 'node:child_process';
import { buffer } from 'node:stream/consumers';
import { nameOf, type RawPath, splitPaths, statOf, under } from './folder.ts';

const PREFIXES = ['.env', 'gha-creds-'];
const NAMES = [
  ...['.npmrc', '.netrc', '_netrc', '.pypirc', '.git-credentials', '.pgpass', '.dockercfg', '.dev.vars', '.secrets'],
  ...['id_rsa', 'id_ecdsa', 'id_ed25519', 'kubeconfig', 'credentials.json', 'credentials.toml', 'terraform.tfstate'],
];
const TEMPLATE = /\.(example|sample|template|dist)$/;
/** Where a nested repository can hold a token. The rest stays, so that tools can still read its version. */
const IN_GIT_FOLDER = ['config', 'config.worktree', 'modules', 'worktrees', 'logs', 'FETCH_HEAD'];

/** Whether a file of this name is kept from views, unless the repository tracks it. */
export function isCredentialFile(path: RawPath): boolean {
  const name = nameOf(path);
  return NAMES.includes(name) || (PREFIXES.some((prefix) => name.startsWith(prefix)) && !TEMPLATE.test(name));
}

/** The output of `find`, which is ten times as fast as a walk from here. Folders that it cannot read are left out. */
export async function find(cwd: string, args: string[]): Promise<RawPath[]> {
  const child = spawn('find', args, { cwd, env: { PATH: SYSTEM_PATH }, stdio: ['ignore', 'pipe', 'ignore'] });
  const ended = new Promise((resolve, reject) => child.on('close', resolve).on('error', reject));
  return splitPaths((await Promise.all([buffer(child.stdout), ended]))[0]);
}

export const SYSTEM_PATH = '/usr/bin:/bin:/usr/sbin:/sbin:/usr/local/bin:/run/current-system/sw/bin';

/** Credential files and git settings at any depth of the checkout, in ignored folders too. */
export async function findCredentials(root: string): Promise<RawPath[]> {
  const patterns = [...NAMES, ...PREFIXES.map((prefix) => `${prefix}*`)];
  const named = patterns.flatMap((pattern) => ['-o', '-name', pattern]).slice(1);
  const tests = ['-name', '.git', '-prune', '-printf', '%P\\0', '-o', '!', '-type', 'd', '(', ...named, ')'];
  const found = await find(root, ['.', ...tests, '-printf', '%P\\0']);
  return found.flatMap((path) => {
    if (nameOf(path) !== '.git') return isCredentialFile(path) ? [path] : [];
    if (path === '.git' || !statOf(under(root, path))?.isDirectory()) return [path];
    return IN_GIT_FOLDER.map((name) => `${path}/${name}`);
  });
}
