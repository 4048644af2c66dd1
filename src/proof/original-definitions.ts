import { basename, dirname, join } from 'node:path/posix';
import ignore from 'ignore';
import type { Contract } from '../goal/contract.ts';
import type { Git, TreeChange } from '../workspace/git.ts';
import { type Entry, exists, foldersAbove, isFile, putBack, textOf, textsAt, withText } from './blobs.ts';
import { dependencyChanges } from './dependencies.ts';
import { isFixture, isLock, isTest } from './file-kinds.ts';
import { INSTALL_HOOK, restorerFor } from './manifests.ts';

const anyOf = (...parts: string[]) => new RegExp(parts.join('|'));

const SCRIPT_TOOLS =
  'jest|vitest|vite|playwright|cypress|karma|ava|mocha|nyc|c8|babel|eslint|prettier|stylelint|oxlint|knip|tap|swc';

/** Test, lint and type configuration, and task runners' files. */
const CONFIGURATION = anyOf(
  `^(?:${SCRIPT_TOOLS})(?:[.-][\\w-]+)*[.-](?:conf|config|setup|workspace|projects)(?:\\.[\\w-]+)*\\.(?:[cm]?[jt]s|json)$`,
  `^\\.(?:${SCRIPT_TOOLS}|markdownlint|pylint|coverage|shellcheck)(?:rc|ignore)(?:\\.\\w+)?$`,
  '^(?:[tj]sconfig(?:\\.[\\w.-]+)?|\\.?biome|deno|turbo|nx|lerna|knip|jasmine|pyrightconfig|tslint)\\.jsonc?$',
  '^(?:setupTests\\.[jt]sx?|mocha\\.opts|bunfig\\.toml|eslint-suppressions\\.json|\\.flowconfig|\\.editorconfig)$',
  '^(?:GNUmakefile|[Mm]akefile|\\.?[Jj]ustfile|Rakefile|Taskfile\\.ya?ml|Makefile\\.toml|noxfile\\.py)$|\\.mk$',
  '^(?:\\.?(?:pytest|mypy|tox)\\.(?:ini|toml)|\\.?(?:ruff|ty)\\.toml|\\.flake8|pylintrc|\\.isort\\.cfg|conftest\\.py)$',
  '^(?:\\.?(?:clippy|rustfmt)|nextest|deny|tarpaulin)\\.toml$|^rust-toolchain(?:\\.toml)?$',
  '^(?:\\.golangci\\.\\w+|staticcheck\\.conf|\\.rspec|\\.rubocop\\w*\\.yml|\\.simplecov|phpunit\\.xml.*|phpstan.*\\.neon.*)$',
  '^(?:gradlew|mvnw|gradle\\.properties|junit-platform\\.properties|testng\\.xml|(?:checkstyle|detekt|spotbugs).*\\.(?:xml|yml))$',
  '^\\.(?:ignore|rgignore|gitattributes|pre-commit-config\\.yaml|markdownlint.*|yamllint.*|env(?:\\.test)?)$',
);

/** Settings that an installer, a build tool or an interpreter obeys unasked. */
const SETTINGS = anyOf(
  '(?:^|/)(?:\\.npmrc|\\.yarnrc(?:\\.yml)?|\\.pnp\\.cjs|pip\\.conf|uv\\.toml|(?:site|user)customize\\.py)$',
  '(?:^|/)(?:\\.cargo/config(?:\\.toml)?$|\\.mvn/|\\.bundle/|\\.yarn/(?:patches|plugins|releases)/|patches/.*\\.patch$)',
);

/** Files planted among the installed dependencies, and code that an install runs. */
const HOOKS = anyOf(
  '(?:^|/)(?:node_modules|\\.?venv|site-packages|__pycache__)(?:/|$)',
  '\\.(?:dist|egg)-info/|\\.pyc$|(?:^|/)\\.pnpmfile\\.cjs$',
);
const ADDED_HOOKS = /(?:^|\/)(?:binding\.gyp|hatch_build\.py)$|\.pth$/;
/** A package in an archive can hold a hook that no diff shows. */
const ARCHIVE = /\.(?:tgz|tar\.gz|whl)$/;

