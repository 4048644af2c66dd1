import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';

const python = spawnSync('python3', ['-c', 'import sys; print(sys.executable)'], { encoding: 'utf8' }).stdout?.trim();
const programs = [process.execPath, python].filter(Boolean);

/** This Node and the real Python first, since a version manager's shim needs its home. None of this project's tools. */
export const PATH = [...programs.map(dirname), ...process.env.PATH.split(delimiter)]
  .filter((folder) => !folder.endsWith('node_modules/.bin'))
  .join(delimiter);

/** The most resident memory that one process held until `done`, in MB, by the kernel's high-water mark. */
export async function peakMemory(pid, done) {
  let peak = 0;
  const timer = setInterval(() => {
    try {
      peak = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1] ?? peak * 1024) / 1024;
    } catch {
      // It has just ended.
    }
  }, 10);
  await done.finally(() => clearInterval(timer));
  return peak;
}

export async function runProgram([command, ...args], options) {
  const started = performance.now();
  const child = spawn(command, args, { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
  const exit = once(child, 'exit');
  const [stdout, stderr, [code], megabytes] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    exit,
    peakMemory(child.pid, exit),
  ]);
  return { stdout, stderr, code, megabytes, started };
}

export function writeFiles(root, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
}

/** A repository with one commit, beside an empty home folder. */
export function localRepository(folder, files) {
  const [cwd, HOME] = [join(folder, 'work/widgets/widgets'), join(folder, 'home')];
  mkdirSync(HOME);
  writeFiles(cwd, files);
  const identity = ['-c', 'user.name=maintainer', '-c', 'user.email=maintainer@example.com', '-c', 'gc.auto=0'];
  for (const args of [
    ['init', '-b', 'main'],
    ['add', '.'],
    ['commit', '-m', 'Start'],
  ])
    execFileSync('git', [...identity, ...args], { cwd, env: { PATH, HOME }, stdio: 'ignore' });
  return { cwd, env: { PATH, HOME } };
}
