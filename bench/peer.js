import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { scratch } from '../test/support/scratch.js';
import { PATH } from './process.js';

const PACKAGE = '@anthropic-ai/claude-code';
const SESSION = fileURLToPath(new URL('peer-session.js', import.meta.url));
const run = promisify(execFile);

/** Installs Claude Code into a temporary folder. `measure` runs one workload through its `/goal`. */
export async function installPeer() {
  const folder = scratch('peer');
  await run('npm', ['install', '--prefix', folder, '--no-audit', '--no-fund', PACKAGE]);
  const { version } = JSON.parse(readFileSync(join(folder, 'node_modules', PACKAGE, 'package.json'), 'utf8'));
  const isolated = ['--map-root-user', '--net', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh'];
  return {
    version,
    async measure(workload) {
      const session = [process.execPath, SESSION, join(folder, 'node_modules/.bin/claude'), workload];
      const { stdout } = await run('unshare', [...isolated, ...session], { env: { PATH: `${PATH}:/usr/sbin:/sbin` } });
      return JSON.parse(stdout);
    },
  };
}
