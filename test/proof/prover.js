import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { createProver } from '../../src/proof/prover.ts';
import { openWorkspace } from '../../src/workspace/workspace.ts';
import { contractWith, repository } from './repository.js';

/** A prover on a real sandbox, with its baseline taken. `commands` lists what it has run since. */
export async function proverFor(
  files,
  contract,
  { before, timeLeftMs = () => 600_000, sandbox = true, servicePorts = [] } = {},
) {
  const repo = await repository(files);
  const { git, root, base, baseTree } = repo;
  if (before) repo.sh(before);
  const scratch = join(repo.folder, 'scratch');
  mkdirSync(scratch);
  const { signal } = new AbortController();
  const workspace = await openWorkspace({
    ...{ root, scratch, git, signal, sandbox, env: process.env, copyCheckout: false, secrets: () => false },
    ...{ checkout: { head: base.commit, tree: baseTree }, allowedHosts: [], passEnv: [], servicePorts },
  });
  onTestFinished(() => workspace.close());
  const commands = [];
  const prover = createProver({
    ...{ git, workspace, signal, timeLeftMs, installed: baseTree, holdsSecret: () => false },
    onRun: ({ command }) => commands.push(command),
  });
  const baseline = await prover.baseline(contractWith(contract), base);
  const atBaseline = commands.splice(0);
  let view;

  /** The tree after a worker has run this script. */
  async function work(script) {
    view ??= await prover.image().open({ head: base.commit, role: 'worker' });
    await view.shell(script, { timeoutMs: 120_000, signal });
    return (await view.snapshot()).tree;
  }

  const prove = async (script, demonstrations = []) => prover.prove(await work(script), demonstrations);
  return { ...repo, prover, baseline, atBaseline, commands, work, prove };
}
