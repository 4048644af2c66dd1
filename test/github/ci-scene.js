import { expect, onTestFinished } from 'vitest';
import { connect } from '../../src/github/client.ts';
import { startGitHub } from '../support/github/index.js';
import { scratch } from '../support/scratch.js';

export const SECRET = 'dummy-secret-0123456789';

/** A repository with a branch `fix`, a client, and the options that reading and waiting share. */
export async function scene({ files, permissions, ...settings } = {}) {
  const gh = await startGitHub({ files, ...settings });
  onTestFinished(() => {
    gh.close();
    expect(gh.violations).toEqual([]);
  });
  const commit = gh.maintainer.push({ branch: 'fix', files: { 'fix.txt': 'fixed\n' } });
  const token = gh.token({ permissions });
  const github = connect({
    ...{ apiUrl: gh.apiUrl, graphqlUrl: gh.graphqlUrl, serverUrl: gh.serverUrl },
    repo: { owner: gh.owner, repo: gh.name },
    run: { id: 1, attempt: 1, workflowPath: '.github/workflows/goalpost.yml' },
    token: async () => token,
    warn: () => {},
  });
  const options = {
    commit,
    baseCommit: gh.repo.sha('main'),
    logs: { path: scratch('logs'), inView: '/logs' },
    redact: (text) => text.replaceAll(SECRET, '***'),
    signal: new AbortController().signal,
  };
  return { gh, github, options };
}

export function failing(name, log = `--- FAIL: Test (0.1s)\n    ${name} is wrong\n`, rest = {}) {
  return { name, conclusion: 'failure', log: `${log}##[error]Process completed with exit code 1.\n`, ...rest };
}
