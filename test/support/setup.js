import { spawnSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { scratch } from './scratch.js';

export default async function setup() {
  const folder = scratch();
  process.env.GOALPOST_TEST_DIR = folder;
  try {
    const { ensureBubblewrap } = await import('../../src/workspace/bubblewrap.ts');
    await ensureBubblewrap(process.env, { mayInstall: true });
  } catch (error) {
    console.warn(`Tests that need the sandbox may fail: ${error.message}`);
  }
  return () => {
    // Overlays and package caches leave folders that their owner may not enter.
    spawnSync('chmod', ['-R', 'u+rwX', folder]);
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  };
}
