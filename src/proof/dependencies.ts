import { basename, dirname, join } from 'node:path/posix';
import { isDeepStrictEqual } from 'node:util';
import type { Git, TreeChange } from '../workspace/git.ts';
import { exists, textOf, textsAt } from './blobs.ts';
import { isFixture, isLock } from './file-kinds.ts';
import { dependenciesOf } from './manifests.ts';
import { shellWord } from './wording.ts';

const PIP = '"$(command -v .venv/bin/python || command -v venv/bin/python || command -v python3)" -m pip install';
const REQUIREMENTS = /(?:^|\/)(?:[\w.-]*(?:requirements|constraints)[\w.-]*|requirements\/[^/]+)\.txt$/;

interface Ecosystem {
  files: RegExp;
  /** Its installers, as `setup` would name them. */
  tools: RegExp;
  /** The usual install command for each file that marks a project, best first. */
  installs: Record<string, string>;
}

const ECOSYSTEMS: Ecosystem[] = [
  {
    files: /^(?:package(?:-lock)?\.json|npm-shrinkwrap\.json|pnpm-(?:lock|workspace)\.yaml|yarn\.lock|bun\.lockb?)$/,
    tools: /\b(?:npm|pnpm|yarn|bun)\b/,
    installs: {
      'pnpm-lock.yaml': 'pnpm install --frozen-lockfile',
      'yarn.lock': 'yarn install --frozen-lockfile',
      'bun.lock': 'bun install --frozen-lockfile',
      'bun.lockb': 'bun install --frozen-lockfile',
      'package-lock.json': 'npm ci --no-audit --no-fund',
      'npm-shrinkwrap.json': 'npm ci --no-audit --no-fund',
      'package.json': 'npm install --no-package-lock --no-audit --no-fund',
    },
  },
  {
    files: /^(?:pyproject\.toml|setup\.(?:py|cfg)|Pipfile|(?:uv|poetry|pdm|Pipfile)\.lock)$/,
    tools: /\b(?:pip3?|uv|poetry|pdm|pipenv|conda)\b/,
    installs: {
      'uv.lock': 'uv sync --locked --inexact',
      'poetry.lock': 'poetry install --no-interaction',
      'pdm.lock': 'pdm sync',
      'Pipfile.lock': 'pipenv sync --dev',
      'pyproject.toml': `${PIP} -e .`,
      'setup.py': `${PIP} -e .`,
    },
  },
  { files: /^Cargo\.(?:toml|lock)$/, tools: /\bcargo\b/, installs: { 'Cargo.lock': 'cargo fetch' } },
  { files: /^go\.(?:mod|sum|work)$/, tools: /\bgo\b/, installs: { 'go.mod': 'go mod download' } },
  { files: /^Gemfile(?:\.lock)?$|\.gemspec$/, tools: /\bbundle\b/, installs: { Gemfile: 'bundle install' } },
  { files: /^composer\.(?:json|lock)$/, tools: /\bcomposer\b/, installs: { 'composer.json': 'composer install -n' } },
  // Maven and Gradle fetch what they need as they run.
  { files: /^pom\.xml$|\.gradle(?:\.kts)?$|\.versions\.toml$/, tools: /\b(?:mvnw?|gradlew?)\b/, installs: {} },
];

/** A patch that the package manager applies is installed with the package that holds it. */
const manifestFor = (path: string) => path.replace(/(^|\/)patches\/[^/]+[+@][^/]+\.patch$/, '$1package.json');

function ecosystemOf(path: string): Ecosystem | undefined {
  const name = REQUIREMENTS.test(path) ? 'pyproject.toml' : basename(manifestFor(path));
  return ECOSYSTEMS.find(({ files }) => files.test(name));
}

export const isDependencyFile = (path: string) => !isFixture(path) && ecosystemOf(path) !== undefined;

/** The files whose dependencies differ between two trees. An edit to a manifest's scripts alone does not count. */
export async function dependencyChanges(git: Git, from: string, to: string): Promise<TreeChange[]> {
  const found: TreeChange[] = [];
  for (const change of await git.changes(from, to)) {
    const { path, before, after } = change;
    if (!isDependencyFile(path) || before.oid === after.oid) continue;
    const read = async (side: typeof before) => dependenciesOf(path, await textOf(git, side));
    if (isLock(path) || !isDeepStrictEqual(await read(before), await read(after))) found.push(change);
  }
  return found;
}

/** `setup`, and the usual install command for each changed project that `setup` does not see to. */
export async function installCommands(
  git: Git,
  { tree, changes, setup }: { tree: string; changes: TreeChange[]; setup: string[] },
): Promise<string[]> {
  const named = ECOSYSTEMS.filter(({ tools }) => setup.some((command) => tools.test(command)));
  // A `setup` such as `make deps` may install anything.
  if (setup.length > 0 && named.length === 0) return setup;
  const derived = new Set<string>();
  for (const { path, after } of changes) {
    const ecosystem = ecosystemOf(path) as Ecosystem;
    if (named.includes(ecosystem) || !exists(after)) continue;
    const command = REQUIREMENTS.test(path)
      ? `${PIP} -r ${shellWord(`./${path}`)}`
      : await projectInstall(git, tree, dirname(manifestFor(path)), ecosystem);
    if (command) derived.add(command);
  }
  return [...setup, ...derived];
}

async function projectInstall(git: Git, tree: string, folder: string, ecosystem: Ecosystem) {
  const markers = Object.keys(ecosystem.installs);
  const markerIn = async (place: string) => {
    const paths = markers.map((name) => join(place, name));
    const present = await git.list(['ls-tree', '-z', '--name-only', tree, '--', ...paths]);
    return markers.find((name) => present.includes(join(place, name)));
  };
  const own = await markerIn(folder);
  const root = own && isLock(own) ? folder : ((await workspaceAbove(git, tree, folder, own)) ?? folder);
  const command = ecosystem.installs[(root === folder ? own : await markerIn(root)) ?? ''];
  return command && (root === '.' ? command : `(cd ${shellWord(`./${root}`)} && ${command})`);
}

/** The root of the workspace that a nested package belongs to: its dependencies are installed from there. */
async function workspaceAbove(git: Git, tree: string, start: string, manifest = ''): Promise<string | undefined> {
  for (let folder = start; manifest && folder !== '.'; ) {
    folder = dirname(folder);
    const [text = '', pnpm] = await textsAt(git, tree, [join(folder, manifest), join(folder, 'pnpm-workspace.yaml')]);
    if (/"workspaces"\s*:|^\[tool\.uv\.workspace\]/m.test(text) || (manifest === 'package.json' && pnpm)) return folder;
  }
  return undefined;
}
