import { existsSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { parse } from 'yaml';
import { builtAction } from './bundle.js';
import { checkout } from './runner/checkout.js';
import { openJob } from './runner/job.js';
import { cancelStep, startStep } from './runner/step.js';

/** A job up to the action's step: registered, checked out, earlier step done. For tests that call the sources. */
export async function prepareJob({ gh, event, ...options }) {
  const job = openJob(gh, event, options);
  Object.assign(job.env, options.env);
  if (options.checkout !== false) await checkout({ gh, env: job.env, token: job.token }, options.checkout);
  if (typeof options.before === 'function') await options.before({ workspace: job.env.GITHUB_WORKSPACE, env: job.env });
  else if (options.before) {
    const step = await startStep(['bash', '-e', '-c', options.before], { env: job.env }).done;
    if (step.code !== 0) throw new Error(`The earlier step failed:\n${step.log}`);
    carryOver(job.env, step);
  }
  return job;
}

/** Starts the action as a runner does, and resolves once its process is running. */
export async function startAction({ gh, model, event, ...options }) {
  const folder = options.action ?? (await builtAction());
  const manifest = parse(readFileSync(join(folder, 'action.yml'), 'utf8'));
  const job = await prepareJob({ gh, event, ...options });
  const key = job.fromFork ? '' : (model?.key ?? '');
  const inputs = inputVariables(manifest, { 'anthropic-api-key': key, ...options.inputs }, { job, ...options });
  const secrets = [job.token, job.actionEnv.ACTIONS_RUNTIME_TOKEN, key].filter(Boolean);
  // With no model, a closed port on loopback keeps the action away from the real API.
  const base = { ANTHROPIC_BASE_URL: model?.url ?? 'http://127.0.0.1:1', ...job.actionEnv, ...inputs };
  const start = (entry, extra) =>
    startStep([process.execPath, ...(options.nodeArgs ?? []), join(folder, entry)], {
      env: { ...base, ...job.env, ...extra },
      secrets,
      onOutput: options.onOutput,
    });

  const main = start(manifest.runs.main);
  let ending;
  const done = main.done.then(async (result) => {
    carryOver(job.env, result);
    secrets.push(...result.masks);
    const state = Object.fromEntries(Object.entries(result.state).map(([name, value]) => [`STATE_${name}`, value]));
    const post = manifest.runs.post && ending !== 'died' ? await start(manifest.runs.post, state).done : undefined;
    job.close(ending === 'cancelled' ? ending : result.code === 0 && !post?.code ? 'success' : 'failure');
    const { run, token, env } = job;
    return {
      ...result,
      post,
      record: readRecord(result.outputs.record),
      event,
      run,
      token,
      env,
      workspace: env.GITHUB_WORKSPACE,
    };
  });
  const end = (how, act) => {
    ending = how;
    act();
    return done;
  };
  return {
    ...{ done, event, run: job.run, token: job.token, env: job.env, workspace: job.env.GITHUB_WORKSPACE },
    folder: job.folder,
    pid: main.child.pid,
    output: () => main.stdout + main.stderr,
    cancel: () => end('cancelled', () => cancelStep(main)),
    kill: ({ post = false } = {}) => end(post ? 'cancelled' : 'died', () => main.child.kill('SIGKILL')),
  };
}

function inputVariables(manifest, given, { job, services }) {
  const unknown = Object.keys(given).find((name) => !(name in manifest.inputs));
  if (unknown) throw new Error(`action.yml has no input named ${unknown}.`);
  const expressions = {
    'github.token': job.token,
    'job.check_run_id': job.id,
    'toJSON(job.services)': JSON.stringify(services ?? null, null, 2),
  };
  const evaluate = (_, expression) => {
    if (!(expression in expressions)) throw new Error(`The stand-in runner cannot evaluate ${expression}.`);
    return expressions[expression];
  };
  const variables = Object.entries(manifest.inputs).map(([name, input]) => {
    const value = given[name] ?? String(input.default ?? '').replace(/\$\{\{\s*(.+?)\s*\}\}/g, evaluate);
    return [`INPUT_${name.replaceAll(' ', '_').toUpperCase()}`, [value].flat().join('\n')];
  });
  return Object.fromEntries(variables);
}

function carryOver(env, { exported, addedPath }) {
  Object.assign(env, exported);
  env.PATH = [...addedPath.toReversed(), env.PATH].join(delimiter);
}

function readRecord(path) {
  if (!path || !existsSync(path)) return [];
  return readFileSync(path, 'utf8')
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}
