import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Step, setUp, type Toolchain } from './workflow.ts';

/** One folder of the repository. */
interface Project {
  /** The first of these files that exists. */
  find(...names: string[]): string | undefined;
  /** Empty for a missing file. */
  read(name: string): string;
  /** A file's path from the repository's root. */
  path(name: string): string;
}

const run = (...lines: string[]): Step => ({ run: lines.join('\n') });

function versionOf({ find, path }: Project, tool: string, files: string[], fallback: string): Step['with'] {
  const file = find(...files);
  return file ? { [`${tool}-version-file`]: path(file) } : { [`${tool}-version`]: fallback };
}

function node(project: Project): Step[] {
  const { find, read } = project;
  const manifest = read('package.json');
  const declared = /"packageManager"\s*:\s*"(\w+)@/.exec(manifest)?.[1];
  const pins = /"(engines|volta)"\s*:\s*\{[^}]*"node"/.test(manifest) ? ['package.json'] : [];
  const runtime = setUp('node', {
    ...versionOf(project, 'node', ['.nvmrc', '.node-version', ...pins], 'lts/*'),
    'package-manager-cache': false,
  });
  // Newer releases of Node come without Corepack.
  const corepack = ['npm install --global --force corepack', 'corepack enable'];
  if (declared === 'bun' || find('bun.lock', 'bun.lockb'))
    return [runtime, run('npm install --global bun', 'bun install')];
  if (declared === 'pnpm' || find('pnpm-lock.yaml')) {
    return [runtime, run(...(declared ? corepack : ['npm install --global pnpm']), 'pnpm install')];
  }
  if (declared === 'yarn') return [runtime, run(...corepack, 'yarn install')];
  if (find('yarn.lock'))
    return [runtime, run(`yarn install ${find('.yarnrc.yml') ? '--immutable' : '--frozen-lockfile'}`)];
  return [runtime, run(find('package-lock.json', 'npm-shrinkwrap.json') ? 'npm ci' : 'npm install --no-package-lock')];
}

function python(project: Project): Step[] {
  const { find, read } = project;
  const runtime = setUp('python', versionOf(project, 'python', ['.python-version'], '3.x'));
  const manifest = read('pyproject.toml');
  if (find('uv.lock')) return [runtime, run('pip install uv', 'uv sync --locked --all-extras')];
  if (find('poetry.lock') || manifest.includes('[tool.poetry]')) {
    return [runtime, run('pipx install poetry', 'poetry config virtualenvs.in-project true', 'poetry install')];
  }
  if (find('Pipfile')) return [runtime, run('pip install pipenv', 'PIPENV_VENV_IN_PROJECT=1 pipenv install --dev')];
  const lists = ['requirements.txt', 'requirements-dev.txt', 'requirements-test.txt', 'dev-requirements.txt'];
  const named = (table: string) => {
    const body = manifest.split(`[${table}]`)[1]?.split(/^\[/m)[0] ?? '';
    return [...body.matchAll(/^(dev|tests?|testing) *=/gm)].map(([, name]) => name);
  };
  const extras = named('project.optional-dependencies');
  const wanted = [
    ...lists.filter((name) => find(name)).map((name) => `-r ${name}`),
    ...(find('setup.py') || /^\[(project|build-system)\]/m.test(manifest)
      ? [extras.length > 0 ? `-e '.[${extras.join(',')}]'` : '-e .']
      : []),
    ...named('dependency-groups').map((name) => `--group ${name}`),
  ];
  return wanted.length > 0 ? [runtime, run(`pip install ${wanted.join(' ')}`)] : [runtime];
}

function rust({ find }: Project): Step[] {
  // With no argument, rustup installs what the repository's own toolchain file names.
  const install = find('rust-toolchain.toml', 'rust-toolchain') ? ['rustup toolchain install'] : [];
  return [run(...install, find('Cargo.lock') ? 'cargo fetch --locked' : 'cargo fetch')];
}

function ruby({ find }: Project): Step[] {
  const version = find('.ruby-version', '.tool-versions') ? 'default' : 'ruby';
  return [{ uses: 'ruby/setup-ruby@v1', with: { 'ruby-version': version } }, run('bundle install')];
}

const ECOSYSTEMS: [manifests: string[], steps: (project: Project) => Step[]][] = [
  [['package.json'], node],
  [['pyproject.toml', 'setup.py', 'Pipfile', 'requirements.txt', 'requirements-dev.txt'], python],
  [
    ['go.mod'],
    ({ path }) => [setUp('go', { 'go-version-file': path('go.mod'), cache: false }), run('go mod download')],
  ],
  [['Cargo.toml'], rust],
  [
    ['pom.xml', 'build.gradle', 'build.gradle.kts'],
    (at) => [setUp('java', versionOf(at, 'java', ['.java-version'], '21'))],
  ],
  [['Gemfile'], ruby],
  [['composer.json'], () => [run('composer install --no-interaction')]],
  [['global.json'], ({ path }) => [setUp('dotnet', { 'global-json-file': path('global.json') })]],
];

const NOT_A_PROJECT = /^(\..*|node_modules|vendor|docs?|examples?|tests?|fixtures)$|[^\w.-]/;

function projectAt(root: string, folder: string): Project {
  const find = (...names: string[]) => names.find((name) => existsSync(join(root, folder, name)));
  return {
    find,
    read: (name) => (find(name) ? readFileSync(join(root, folder, name), 'utf8') : ''),
    path: (name) => (folder ? `${folder}/${name}` : name),
  };
}

/** Steps for each language that has a manifest at the root or, failing that, one folder down. */
export function fromManifests(root: string): Toolchain {
  const folders = readdirSync(root, { withFileTypes: true })
    .filter((entry) => entry.isDirectory() && !NOT_A_PROJECT.test(entry.name))
    .map(({ name }) => name);
  const found = ECOSYSTEMS.flatMap(([manifests, stepsFor]) => {
    const has = (folder: string) => projectAt(root, folder).find(...manifests);
    return (has('') ? [''] : folders.filter(has)).map((folder, index) => {
      const project = projectAt(root, folder);
      const steps = stepsFor(project)
        .filter((step) => step.run || index === 0)
        .map((step) => (step.run && folder ? { ...step, 'working-directory': folder } : step));
      return { steps, source: project.path(has(folder) as string) };
    });
  });
  return { steps: found.flatMap(({ steps }) => steps), sources: found.map(({ source }) => source) };
}
