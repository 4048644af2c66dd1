import { execFileSync, spawn } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { builtAction } from '../support/bundle.js';
import { startModel } from '../support/model.js';
import { SAMPLE } from '../support/sample.js';
import { scratch } from '../support/scratch.js';

export const CONDITION = 'npm test passes';

/** A local repository, a scripted model, and the bundled command, which sees no variable of the test's own. */
export async function project(
  { onTestFinished },
  { files = SAMPLE.files, script = SAMPLE.script, commit = true } = {},
) {
  const [folder, model, action] = [scratch('cli'), await startModel(script), await builtAction()];
  const [root, home, temp] = ['work', 'home', 'tmp'].map((name) => join(folder, name));
  for (const dir of [root, home, temp]) mkdirSync(dir);
  writeFileSync(join(home, '.gitconfig'), '[user]\nname = maintainer\nemail = maintainer@example.com\n');
  const env = {
    ...{ PATH: process.env.PATH, HOME: home, TMPDIR: temp, GIT_CONFIG_NOSYSTEM: '1' },
    ...{ ANTHROPIC_API_KEY: model.key, ANTHROPIC_BASE_URL: model.url },
  };
  const git = (...args) => execFileSync('git', args, { cwd: root, env, encoding: 'utf8', stdio: 'pipe' }).trimEnd();
  const children = [];

  function write(changes) {
    for (const [path, content] of Object.entries(changes)) {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      if (content === null) rmSync(join(root, path));
      else writeFileSync(join(root, path), content);
    }
  }

  function start(args, { cwd = root, env: more, command = [process.execPath, join(action, 'dist/cli.mjs')] } = {}) {
    const child = spawn(command[0], [...command.slice(1), ...args], { cwd, env: { ...env, ...more }, detached: true });
    children.push(child);
    const seen = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr']) child[name].setEncoding('utf8').on('data', (text) => (seen[name] += text));
    const done = new Promise((resolve) => child.on('close', resolve)).then((code) => {
      const events = args.includes('--json') ? seen.stdout.trimEnd().split('\n').map(JSON.parse) : [];
      return { code, ...seen, log: seen.stdout + seen.stderr, events, last: events.at(-1) };
    });
    // A terminal signals the whole foreground group.
    return { child, seen, done, ctrlC: () => process.kill(-child.pid, 'SIGINT') };
  }

  git('init', '--quiet', '--initial-branch=main');
  write(files);
  if (commit) {
    git('add', '.');
    git('commit', '--quiet', '-m', 'Start');
  }
  onTestFinished(() => {
    for (const child of children) child.kill('SIGKILL');
    model.close();
  });
  return {
    ...{ folder, root, temp, env, action, model, git, write, start },
    leftovers: () => readdirSync(temp).filter((name) => name.startsWith('goalpost')),
    goalpost: (args, options) => start(args, options).done,
    read: (path) => (existsSync(join(root, path)) ? readFileSync(join(root, path), 'utf8') : undefined),
    sh: (command, cwd = root) => execFileSync('bash', ['-ec', command], { cwd, env, encoding: 'utf8', stdio: 'pipe' }),
  };
}