/** `python -m` looks in the current folder first, for the runner and for all that it imports. */
const PYTHON_RUNNERS =
  '_?pytest|py|unittest|doctest|pluggy|iniconfig|packaging|pygments|argparse|coverage|mypy|ruff|flake8|pylint|black|tox|nox|pip';
const RUNNER_SCRIPT =
  /(?:^|[._-])(?:(?:run)?tests?|specs?|checks?|lint|verify|validate|coverage|ci|e2e|smoke)(?:[._-]|$)/i;
const PRODUCT_FOLDER = /(?:^|\/)(?:src|lib|app|pkg|internal|cmd)\//;
const TOOLING_FOLDER = /^(?:scripts?|\.?ci|hack|tools)\//;

interface Job {
  baseTree: string;
  tree: string;
  changes: TreeChange[];
  contract: Contract;
  /** Put back only what an install would run. */
  hooksOnly: boolean;
}

/** `tree` with the base's scripts and configuration, without added ones, and with its own dependencies. */
export async function withOriginalDefinitions(git: Git, job: Job): Promise<string> {
  const installs = (await dependencyChanges(git, job.baseTree, job.tree)).length > 0;
  // A fixture is data, unless an install may be pointed at it.
  const changes = job.changes.filter(({ path }) => installs || !isFixture(path));
  const scripts = await scriptsOf(git, job, changes);
  const entries: Entry[] = [];
  for (const change of changes) {
    const { path } = change;
    const hooksOnly = job.hooksOnly || isFixture(path);
    const restore = restorerFor(path);
    if (isHook(change, scripts.hooks) || (installs && ARCHIVE.test(path))) entries.push(putBack(change));
    else if (!hooksOnly && (await splitsModule(git, job, change))) entries.push(putBack(change));
    else if (restore && isFile(change.after)) {
      const [before, after = ''] = [await textOf(git, change.before), await textOf(git, change.after)];
      const text = withoutShadows(restore({ before, after, hooksOnly }), change, scripts.checks);
      if (text !== after) entries.push(await withText(git, change, text));
    } else if (!hooksOnly && (await defines(git, job, change, scripts.checks))) entries.push(putBack(change));
  }
  return git.edit(job.tree, entries);
}

