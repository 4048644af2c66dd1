import { stringify } from 'yaml';

export interface Step {
  name?: string;
  uses?: string;
  with?: Record<string, string | boolean>;
  run?: string;
  shell?: string;
  'working-directory'?: string;
  env?: Record<string, string>;
}

/** What a job needs before Goalpost can run this repository's checks. */
export interface Toolchain {
  steps: Step[];
  /** The files that it was read from. */
  sources: string[];
  /** Inputs of the checkout step. */
  checkout?: Record<string, string>;
  services?: Record<string, unknown>;
  env?: Record<string, string>;
  /** What CI does to set up, but could not be carried over. */
  leftOut?: string[];
}

export const LABEL = 'ai-fix-me';

/** For each of GitHub's setup actions: the major to write, and the oldest that runners still accept. */
const MAJORS: Record<string, { current: number; oldest: number }> = {
  node: { current: 7, oldest: 4 },
  python: { current: 7, oldest: 5 },
  go: { current: 6, oldest: 5 },
  java: { current: 6, oldest: 4 },
  dotnet: { current: 5, oldest: 4 },
};

export function setUp(tool: string, inputs: Step['with']): Step {
  const more = tool === 'java' && { distribution: 'temurin' };
  return { uses: `actions/setup-${tool}@v${MAJORS[tool]?.current}`, with: { ...more, ...inputs } };
}

/** The same step, unless its action has been retired. */
export function upToDate(step: Step): Step {
  const { uses = '', with: inputs } = step;
  if (uses.startsWith('actions-rs/toolchain@')) {
    const { toolchain = 'stable', components, target } = inputs ?? {};
    return { uses: 'dtolnay/rust-toolchain@v1', with: { toolchain, components, targets: target } as Step['with'] };
  }
  const [, tool = '', major] = /^actions\/setup-(\w+)@v(\d+)/.exec(uses) ?? [];
  return Number(major) < (MAJORS[tool]?.oldest ?? 0) ? { ...step, ...setUp(tool, inputs) } : step;
}

function block(value: unknown, spaces: number): string {
  // GitHub reads a bare `on` or `1_000` as text, but other tools that open the file may not.
  const text = stringify(value, { lineWidth: 0, version: '1.1', aliasDuplicateObjects: false });
  return text.replace(/^(?=.)/gm, ' '.repeat(spaces));
}

const expression = (text: string): string => `\${{ ${text} }}`;

export function renderWorkflow(uses: string, { steps, checkout, services = {}, env = {} }: Toolchain): string {
  const names = Object.keys(env);
  const job = { ...(Object.keys(services).length > 0 && { services }), ...(names.length > 0 && { env }) };
  const inputs = {
    'anthropic-api-key': expression('secrets.ANTHROPIC_API_KEY'),
    goal: expression('inputs.goal'),
    issue: expression('inputs.issue'),
    ...(names.length > 0 && { 'pass-env': names.join('\n') }),
  };
  const all = [
    { uses: 'actions/checkout@v7', with: { 'persist-credentials': false, ...checkout } },
    ...steps,
    { uses, with: inputs },
  ];
  return `name: Goalpost

on:
  issues:
    types: [labeled]
  issue_comment:
    types: [created]
  pull_request_review_comment:
    types: [created]
  schedule:
    - cron: "23 3 * * *"
  workflow_dispatch:
    inputs:
      goal:
        description: A condition to meet. Leave both fields empty to sweep the backlog.
      issue:
        description: The number of an issue or pull request to work on.

permissions: {}

# No concurrency group: it would queue \`/goal stop\` behind the run that it should stop.
jobs:
  goalpost:
    # Other labels and comments spend no runner. Goalpost itself checks who is asking.
    if: >-
      github.event_name == 'schedule' ||
      github.event_name == 'workflow_dispatch' ||
      github.event.label.name == '${LABEL}' ||
      startsWith(github.event.comment.body, '/goal') ||
      (contains(github.event.comment.body, '/goal') && (
      startsWith(github.event.comment.body, ' ') ||
      startsWith(github.event.comment.body, fromJSON('"\\n"')) ||
      startsWith(github.event.comment.body, fromJSON('"\\r"'))))
    runs-on: ubuntu-latest
    # Room for a sweep of five issues. Each goal stops by itself, at \`max-minutes\`.
    timeout-minutes: 360
    permissions:
      contents: write
      issues: write
      pull-requests: write
      actions: read
      checks: read
      statuses: read
${block({ ...job, steps: all }, 4)}`;
}
