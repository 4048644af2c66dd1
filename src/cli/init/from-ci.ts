import { parse } from 'yaml';
import * as z from 'zod';
import { stepsOf, type WorkflowFile } from '../../workspace/workflows.ts';
import { holds, isOtherSystem, type Known, oneOf, resolved, withValues } from './expressions.ts';
import { type Step, type Toolchain, upToDate } from './workflow.ts';

const text = z.string().optional().catch(undefined);
const texts = z.record(z.string(), z.string()).catch({});
const Defaults = z
  .object({ run: z.object({ shell: text, 'working-directory': text }) })
  .optional()
  .catch(undefined);
const CiStep = z.object({
  ...{ name: text, if: text, uses: text, with: texts },
  ...{ run: text, shell: text, 'working-directory': text, env: texts },
});
const Job = z.object({
  'runs-on': z.unknown().optional(),
  container: z.unknown().optional(),
  strategy: z.object({ matrix: z.unknown() }).optional().catch(undefined),
  defaults: Defaults,
  env: texts,
  services: z.record(z.string(), z.unknown()).catch({}),
  steps: z.array(CiStep).catch([]),
});
const Workflow = z.object({ env: texts, defaults: Defaults, jobs: z.record(z.string(), Job) });

type CiStep = z.infer<typeof CiStep>;
type CiJob = z.infer<typeof Job> & { path: string; known: Known };

const SETUP_ACTION = /setup|toolchain|install|mise-action|flutter-action/i;
const NOT_A_TOOLCHAIN = /docker|qemu|gcloud|kubectl|helm|cosign|ssh|credential|login/i;
const INSTALL = new RegExp(
  `^(sudo (-\\w+ )*)?(${[
    '(npm|pnpm|yarn|bun|deno) (ci|i|install)( |$)|yarn( --(?!version)\\S+)*$|corepack ',
    '(python[\\d.]* -m |uv )?pipx?3? install |python[\\d.]* -m venv |uv (sync|venv|python install|tool install)',
    '(poetry|pdm|pipenv|bundle|composer|gem) (install|sync)|poetry config ',
    'go (mod download|install \\S+@)|cargo (fetch|install)|rustup |dotnet (tool )?restore|mix deps\\.get',
    'apt(-get)? (-\\S+ )*(update|install)|npx playwright install|make (deps|dependencies|setup|bootstrap)$',
  ].join('|')})`,
);
/** Lines that set the scene for an installation. */
const SCENERY =
  /^(cd |export |set -|source |\. |mkdir |echo .*GITHUB_(ENV|PATH)|(fi|else|done)$|(if|elif|for) .*; (then|do)$)/;
const TESTS = /\b(test|tests|pytest|tox|nox|jest|vitest|rspec|nextest|phpunit|gotestsum|unittest|verify|check|rake)\b/;
const CHECKOUT_INPUTS = ['submodules', 'lfs', 'fetch-depth', 'fetch-tags'];

function jobsOf(file: WorkflowFile): CiJob[] {
  if (!stepsOf(file).some(({ isCi }) => isCi)) return [];
  // Every scalar stays text, so that the version 3.10 does not become 3.1.
  const workflow = Workflow.safeParse(parse(file.text, { schema: 'failsafe', logLevel: 'error' })).data;
  return Object.values(workflow?.jobs ?? {}).map((job) => {
    const matrix = withValues(new Map([['runner.os', 'Linux']]), 'matrix', oneOf(job.strategy?.matrix));
    const env = filled({ ...workflow?.env, ...job.env }, withValues(matrix, 'env', workflow?.env));
    const defaults = job.defaults ?? workflow?.defaults;
    return { ...job, env, defaults, path: file.path, known: withValues(matrix, 'env', env) };
  });
}