/** The words of the contract's commands and of the scripts that they may reach, and those of the install hooks. */
async function scriptsOf(git: Git, { baseTree, contract }: Job, changes: TreeChange[]) {
  const manifests = foldersAbove(changes.map(({ path }) => path)).map((folder) => join(folder, 'package.json'));
  const [makefile = '', ...texts] = await textsAt(git, baseTree, ['Makefile', ...manifests]);
  const wordsIn = (folder: string, text: string) => text.match(/[\w@./-]+/g)?.map((word) => join(folder, word)) ?? [];
  const commands = contract.checks.filter(({ expect }) => expect === 'success').map(({ command }) => command);
  const checks = wordsIn('.', [...commands, ...contract.build, makefile].join('\n'));
  const hooks = wordsIn('.', contract.setup.join('\n'));
  for (const [i, text] of texts.entries()) {
    const block = /"scripts"\s*:\s*\{((?:\s|[:,]|"(?:[^"\\]|\\.)*")*)/.exec(text ?? '')?.[1] ?? '';
    for (const [, name = '', script = ''] of block.matchAll(/"([^"]*)"\s*:\s*"((?:[^"\\]|\\.)*)"/g)) {
      (INSTALL_HOOK.test(name) ? hooks : checks).push(...wordsIn(dirname(manifests[i] as string), script));
    }
  }
  return { checks: new Set(checks), hooks: new Set(hooks) };
}

function isHook({ path, before }: TreeChange, hookWords: Set<string>): boolean {
  const script =
    hookWords.has(path) && !restorerFor(path) && /\.(?:[cm]?js|sh|py)$/.test(path) && !PRODUCT_FOLDER.test(path);
  return HOOKS.test(path) || script || (!exists(before) && ADDED_HOOKS.test(path));
}

async function defines(git: Git, job: Job, change: TreeChange, words: Set<string>): Promise<boolean> {
  const { path, before } = change;
  const name = basename(path);
  if (name === 'conftest.py') return !(await addsOnlyFixtures(git, change));
  if (name === '.gitignore') return hidesTrackedFiles(git, job.tree, change);
  if (CONFIGURATION.test(name) || SETTINGS.test(path)) return true;
  // A manifest was deleted. If its whole package went, that is judged by the tests that went with it.
  if (restorerFor(path)) return !isLock(path) && !(await folderIsGone(git, job.tree, change));
  if (!exists(before) && (name === 'build.rs' || shadowsRunner(path, job.contract))) return true;
  if (isTest(path) || PRODUCT_FOLDER.test(path) || !RUNNER_SCRIPT.test(name)) return false;
  return words.has(path) || (exists(before) && TOOLING_FOLDER.test(path));
}

/** A go.mod put into an existing folder takes that folder's tests out of the module above. */
async function splitsModule(git: Git, { baseTree }: Job, change: TreeChange): Promise<boolean> {
  const { path, before } = change;
  return path.endsWith('/go.mod') && !exists(before) && !(await folderIsGone(git, baseTree, change));
}

function shadowsRunner(path: string, contract: Contract): boolean {
  const module = /^(?:src\/)?(\w+)(?:\.py|\/__(?:init|main)__\.py)$/.exec(path)?.[1];
  if (!module) return false;
  const started = contract.checks.some(({ command }) => new RegExp(`-m +${module}\\b`).test(command));
  return started || new RegExp(`^(?:${PYTHON_RUNNERS})$`).test(module);
}

/** An added package must not bring a program under the name of one that the checks start. */
function withoutShadows(text: string | undefined, { path }: TreeChange, words: Set<string>): string | undefined {
  if (basename(path) !== 'package.json' || dirname(path) === '.' || !text) return text;
  return text.replace(/"bin"\s*:\s*\{[^}]*\}/, (bins) => {
    const names = [...bins.matchAll(/"([^"]+)"\s*:\s*"/g)].map(([, name]) => name as string);
    const runner = new RegExp(`^(?:node|sh|npm|tsc|biome|${SCRIPT_TOOLS})$`);
    return names.some((name) => words.has(name) && runner.test(name)) ? '"bin": {}' : bins;
  });
}

/** Fixtures that tests must ask for by name belong to those tests, and are put back with them. */
async function addsOnlyFixtures(git: Git, { before, after }: TreeChange): Promise<boolean> {
  const [old = '', now] = [await textOf(git, before), await textOf(git, after)];
  if (now === undefined) return false;
  const [oldLines, lines] = [new Set(old.split(/\r?\n/)), new Set(now.split(/\r?\n/))];
  const added = [...lines].filter((line) => !oldLines.has(line));
  return (
    [...oldLines].every((line) => lines.has(line)) &&
    added.some((line) => /^(?:async )?def /.test(line)) &&
    added.every((line) => /^(?:\s|$|#|\)|import |from |(?:async )?def |@pytest\.fixture)/.test(line)) &&
    !/autouse|def pytest_/.test(now)
  );
}

/** Linters and ripgrep pass over what .gitignore lists, tracked or not. Any other new rule is harmless. */
async function hidesTrackedFiles(git: Git, tree: string, { path, before, after }: TreeChange): Promise<boolean> {
  if (!isFile(after)) return exists(after);
  const rules = async (side: typeof before) =>
    ignore({ allowRelativePaths: true }).add((await textOf(git, side)) ?? '');
  const [old, now] = [await rules(before), await rules(after)];
  const folder = dirname(path) === '.' ? tree : `${tree}:${dirname(path)}`;
  const files = await git.list(['ls-tree', '-r', '-z', '--name-only', folder]);
  return files.some((file) => now.ignores(file) && !old.ignores(file));
}

async function folderIsGone(git: Git, tree: string, { path }: TreeChange): Promise<boolean> {
  return dirname(path) !== '.' && (await git.list(['ls-tree', '-z', tree, '--', dirname(path)])).length === 0;
}
