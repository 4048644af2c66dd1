import { execFile } from 'node:child_process';
import { copyFileSync, existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { scratch } from './scratch.js';

export const PROJECT = fileURLToPath(new URL('../..', import.meta.url));
let built;

/** A folder with action.yml and a dist/ built from the sources, once for all the test files of a run. */
export function builtAction() {
  built ??= buildOnce(join(process.env.GOALPOST_TEST_DIR ?? scratch(), 'action'));
  return built;
}

async function buildOnce(folder) {
  const result = `${folder}.result`;
  // Making the folder is the lock.
  if (claim(folder)) {
    copyFileSync(join(PROJECT, 'action.yml'), join(folder, 'action.yml'));
    const args = ['--import', 'tsx', 'scripts/bundle.ts', join(folder, 'dist')];
    const failure = await promisify(execFile)(process.execPath, args, { cwd: PROJECT }).then(
      () => '',
      (error) => error.message,
    );
    writeFileSync(`${result}.new`, failure);
    renameSync(`${result}.new`, result);
  }
  while (!existsSync(result)) await sleep(50);
  const failure = readFileSync(result, 'utf8');
  if (failure) throw new Error(`The bundle does not build.\n${failure}`);
  return folder;
}

function claim(folder) {
  try {
    mkdirSync(folder);
    return true;
  } catch (error) {
    if (error.code !== 'EEXIST') throw error;
    return false;
  }
}
