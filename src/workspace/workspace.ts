import { mkdirSync, mkdtempSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { readCheckout } from './checkout.ts';
import { scrubbed } from './environment.ts';
import type { Env, Git } from './git.ts';
import { openInPlace } from './in-place.ts';
import { discard } from './layers.ts';
import { openSandboxed } from './sandboxed.ts';
import type { Repository } from './staging.ts';
import type { Workspace } from './view.ts';

export { workingTree } from './checkout.ts';

export interface WorkspaceOptions {
  /** The checkout's top folder. */
  root: string;
  /** A private folder outside the checkout. Logs stay in it after the workspace is closed. */
  scratch: string;
  /** The harness's repository. */
  git: Git;
  /** The checkout's HEAD, and the tree that `workingTree` made of its files. */
  checkout: { head: string; tree: string };
  env: Env;
  sandbox: boolean;
  /** Someone may edit the checkout during the run, so views start from a copy of it. */
  copyCheckout: boolean;
  allowedHosts: string[];
  passEnv: string[];
  servicePorts: number[];
  /** Whether a text holds a known secret. */
  secrets: (text: string) => boolean;
  signal: AbortSignal;
}

/** What both kinds of workspace start from. */
export interface Site {
  options: WorkspaceOptions;
  root: string;
  repository: Repository;
  /** The variables that commands get. */
  env: Env;
  logs: string;
  nextLog(): string;
}

export async function openWorkspace(options: WorkspaceOptions): Promise<Workspace> {
  const { root, git, signal } = options;
  const env = scrubbed(options.env, options);
  signal.throwIfAborted();
  const own = mkdtempSync(join(realpathSync(options.scratch), 'workspace-'));
  const [scratch, logs] = [join(own, 'copies'), join(own, 'logs')];
  for (const dir of [scratch, logs]) mkdirSync(dir);
  let count = 0;
  const nextLog = () => `command-${++count}.log`;
  try {
    const checkout = await readCheckout(git, { ...options.checkout, root, index: join(scratch, 'index') });
    const site = { options, root, repository: { git, checkout, scratch }, env, logs, nextLog };
    return await (options.sandbox ? openSandboxed(site) : openInPlace(site));
  } catch (error) {
    await discard(own);
    throw error;
  }
}
