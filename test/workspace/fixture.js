import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { Git } from '../../src/workspace/git.ts';
import { discard } from '../../src/workspace/layers.ts';
import { openWorkspace, workingTree } from '../../src/workspace/workspace.ts';

export const signal = new AbortController().signal;
export const MODES = [
  { name: 'in a sandbox', sandbox: true },
  { name: 'in place', sandbox: false },
];

export function writeFiles(dir, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), content);
  }
}

/** A repository with one commit, a home folder of its own, and ways to open workspaces on it. */
export function project(files = { 'a.txt': 'one\n' }, folder = 'checkout') {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'goalpost-test-')));
  const [root, home] = [join(dir, folder), join(dir, 'home')];
  onTestFinished(() => discard(dir));
  writeFiles(home, { '.gitconfig': '[user]\nname = maintainer\nemail = maintainer@example.com\n' });
  const env = { PATH: process.env.PATH, HOME: home };
  const sh = (script, cwd = root) =>
    execFileSync('bash', ['-ec', script], { cwd, env, encoding: 'utf8', stdio: ['ignore', 'pipe', 'pipe'] }).trimEnd();
  writeFiles(root, files);
  sh('git init -q -b main . && git add -A && git commit -qm first');

  async function open({ untracked = false, root: at = root, ...options } = {}) {
    const scratch = mkdtempSync(join(dir, options.sandbox === false ? 'odd scratch' : 'odd, scratch: '));
    const checkout = new Git(sh('git rev-parse --absolute-git-dir', at), env);
    const git = await Git.borrow(checkout, mkdtempSync(join(dir, 'harness-')));
    const head = sh('git rev-parse HEAD', at);
    const tree = await workingTree(checkout, git, at, { untracked });
    const workspace = await openWorkspace({
      ...{ root: at, scratch, git, checkout: { head, tree }, sandbox: true, copyCheckout: false, signal },
      ...{ allowedHosts: [], passEnv: [], servicePorts: [], secrets: (text) => text.includes('dummy-secret') },
      ...options,
      env: { ...env, ...options.env },
    });
    onTestFinished(() => workspace.close());
    return {
      ...{ workspace, git, head, tree, scratch },
      worker: (image = workspace.image) => image.open({ head, role: 'worker' }),
      proof: async (of, image = workspace.image) =>
        image.open({ head: await git.commit(of, [head], 'work'), role: 'proof' }),
      changed: async (to) => (await git.changes(head, to)).map(({ path }) => path),
      content: async (of, path) => (await git.blobs([`${of}:${path}`]))[0]?.toString(),
    };
  }
  return { dir, root, home, env, sh, open };
}

const withOutput = (execution) => ({ ...execution, output: readFileSync(execution.log.path, 'utf8').trimEnd() });

export const shell = async (view, command, options) =>
  withOutput(await view.shell(command, { timeoutMs: 60_000, signal, ...options }));

export const exec = async (view, command, options) =>
  withOutput(await view.exec(command, { timeoutMs: 300_000, signal, ...options }));

/** The output of a command that must succeed. */
export async function out(view, command, options) {
  const { exitCode, output } = await exec(view, command, options);
  if (exitCode !== 0) throw new Error(`${command} ended with ${exitCode}:\n${output}`);
  return output;
}

/** An HTTP server on loopback that records what it is asked. */
export async function listener(answer = 'served') {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request);
    response.end(answer);
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => server.close().closeAllConnections());
  return { port: server.address().port, requests };
}
