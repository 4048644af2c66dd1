import { randomUUID } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { addRun, makeJob, runState } from '../github/ci.js';
import { unsignedJwt } from '../github/storage.js';
import { scratch } from '../scratch.js';

const READ_ONLY = { contents: 'read', issues: 'read', 'pull-requests': 'read', actions: 'read', 'id-token': 'none' };

/** Registers a job with the stand-in, and lays out a runner for it: folders, tokens and variables. */
export function openJob(gh, event, { permissions, rerun, sameRun, triggeringActor, jobName = 'goal' }) {
  const { site } = gh;
  site.clock.catchUp();
  const actor = site.user(event.payload.sender?.login ?? event.actor ?? 'maintainer');
  const pull = event.payload.pull_request;
  const ref = pull
    ? `refs/pull/${pull.number}/merge`
    : (event.payload.ref ?? `refs/heads/${gh.settings.defaultBranch}`);
  const run = (rerun ?? sameRun)?.run ?? newRun(site, { event, actor, ref });
  if (rerun)
    Object.assign(run, { attempts: [...(run.attempts ?? []), runState(run)], attempt: run.attempt + 1, jobs: [] });
  const job = makeJob(site, run, { name: jobName, pending: true });
  run.jobs.push(job);

  const fromFork = Boolean(pull?.head.repo.fork);
  const token = site.mint({ permissions: { ...permissions, ...(fromFork && READ_ONLY) } });
  const runtime = {
    ...token,
    kind: 'runtime',
    runId: run.id,
    value: unsignedJwt({ scp: `Actions.Results:${randomUUID()}:${randomUUID()}` }),
  };
  site.tokens.set(runtime.value, runtime);

  const home = scratch('run');
  const env = { ...machine(home, gh.name), ...context(gh, { event, run, actor, ref, jobName, triggeringActor }) };
  env.GITHUB_EVENT_PATH = join(env.RUNNER_TEMP, '_github_workflow/event.json');
  for (const folder of [env.GITHUB_WORKSPACE, env.RUNNER_TOOL_CACHE, dirname(env.GITHUB_EVENT_PATH)])
    mkdirSync(folder, { recursive: true });
  writeFileSync(env.GITHUB_EVENT_PATH, JSON.stringify(event.payload));
  const actionEnv = {
    ACTIONS_RUNTIME_TOKEN: runtime.value,
    ACTIONS_RUNTIME_URL: `${gh.storageUrl}/`,
    ACTIONS_RESULTS_URL: `${gh.storageUrl}/`,
  };
  if (token.permissions['id-token'] === 'write') {
    actionEnv.ACTIONS_ID_TOKEN_REQUEST_URL = `${gh.storageUrl}/idtoken?api-version=2.0`;
    actionEnv.ACTIONS_ID_TOKEN_REQUEST_TOKEN = runtime.value;
  }
  const close = (conclusion) => {
    Object.assign(job, { pending: false, conclusion });
    token.revoked = runtime.revoked = true;
  };
  return { run, folder: home, id: job.id, token: token.value, fromFork, env, actionEnv, close };
}

function newRun(site, { event, actor, ref }) {
  const head = event.payload.pull_request?.head;
  const checkedOut = site.repo.sha(ref) ?? head.sha;
  const place = { sha: head?.sha ?? checkedOut, branch: head?.ref ?? ref.replace('refs/heads/', ''), checkedOut };
  const details = { name: 'Goalpost', workflow: 'goalpost.yml', event: event.name, own: true, jobs: [] };
  return addRun(site, { user: actor, at: site.clock.stamp() }, { ...details, ...place });
}

function machine(home, name) {
  // npm puts this project's own tools on the path, and a runner has none of them.
  const path = process.env.PATH.split(delimiter).filter((folder) => !folder.endsWith('node_modules/.bin'));
  return {
    PATH: [dirname(process.execPath), ...path].join(delimiter),
    HOME: home,
    LANG: 'C.UTF-8',
    CI: 'true',
    GITHUB_ACTIONS: 'true',
    GITHUB_WORKSPACE: join(home, 'work', name, name),
    RUNNER_WORKSPACE: join(home, 'work', name),
    RUNNER_TEMP: join(home, 'work/_temp'),
    RUNNER_TOOL_CACHE: join(home, 'work/_tool'),
    RUNNER_OS: { darwin: 'macOS', win32: 'Windows' }[process.platform] ?? 'Linux',
    RUNNER_ARCH: process.arch.toUpperCase(),
    RUNNER_NAME: 'stand-in',
    // On a hosted runner the action may change system settings, which a test must not do to this machine.
    RUNNER_ENVIRONMENT: 'self-hosted',
    RUNNER_TRACKING_ID: `github_${randomUUID()}`,
  };
}

function context(gh, { event, run, actor, ref, jobName, triggeringActor }) {
  const pull = event.name === 'pull_request' ? event.payload.pull_request : undefined;
  return {
    GITHUB_ACTION: '__goalpost',
    GITHUB_ACTOR: actor.login,
    GITHUB_ACTOR_ID: String(actor.id),
    GITHUB_TRIGGERING_ACTOR: triggeringActor ?? actor.login,
    GITHUB_SERVER_URL: gh.serverUrl,
    GITHUB_API_URL: gh.apiUrl,
    GITHUB_GRAPHQL_URL: gh.graphqlUrl,
    GITHUB_REPOSITORY: gh.fullName,
    GITHUB_REPOSITORY_OWNER: gh.owner,
    GITHUB_EVENT_NAME: event.name,
    GITHUB_JOB: jobName,
    GITHUB_REF: ref,
    GITHUB_REF_NAME: ref.replace(/^refs\/\w+\//, ''),
    GITHUB_REF_TYPE: 'branch',
    GITHUB_HEAD_REF: pull?.head.ref ?? '',
    GITHUB_BASE_REF: pull?.base.ref ?? '',
    GITHUB_SHA: run.checkedOut,
    GITHUB_RUN_ID: String(run.id),
    GITHUB_RUN_NUMBER: String(run.number),
    GITHUB_RUN_ATTEMPT: String(run.attempt),
    GITHUB_RETENTION_DAYS: '90',
    GITHUB_WORKFLOW: run.name,
    GITHUB_WORKFLOW_REF: `${gh.fullName}/${run.path}@${ref}`,
    GITHUB_WORKFLOW_SHA: run.checkedOut,
  };
}
