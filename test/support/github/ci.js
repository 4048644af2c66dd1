import { parse } from 'yaml';

/** Asks the test's `ci` function what hosted CI makes of one event. */
export function triggerCi(site, act, trigger) {
  const result = site.settings.ci?.({ ...trigger, read: (path) => site.repo.read(trigger.sha, path) });
  return addCi(site, act, trigger, result ?? []);
}

/** `result` is a list of runs, or `{ runs, checks, statuses }`. Returns the runs. */
export function addCi(site, act, trigger, result) {
  const { runs = [], checks = [], statuses = [] } = Array.isArray(result) ? { runs: result } : result;
  const common = () => ({ id: site.id(), sha: trigger.sha, created_at: act.at });
  for (const check of checks) site.checks.push({ ...common(), suite: site.id(), app: 'other-ci', ...outcome(check) });
  for (const status of statuses) site.statuses.push({ ...common(), context: 'other-ci', state: 'success', ...status });
  return runs.map((run) => addRun(site, act, { ...trigger, ...run }));
}

export function addRun(site, act, { jobs, workflow = 'ci.yml', ...details }) {
  const run = { id: site.id(), suite: site.id(), name: 'CI', attempt: 1, actor: act.user, created_at: act.at };
  Object.assign(run, details, {
    path: `.github/workflows/${workflow}`,
    number: site.runs.length + 1,
    pull: details.number,
  });
  const { conclusion, log, annotations } = details;
  run.jobs = (jobs ?? [{ conclusion, log, annotations }]).map((job) => makeJob(site, run, job));
  site.runs.push(run);
  return run;
}

export function makeJob(site, run, job) {
  return { id: site.id(), sha: run.sha, suite: run.suite, runId: run.id, created_at: run.created_at, ...outcome(job) };
}

function outcome({ name = 'test', conclusion = 'success', annotations = [], ...rest }) {
  return { name, conclusion, annotations, ...rest };
}

/** `pending` is true until a test clears it, or the number of times that the run is listed before it ends. */
export function runState(run) {
  if (run.held) return { status: 'completed', conclusion: 'action_required' };
  if (run.pending || run.jobs.some((job) => job.pending)) return { status: 'in_progress', conclusion: null };
  const bad = run.jobs.find((job) => !['success', 'skipped', 'neutral'].includes(job.conclusion));
  return { status: 'completed', conclusion: run.conclusion ?? bad?.conclusion ?? 'success' };
}

export function jobState(site, job) {
  const pending = job.pending || site.runs.find((run) => run.id === job.runId)?.pending;
  return pending ? { status: 'in_progress', conclusion: null } : { status: 'completed', conclusion: job.conclusion };
}

export function countPoll(items) {
  for (const item of items) if (typeof item.pending === 'number' && item.pending > 0) item.pending--;
}

export function visibleJobs(site) {
  return site.runs.flatMap((run) => (run.held ? [] : run.jobs));
}

export function workflowId(site, path) {
  if (!site.workflowIds.has(path)) site.workflowIds.set(path, site.id());
  return site.workflowIds.get(path);
}

/** The default branch's workflow files, and any other that has a run. */
export function workflows(site) {
  const branch = `refs/heads/${site.settings.defaultBranch}`;
  const files = site.repo.list(['ls-tree', '-z', '--name-only', branch, '.github/workflows/']);
  const paths = new Set([...files.filter((path) => /\.ya?ml$/.test(path)), ...site.runs.map((run) => run.path)]);
  return [...paths].map((path) => {
    const { name, on } = parse(site.repo.read(branch, path) ?? '', { logLevel: 'silent' }) ?? {};
    const triggers = [on ?? []].flat().flatMap((entry) => (typeof entry === 'string' ? entry : Object.keys(entry)));
    return { id: workflowId(site, path), path, name: name ?? path, triggers };
  });
}

/** A log as Actions stores it, with a BOM and timestamps. A Buffer is served as it is. */
export function storedLog({ log = '', created_at }) {
  if (Buffer.isBuffer(log)) return log;
  return `\uFEFF${log.replace(/^(?=.)/gm, `${created_at.replace('Z', '.0000000Z')} `)}`;
}
