import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Fault } from '../../goal/errors.ts';
import type { Report } from '../../report/terminal.ts';
import { stepsOf, type WorkflowFile } from '../../workspace/workflows.ts';
import type { Session } from '../session.ts';
import { fromCi } from './from-ci.ts';
import { fromManifests } from './from-manifests.ts';
import { LABEL, renderWorkflow, type Toolchain } from './workflow.ts';

const FOLDER = '.github/workflows';
const PATH = `${FOLDER}/goalpost.yml`;

const LEFT_TO_DO = [
  'Store the model key:\n  gh secret set ANTHROPIC_API_KEY',
  `Create the label:\n  gh label create ${LABEL} --description 'Goalpost works on this'`,
  "Let workflows open pull requests (GitHub's one switch also lets them approve some):\n  gh api --method PUT 'repos/{owner}/{repo}/actions/permissions/workflow' -F can_approve_pull_request_reviews=true",
  'Then commit the workflow, and bring it to the default branch.',
];

function workflowsIn(root: string): WorkflowFile[] {
  if (!existsSync(join(root, FOLDER))) return [];
  return readdirSync(join(root, FOLDER), { withFileTypes: true })
    .filter((entry) => entry.isFile() && /\.ya?ml$/.test(entry.name))
    .map(({ name }) => ({ path: `${FOLDER}/${name}`, text: readFileSync(join(root, FOLDER, name), 'utf8') }));
}

function toolchainOf(root: string, workflows: WorkflowFile[]): Toolchain {
  const [ci, manifests] = [fromCi(workflows), fromManifests(root)];
  const installs = manifests.steps.filter(({ run }) => run);
  if (!ci) return manifests;
  if (installs.length === 0 || ci.steps.some(({ run, uses }) => run || uses?.startsWith('./'))) return ci;
  // CI sets up the tools, and leaves the dependencies to a script of its own.
  return { ...ci, steps: [...ci.steps, ...installs], sources: [...ci.sources, ...manifests.sources] };
}

export function init({ local: { root }, options }: Session): Report {
  const uses = options.uses?.trim() ?? '';
  const workflows = workflowsIn(root);
  const toolchain = toolchainOf(root, workflows);
  mkdirSync(join(root, FOLDER), { recursive: true });
  try {
    writeFileSync(join(root, PATH), renderWorkflow(uses, toolchain), { flag: 'wx' });
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code !== 'EEXIST') throw cause;
    throw new Fault(`${PATH} exists, and was left as it is. Move it away to have a new one written.`, { cause });
  }
  const { sources, leftOut = [] } = toolchain;
  const action = (name = '') => name.split('@')[0]?.toLowerCase();
  const twin = workflows.flatMap(stepsOf).find((step) => action(step.uses) === action(uses));
  const notes = [
    sources.length > 0
      ? `Its toolchain steps come from ${sources.join(', ')}. Read them over.`
      : 'No toolchain was recognised. Add the steps that install yours, before the Goalpost step.',
    ...(leftOut.length > 0 ? [`Left out, for a secret or a value that only CI knows: ${leftOut.join(', ')}.`] : []),
    ...(twin ? [`${twin.path} uses Goalpost too. Check that the two do not answer the same events.`] : []),
  ];
  return { outcome: 'status', reason: `Wrote ${PATH}.`, notes, next: LEFT_TO_DO };
}
