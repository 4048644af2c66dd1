// Runs one workload through Claude Code and prints its figures. bench/peer.js starts this with no network but loopback.
import { rmSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { call, startModel } from '../test/support/model.js';
import { scratch } from '../test/support/scratch.js';
import { localRepository, runProgram } from './process.js';
import { scriptOf } from './script.js';
import { WORKLOADS } from './workloads/index.js';

if (Object.keys(networkInterfaces()).join() !== 'lo') throw new Error('This must run with no network but loopback.');

const [program, name] = process.argv.slice(2);
const workload = WORKLOADS[name];
const roleOf = (body) => {
  if (body.output_config?.format?.schema?.properties?.ok) return 'peerEvaluator';
  return body.tools?.length ? 'worker' : 'other';
};
const model = await startModel(scriptOf(workload, { shell: (command) => call('Bash', { command }) }), { roleOf });
const folder = scratch('run');
try {
  const { cwd, env } = localRepository(folder, workload.files);
  const { code, stdout, stderr, megabytes } = await runProgram(
    [program, '-p', `/goal ${workload.condition}`, '--allowedTools', 'Bash,Edit,Write,Read'],
    {
      cwd,
      env: {
        ...env,
        ANTHROPIC_API_KEY: model.key,
        ANTHROPIC_BASE_URL: model.url,
        ANTHROPIC_DEFAULT_HAIKU_MODEL: 'claude-haiku-5-5',
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      },
    },
  );
  const calls = model.by('worker').length;
  const planned = workload.turns.flat().length + workload.turns.length;
  if (code !== 0 || calls !== planned || model.violations.length > 0)
    throw new Error(`The peer made ${calls} of ${planned} calls.\n${model.violations.join('\n')}\n${stdout}${stderr}`);
  const { inputUsd: usd, inputTokens: tokens } = model.bill();
  const [first] = model.by('worker');
  console.log(JSON.stringify({ calls, tokens, usd, megabytes, firstTokens: first.tokens, model: first.body.model }));
} finally {
  model.close();
  rmSync(folder, { recursive: true, force: true });
}
