import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { scratch } from '../scratch.js';
import { addCi } from './ci.js';
import { commentJson, issueJson, pullJson } from './json.js';
import { Person } from './people.js';
import { addApp } from './routes/apps.js';
import { listen, matches } from './server.js';
import { Site } from './site.js';

/** Starts a GitHub with one repository. test/support/README.md lists the options. */
export async function startGitHub({ files = { 'README.md': '# Widgets\n' }, submodules = {}, ...settings } = {}) {
  const site = new Site(scratch('gh'), settings);
  const stop = await listen(site);
  const as = (login) => new Person(site, login);
  as('maintainer').push({ files: { ...files, ...addSubmodules(site, submodules) }, message: 'Start the project' });
  const { serverUrl, apiUrl, graphqlUrl, storageUrl, fullName, repo, requests, violations, runs, artifacts } = site;
  return {
    ...{ site, serverUrl, apiUrl, graphqlUrl, storageUrl, fullName, repo, requests, violations, runs, artifacts, as },
    owner: site.settings.owner,
    name: site.settings.name,
    settings: site.settings,
    gitUrl: `${site.webUrl}.git`,
    maintainer: as('maintainer'),
    stranger: as('stranger'),
    ...controls(site),
    ...views(site),
    close() {
      stop();
      rmSync(site.folder, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}

function controls(site) {
  return {
    token: (options) => site.mint(options).value,
    addApp: (options) => addApp(site, options),
    advance: (seconds) => site.clock.advance(seconds),
    setRole(login, role) {
      site.user(login).role = role;
    },
    fail(match, options) {
      site.faults.push({ match, times: 1, status: 500, ...options });
    },
    delay(match, milliseconds, { times = 1 } = {}) {
      site.faults.push({ match, times, delay: milliseconds });
    },
    before(match, run, { times = 1 } = {}) {
      site.faults.push({ match, times, run });
    },
    addCi(ref, result, { event = 'push', branch = site.settings.defaultBranch } = {}) {
      const act = { user: site.user('maintainer'), at: site.clock.tick() };
      return addCi(site, act, { sha: site.repo.sha(ref), event, branch }, result);
    },
    approveRuns() {
      for (const run of site.runs) run.held = false;
    },
    finishRuns() {
      const hosted = site.runs.filter((run) => !run.own).flatMap((run) => [run, ...run.jobs]);
      for (const item of [...hosted, ...site.checks]) item.pending = false;
    },
    attach(bytes, type = 'image/png') {
      const guid = randomUUID();
      site.attachments.set(guid, { bytes, type });
      return `${site.serverUrl}/user-attachments/assets/${guid}`;
    },
  };
}

function views(site) {
  const issue = (thread) => site.issue(thread.number ?? thread);
  const extras = (item) => ({
    reactions: item.reactions.map(({ content }) => content),
    versions: item.edits.map(({ body }) => body),
  });
  return {
    issue: (thread) => ({ ...issueJson(site, issue(thread)), ...extras(issue(thread)) }),
    comments: (thread) => issue(thread).comments.map((item) => ({ ...commentJson(site, item), ...extras(item) })),
    pulls: () => site.issues.filter((item) => item.pull).map((item) => pullJson(site, item)),
    branches: () => Object.keys(site.repo.refs('refs/heads/')).map((ref) => ref.slice('refs/heads/'.length)),
    find: (match) => site.requests.filter((entry) => matches(match, entry)),
    counts(from = 0) {
      const count = (test) => site.requests.slice(from).filter(test).length;
      return {
        counted: count((entry) => entry.counted),
        writes: count((entry) => entry.write),
        all: count(() => true),
      };
    },
  };
}

function addSubmodules(site, submodules) {
  const files = {};
  for (const [path, content] of Object.entries(submodules)) {
    const name = path.split('/').at(-1);
    const commit = {
      ref: `refs/heads/${site.settings.defaultBranch}`,
      message: 'Start',
      login: 'maintainer',
      at: site.clock.tick(),
    };
    files[path] = {
      gitlink: site.addRepository(`${site.settings.owner}/${name}`).commit({ ...commit, files: content }),
    };
    files['.gitmodules'] =
      `${files['.gitmodules'] ?? ''}[submodule "${path}"]\n\tpath = ${path}\n\turl = ../${name}.git\n`;
  }
  return files;
}
