import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { readLog, readPairs } from './commands.js';

const FILES = ['OUTPUT', 'STATE', 'ENV', 'PATH', 'STEP_SUMMARY'];

/** Starts one step's process with file commands of its own. */
export function startStep([command, ...args], { env, secrets, onOutput }) {
  const folder = join(env.RUNNER_TEMP, '_runner_file_commands');
  mkdirSync(folder, { recursive: true });
  const files = Object.fromEntries(
    FILES.map((name) => [`GITHUB_${name}`, join(folder, `${name.toLowerCase()}_${randomUUID()}`)]),
  );
  for (const file of Object.values(files)) writeFileSync(file, '');
  const child = spawn(command, args, {
    cwd: env.GITHUB_WORKSPACE,
    env: { ...env, ...files },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const step = { child, stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      step[name] += text;
      onOutput?.(text);
    });
  }
  const closed = once(child, 'close').catch(() => {});
  step.done = once(child, 'exit').then(async ([code, signal]) => {
    // A process that the step left behind may hold its output open.
    await Promise.race([closed, sleep(5000, undefined, { ref: false })]);
    const read = (name) => readFileSync(files[`GITHUB_${name}`], 'utf8');
    const { stdout, stderr } = step;
    return {
      ...{ code, signal, stdout, stderr },
      ...readLog(`${stdout}\n${stderr}`, secrets),
      outputs: readPairs(read('OUTPUT')),
      state: readPairs(read('STATE')),
      exported: readPairs(read('ENV')),
      addedPath: read('PATH').split('\n').filter(Boolean),
      summary: read('STEP_SUMMARY'),
    };
  });
  return step;
}

/** The runner signals the entry process alone. */
export async function cancelStep({ child, done }) {
  for (const [signal, grace] of [
    ['SIGINT', 7500],
    ['SIGTERM', 2500],
    ['SIGKILL', 0],
  ]) {
    child.kill(signal);
    if (await Promise.race([done, sleep(grace, undefined, { ref: false })])) return;
  }
}
