import { basename } from 'node:path';
import { addRun, countPoll, jobState, runState, triggerCi, visibleJobs, workflows } from '../ci.js';
import { checkRunJson, jobJson, repoJson, runJson } from '../json.js';
import { found, Refusal } from '../refusal.js';
import { commitOf } from './repository.js';

const byId = (items, id) => found(items.find((item) => item.id === Number(id)));
const allChecks = (site) => [...visibleJobs(site), ...site.checks];
const wrapped = (call, key, items, json) => ({ total_count: items.length, [key]: call.page(items).map(json) });

function workflowOf(site, { params: { workflow_id: id } }) {
  return found(workflows(site).find((workflow) => String(workflow.id) === id || basename(workflow.path) === id));
}

function workflowJson(site, workflow) {
  return { ...workflow, state: 'active', html_url: `${site.webUrl}/blob/HEAD/${workflow.path}` };
}

function listRuns(site, call) {
  const { head_sha, branch, event, status, check_suite_id, created } = call.query;
  const path = call.params.workflow_id && workflowOf(site, call).path;
  const wanted = Object.entries({ sha: head_sha, branch, event, path, suite: check_suite_id });
  const runs = site.runs
    .filter((run) => wanted.every(([key, value]) => !value || String(run[key]) === value))
    .filter((run) => !status || Object.values(runState(run)).includes(status))
    .filter((run) => !created?.startsWith('>') || Date.parse(run.created_at) >= Date.parse(created.replace(/^>=?/, '')))
    .reverse();
  const body = wrapped(call, 'workflow_runs', runs, (run) => runJson(site, run));
  countPoll(runs.filter((run) => !run.held).flatMap((run) => [run, ...run.jobs]));
  return body;
}

function getRun(site, call) {
  const run = byId(site.runs, call.params.run_id);
  const attempt = Number(call.params.attempt_number ?? run.attempt);
  const earlier = attempt !== run.attempt && { run_attempt: attempt, ...found(run.attempts?.[attempt - 1]) };
  const body = { ...runJson(site, run), ...earlier };
  if (!run.held) countPoll([run, ...run.jobs]);
  return body;
}

function listJobs(site, call) {
  const run = byId(site.runs, call.params.run_id);
  return wrapped(call, 'jobs', run.held ? [] : run.jobs, (job) => jobJson(site, job));
}

function jobLog(site, call) {
  const job = byId(visibleJobs(site), call.params.job_id);
  if (jobState(site, job).status !== 'completed') found();
  if (job.expired) throw new Refusal(410, 'Gone');
  return call.reply(302, {
    headers: { location: `${site.storageUrl}/logs/${job.id}?sig=${site.clock.now() + 60_000}` },
  });
}

function dispatch(site, call) {
  const { path, name, triggers } = workflowOf(site, call);
  if (!triggers.includes('workflow_dispatch'))
    throw new Refusal(422, "Workflow does not have 'workflow_dispatch' trigger");
  const branch = call.body.ref.replace(/^refs\/heads\//, '');
  const sha = site.repo.sha(`refs/heads/${branch}`) ?? site.repo.sha(`refs/tags/${branch}`);
  if (!sha) throw new Refusal(422, `No ref found for: ${call.body.ref}`);
  const trigger = { event: 'workflow_dispatch', sha, branch, name, workflow: basename(path), inputs: call.body.inputs };
  const run = triggerCi(site, call.act, trigger)[0] ?? addRun(site, call.act, trigger);
  if (call.version < '2026-03-10' && !call.body.return_run_details) return call.reply(204);
  const { url, html_url } = runJson(site, run);
  return call.reply(200, { body: { workflow_run_id: run.id, run_url: url, html_url } });
}

function listChecks(site, call) {
  const sha = commitOf(site, call.params.ref);
  const { check_name } = call.query;
  const checks = allChecks(site).filter((check) => check.sha === sha && (!check_name || check.name === check_name));
  const body = wrapped(call, 'check_runs', checks.reverse(), (check) => checkRunJson(site, check));
  countPoll(checks.filter((check) => !check.runId));
  return body;
}

function annotations(site, call) {
  const usual = { path: '.github', start_line: 1, end_line: 1, annotation_level: 'failure' };
  return call.page(byId(allChecks(site), call.params.check_run_id).annotations).map((item) => ({ ...usual, ...item }));
}

function combinedStatus(site, call) {
  const sha = commitOf(site, call.params.ref);
  const latest = new Map(
    site.statuses.filter((status) => status.sha === sha).map((status) => [status.context, status]),
  );
  const statuses = [...latest.values()];
  const any = (...states) => statuses.some((status) => states.includes(status.state));
  const state = any('failure', 'error') ? 'failure' : any('pending') || statuses.length === 0 ? 'pending' : 'success';
  return { sha, state, repository: repoJson(site), ...wrapped(call, 'statuses', statuses, (status) => status) };
}

export const actionsRoutes = {
  'GET ~/actions/runs': ['actions', listRuns],
  'GET ~/actions/runs/{run_id}': ['actions', getRun],
  'GET ~/actions/runs/{run_id}/attempts/{attempt_number}': ['actions', getRun],
  'GET ~/actions/runs/{run_id}/jobs': ['actions', listJobs],
  'GET ~/actions/jobs/{job_id}': [
    'actions',
    (site, { params }) => jobJson(site, byId(visibleJobs(site), params.job_id)),
  ],
  'GET ~/actions/jobs/{job_id}/logs': ['actions', jobLog],
  'GET ~/actions/workflows': [
    'actions',
    (site, call) => wrapped(call, 'workflows', workflows(site), (item) => workflowJson(site, item)),
  ],
  'GET ~/actions/workflows/{workflow_id}': ['actions', (site, call) => workflowJson(site, workflowOf(site, call))],
  'GET ~/actions/workflows/{workflow_id}/runs': ['actions', listRuns],
  'POST ~/actions/workflows/{workflow_id}/dispatches': ['actions', dispatch],
  'GET ~/commits/{ref}/check-runs': ['checks', listChecks],
  'GET ~/check-runs/{check_run_id}': [
    'checks',
    (site, { params }) => checkRunJson(site, byId(allChecks(site), params.check_run_id)),
  ],
  'GET ~/check-runs/{check_run_id}/annotations': ['checks', annotations],
  'GET ~/commits/{ref}/status': ['statuses', combinedStatus],
};
