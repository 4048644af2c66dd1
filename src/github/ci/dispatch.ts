import { Fault, messageOf } from '../../goal/errors.ts';
import { type GitHub, statusOf } from '../client.ts';
import { currentRuns, fileOf, stateOf } from './results.ts';

/** The files that were not dispatched on the commit before, or whose run was cancelled. */
export async function yetToRun(
  github: GitHub,
  { files, commit }: { files: string[]; commit: string },
): Promise<string[]> {
  const filter = { ...github.repo, head_sha: commit, event: 'workflow_dispatch', per_page: 100 };
  // If the token may not list runs, dispatching fails too, and names the remedy.
  const listed = await github.api.rest.actions.listWorkflowRunsForRepo(filter).catch(() => undefined);
  const runs = currentRuns(listed?.data.workflow_runs ?? [], github).filter((run) => stateOf(run) !== 'cancelled');
  return files.filter((file) => !runs.some(({ path }) => fileOf(path) === fileOf(file)));
}

/** Starts each workflow on the branch. A file may be given by its name or by its path. */
export async function dispatchWorkflows(
  github: GitHub,
  { files, branch }: { files: string[]; branch: string },
): Promise<void> {
  const names = [...new Set(files.map(fileOf))];
  const own = fileOf(github.run.workflowPath);
  if (names.includes(own)) {
    const message = `\`wait-for-ci\` names ${own}, the workflow that Goalpost runs in. Name your CI workflow instead.`;
    throw new Fault(message, { shared: true });
  }
  for (const file of names) {
    try {
      await github.api.rest.actions.createWorkflowDispatch({ ...github.repo, workflow_id: file, ref: branch });
    } catch (error) {
      const remedy = remedyFor(error);
      const message = `Could not start ${file} on ${branch}: ${remedy ?? `${messageOf(error)}. Try again later.`}`;
      throw new Fault(message, { shared: remedy !== undefined, cause: error });
    }
  }
}

function remedyFor(error: unknown): string | undefined {
  const [status, message] = [statusOf(error), messageOf(error)];
  if (status === 404) {
    return 'there is no such workflow. `wait-for-ci` takes the names of files in .github/workflows on the default branch.';
  }
  if (/not accessible/i.test(message))
    return 'the token may not start workflows. Add `actions: write` to its permissions.';
  if (/disabled/i.test(message)) return "the workflow is disabled. Enable it on the repository's Actions tab.";
  if (/required input/i.test(message)) return 'it has a required input. Give each of its inputs a default.';
  if (/workflow_dispatch/.test(message)) {
    return 'it has no `workflow_dispatch` trigger. Add `workflow_dispatch:` under its `on:`, on the default branch.';
  }
  return undefined;
}
