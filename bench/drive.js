import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { builtAction } from '../test/support/bundle.js';
import { startModel } from '../test/support/model.js';
import { scratch } from '../test/support/scratch.js';
import { world } from '../test/support/world.js';
import { localRepository, PATH, peakMemory, runProgram } from './process.js';

const MAX_TURNS = 50;

/** Notes when each request has arrived and when its answer has left, so that the stand-in's own time can be left out. */
function timed(model) {
  const handle = model.handle.bind(model);
  model.handle = async (...args) => {
    const [arrived, index] = [performance.now(), model.requests.length];
    await handle(...args);
    Object.assign(model.requests[index] ?? {}, { arrived, answered: performance.now() });
  };
}

function assertMet(outcome, violations, log) {
  if (outcome === 'met' && violations.length === 0) return;
  throw new Error(
    `The goal ended as ${outcome}, so it gives no figure.\n${violations.join('\n')}\n${log.slice(-3000)}`,
  );
}

/** A `/goal` comment, through the bundle as a runner starts it. `before` gets the checkout, `github` the stand-in. */
async function action({ files, condition }, script, { before, github, nodeArgs } = {}) {
  const w = await world({ files, script });
  try {
    timed(w.model);
    const event = w.gh.maintainer.comment(w.gh.maintainer.openIssue({ title: 'Work', body: '' }), `/goal ${condition}`);
    const job = await w.start(event, {
      inputs: { 'max-turns': MAX_TURNS },
      env: { PATH },
      nodeArgs,
      before({ workspace }) {
        before?.(workspace);
        github?.(w.gh);
      },
    });
    const started = performance.now();
    const megabytes = await peakMemory(job.pid, job.done);
    const { outputs, log, stderr } = await job.done;
    assertMet(outputs.outcome, w.violations(), log);
    return { requests: w.model.requests, megabytes, started, stderr };
  } finally {
    await w.close();
  }
}

async function cli({ files, condition }, script, { before, nodeArgs = [] } = {}) {
  const program = join(await builtAction(), 'dist/cli.mjs');
  const [folder, model] = [scratch('run'), await startModel(script)];
  try {
    timed(model);
    const { cwd, env } = localRepository(folder, files);
    before?.(cwd);
    const { stdout, stderr, megabytes, started } = await runProgram(
      [process.execPath, ...nodeArgs, program, 'run', condition, '--json', '--max-turns', String(MAX_TURNS)],
      { cwd, env: { ...env, ANTHROPIC_API_KEY: model.key, ANTHROPIC_BASE_URL: model.url } },
    );
    const last = stdout.trim().split('\n').at(-1);
    assertMet(last && JSON.parse(last).outcome, model.violations, stdout + stderr);
    return { requests: model.requests, megabytes, started, stderr };
  } finally {
    model.close();
    rmSync(folder, { recursive: true, force: true });
  }
}

export const DRIVERS = { action, cli };