/** The entries whose values can be resolved. */
function filled(values: Record<string, string>, known: Known): Record<string, string> {
  const entries = Object.entries(values).map(([name, value]) => [name, resolved(value, known)]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/** Variables for the job and its sandbox: none with the job's token, and none that only a step may have. */
function variables(values: Record<string, string>, known: Known): Record<string, string> {
  const barred = /^(ANTHROPIC|ACTIONS|INPUT|STATE)_|\b(github|gh)[._]token\b|\{\{\s*runner\./i;
  return Object.fromEntries(Object.entries(filled(values, known)).filter((entry) => !barred.test(entry.join(' '))));
}

function commandsOf(script: string): string[] {
  const lines = script.replace(/\\\r?\n\s*/g, '').split(/\r?\n|&&/);
  return lines.map((line) => line.trim()).filter((line) => line && !line.startsWith('#'));
}

/** The part of a script that installs. */
function installing(script: string): string | undefined {
  const commands = commandsOf(script);
  const installs = (command: string) => INSTALL.test(command.replace(/^if [^;]*; then /, ''));
  if (!commands.some(installs)) return undefined;
  if (commands.every((command) => installs(command) || SCENERY.test(command))) return script.trim();
  // Lines cannot be lifted out of a block.
  if (commands.some((command) => /^(fi|done|esac)$|<<|[({]$/.test(command))) return undefined;
  const upToLast = commands.slice(0, commands.findLastIndex(installs) + 1);
  return upToLast.filter((command) => installs(command) || SCENERY.test(command)).join('\n');
}

const isTest = ({ run = '' }: CiStep): boolean =>
  commandsOf(run).some((line) => !INSTALL.test(line) && TESTS.test(line));

const unlessEmpty = <T extends object>(value: T): T | undefined => (Object.keys(value).length > 0 ? value : undefined);

/** A setup step as another job can run it; or, as text, what had to be left out. */
function carried(step: CiStep, { known, defaults }: CiJob): (Step | string)[] {
  if (step.if && !holds(step.if, known)) return [];
  const name = step.name && resolved(step.name, known);
  const env = unlessEmpty(variables(step.env, known));
  const { uses, run } = step;
  if (uses) {
    if (!SETUP_ACTION.test(uses) || NOT_A_TOOLCHAIN.test(uses)) return [];
    const inputs = filled(step.with, known);
    const lost = Object.keys(step.with).filter((input) => !(input in inputs));
    // A local action may require the very input that is missing.
    if (lost.length > 0 && uses.startsWith('./')) return [uses];
    const kept = upToDate({ name, uses, with: unlessEmpty(inputs), env });
    return [kept, ...lost.map((input) => `the input \`${input}\` of ${uses}`)];
  }
  const script = run && installing(run);
  if (!script) return [];
  const { shell = defaults?.run.shell, 'working-directory': given = defaults?.run['working-directory'] } = step;
  const [command, folder] = [resolved(script, known), given && resolved(given, known)];
  if (!command || (given && !folder)) return [`\`${commandsOf(script)[0]}\``];
  // The name of a step that was cut would promise too much.
  const title = script === run?.trim() ? name : undefined;
  return [{ name: title, run: command, shell: shell && resolved(shell, known), 'working-directory': folder, env }];
}

/** Steps of different jobs that do the same thing have the same key. */
function keyOf({ uses, run, with: inputs, 'working-directory': folder }: Step): string {
  return uses ? `${uses.split('@')[0]} ${inputs?.tool ?? ''}` : `${folder} ${run}`;
}

/** Where jobs differ in a tool's version, the newest takes the place of the first. */
function onceEach(steps: Step[]): Step[] {
  const version = (step: Step) =>
    String(Object.entries(step.with ?? {}).find(([name]) => /version$/.test(name))?.[1] ?? '');
  const chosen = new Map<string, Step>();
  for (const step of steps) {
    const earlier = chosen.get(keyOf(step));
    if (!earlier || version(step).localeCompare(version(earlier), 'en', { numeric: true }) > 0)
      chosen.set(keyOf(step), step);
  }
  return [...chosen.values()];
}

function servicesOf({ services, known }: CiJob): { kept: [string, unknown][]; lost: string[] } {
  const all = Object.entries(services).map(([name, service]): [string, unknown] => {
    let complete = true;
    const copy = JSON.parse(JSON.stringify(service), (_key, value) => {
      const result = typeof value === 'string' ? resolved(value, known) : value;
      complete &&= result !== undefined;
      return result;
    });
    return [name, complete && copy];
  });
  const lost = all.filter(([, service]) => !service).map(([name]) => `the service \`${name}\``);
  return { kept: all.filter(([, service]) => service), lost };
}

/** The setup steps of the Linux jobs that run the tests, or else of the first job that has any. */
export function fromCi(files: WorkflowFile[]): Toolchain | undefined {
  const isMain = ({ path }: WorkflowFile) => /\/(ci|tests?|build|main)\.ya?ml$/i.test(path);
  const usable = files
    .filter(({ path }) => !/release|publish|deploy|pages|codeql/i.test(path))
    .sort((a, b) => Number(isMain(b)) - Number(isMain(a)))
    .flatMap(jobsOf)
    .filter((job) => !job.container && !isOtherSystem(resolved(JSON.stringify(job['runs-on'] ?? ''), job.known)))
    .map((job) => ({ ...job, setup: job.steps.flatMap((step) => carried(step, job)) }))
    .filter(({ setup }) => setup.some((step) => typeof step !== 'string'));
  const testing = usable.filter(({ steps }) => steps.some(isTest));
  const jobs = testing.length > 0 ? testing : usable.slice(0, 1);
  if (jobs.length === 0) return undefined;

  const setup = jobs.flatMap((job) => job.setup);
  const services = jobs.map(servicesOf);
  const merged = (pick: (job: CiJob) => Record<string, string>[]) => Object.assign({}, ...jobs.flatMap(pick).reverse());
  const checkout = merged((job) =>
    job.steps.filter(({ uses }) => uses?.startsWith('actions/checkout@')).map((step) => filled(step.with, job.known)),
  );
  return {
    steps: onceEach(setup.filter((step) => typeof step !== 'string')),
    sources: [...new Set(jobs.map(({ path }) => path))],
    checkout: Object.fromEntries(CHECKOUT_INPUTS.map((name) => [name, checkout[name]])),
    services: Object.fromEntries(services.flatMap(({ kept }) => kept)),
    env: merged((job) => [...job.steps.filter(isTest), job].map(({ env }) => variables(env, job.known))),
    leftOut: [
      ...new Set([...setup.filter((step) => typeof step === 'string'), ...services.flatMap(({ lost }) => lost)]),
    ],
  };
}
