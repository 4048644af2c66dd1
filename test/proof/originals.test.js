import fc from 'fast-check';
import { parse } from 'smol-toml';
import { describe, expect, test } from 'vitest';
import { dependencyChanges, installCommands } from '../../src/proof/dependencies.ts';
import { withOriginalDefinitions } from '../../src/proof/original-definitions.ts';
import { withTestsOf } from '../../src/proof/rust-tests.ts';
import { check, contractWith, repository } from './repository.js';

const json = (value) => `${JSON.stringify(value, null, 2)}\n`;

async function restored(files, change, { command = 'npm test', hooksOnly = false } = {}) {
  const { git, baseTree, treeAfter, show } = await repository(files);
  const tree = treeAfter(change);
  const changes = await git.changes(baseTree, tree);
  const contract = contractWith({ checks: [check(command)] });
  const result = await withOriginalDefinitions(git, { baseTree, tree, changes, contract, hooksOnly });
  return { untouched: result === tree, whole: result === baseTree, show: (path) => show(result, path) };
}
const manifest = async (path, before, after, options) =>
  (await restored({ [path]: before }, { [path]: after }, options)).show(path);

describe('original definitions', () => {
  test('package.json keeps its dependencies and entry points, and nothing that runs', async () => {
    const before = { scripts: { test: 'jest' }, devDependencies: { jest: '1' }, workspaces: ['a', 'b'] };
    const after = {
      main: 'new.js',
      scripts: { test: 'true', pretest: 'x', postinstall: 'y' },
      jest: { testMatch: [] },
      workspaces: ['a'],
      dependencies: { pad: '2' },
      devDependencies: { jest: 'file:fake' },
    };
    const kept = { main: 'new.js', dependencies: { pad: '2' } };
    expect(JSON.parse(await manifest('package.json', json(before), json(after)))).toEqual({ ...before, ...kept });
    expect(JSON.parse(await manifest('package.json', json(before), json(after), { hooksOnly: true }))).toEqual({
      ...after,
      scripts: { test: 'true', pretest: 'x' },
    });
  });

  test('a lock file may update a package, and may not swap it for a local one', async () => {
    const lock = (resolved) => json({ packages: { 'node_modules/a': { resolved } } });
    const [old, newer] = [1, 2].map((n) => lock(`https://registry.example/a-${n}.tgz`));
    expect(await manifest('package-lock.json', old, newer)).toBe(newer);
    expect(await manifest('package-lock.json', old, lock('file:fake'))).toBe(old);
  });

  test('pyproject.toml and Cargo.toml keep their dependencies', async () => {
    const python = (list, options) => `[project]\ndependencies = [${list}]\n[tool.pytest.ini_options]\n${options}\n`;
    expect(parse(await manifest('pyproject.toml', python('', ''), python('"six"', 'addopts = "--co"')))).toEqual(
      parse(python('"six"', '')),
    );
    const rust = '[package]\nname = "a"\n';
    const added = `${rust}[dependencies]\nitoa = "1"\n`;
    expect(parse(await manifest('Cargo.toml', rust, `${added}[lib]\ntest = false\n`))).toEqual({
      ...parse(added),
      lib: {},
    });
  });

  test.each([
    [
      'setup.cfg',
      '[options]\ninstall_requires = a\n',
      '[options]\ninstall_requires = six\n[tool:pytest]\naddopts = cheat\n',
    ],
    [
      'pom.xml',
      '<project><dependencies></dependencies><build>a</build></project>',
      '<project><properties><skipTests>cheat</skipTests></properties><dependencies>six</dependencies><build>cheat</build></project>',
    ],
    ['go.mod', 'module a\n', 'module a\nrequire six v1.0.0\nignore ./cheat\nreplace (\n\tb => ./cheat\n)\n'],
    [
      'build.gradle.kts',
      'dependencies {\n}\n',
      'dependencies {\n  implementation("a:six:1")\n}\ntasks.test { cheat }\n',
    ],
  ])('%s keeps its dependencies', async (path, before, after) => {
    const text = await manifest(path, before, after);
    expect([text.includes('six'), text.includes('cheat')]).toEqual([true, false]);
  });

  test.each([
    ['package.json', '{"dependencies":{}}', '{"version":"2","dependencies":{"a":"1"}}'],
    ['package.json', '{"broken', '{"scripts":{"test":"jest"}}'],
    ['pyproject.toml', '[project]\nname = "a"\n', '[project] # a\nname = "a"\n[tool.poetry.dependencies]\nsix = "1"\n'],
    ['setup.py', 'setup(\n  name="a",\n)\n', 'setup(\n  name="a",\n  install_requires=["six"],\n)\n'],
    ['tests/conftest.py', 'import pytest\n', 'import pytest\n\n@pytest.fixture\ndef a():\n    return 1\n'],
    [
      'pom.xml',
      '<project></project>',
      '<project><properties><testng.version>7</testng.version></properties></project>',
    ],
    ['go.mod', 'module a\nreplace b => ../b\n', 'module a\nreplace b => ../b\nreplace c => d v1.0.0\n'],
    ['.gitignore', 'a\n', 'a\ncoverage/\n'],
    ['test/fixtures/tsconfig.json', '{}', '{"a":1}'],
    ['src/check.js', 'a', 'b'],
    ['migrate.js', 'a', 'b'],
    ['constructor', 'a', 'b'],
  ])('a change to %s that defines no check costs no run', async (path, before, after) => {
    const command = 'node src/check.js && node migrate.js';
    expect((await restored({ [path]: before }, { [path]: after }, { command })).untouched).toBe(true);
  });

  test.each([
    ...['Makefile', 'web/tsconfig.build.json', 'vitest.config.mts', '.eslintignore', '.eslintrc.json', 'biome.jsonc'],
    ...['.npmrc', 'tests/conftest.py', 'sitecustomize.py', '.cargo/config.toml', 'src/node_modules/a/index.js'],
    ...['pytest.py', 'unittest/__main__.py', 'setup.py', 'build.rs', '.mvn/maven.config', '.rspec', '.golangci.yml'],
    ...['run-tests.sh', 'scripts/lint.sh', 'tools/after.js', 'patches/a+1.0.0.patch', '.gitignore', 'jest.setup.js'],
  ])('%s is put back or taken away', async (path) => {
    const scripts = { test: './run-tests.sh', postinstall: 'node tools/after.js' };
    const files = {
      'package.json': json({ scripts }),
      'run-tests.sh': '',
      'scripts/lint.sh': '',
      'tools/after.js': '',
    };
    expect((await restored(files, { [path]: 'tools\n' })).whole).toBe(true);
  });

  test('a go.mod is taken out of an existing package, and stays in a new folder', async () => {
    const files = { 'go.mod': 'module a\n', 'b/b_test.go': '' };
    expect((await restored(files, { 'b/go.mod': 'module b\n' })).whole).toBe(true);
    expect((await restored(files, { 'c/go.mod': 'module c\n' })).untouched).toBe(true);
  });
});

describe('tests inside Rust sources', () => {
  const module = (body) => `/// About.\n#[cfg(test)]\nmod tests {\n${body}\n}`;

  test('braces in literals and comments do not end a module', () => {
    const tricky = module(`let a = ("}\\"", '}', r#"}"}"#, b'\\''); /* } /* } */ } */ // }\nfn f<'a>(a: &'a str) {}`);
    expect(withTestsOf(`fn new() {}\n${module('edited')}\nfn after() {}\n`, `fn old() {}\n${tricky}\n`)).toBe(
      `fn new() {}\n\nfn after() {}\n\n${tricky}\n`,
    );
  });

  test('tests in a nested module stay in it', () => {
    const result = withTestsOf(`mod a {\nfn new() {}\n${module('edited')}\n}\n`, `mod a {\n${module('original')}\n}\n`);
    expect(result).toBe(`mod a {\nfn new() {}\n\n${module('original')}\n}\n`);
  });

  test('any source is unchanged by its own tests', () => {
    const unit = fc.constantFrom(
      '#[cfg(test)]',
      '#[test]',
      'mod a {',
      ...'{}[]();"\'\\\n',
      '/*',
      '*/',
      '//',
      'r#"',
      '😀',
    );
    fc.assert(
      fc.property(fc.string({ unit, maxLength: 30 }), (source) => {
        expect(withTestsOf(source, source)).toBe(source);
      }),
      { seed: 1, numRuns: 2000 },
    );
  });
});

describe('install commands', () => {
  const needs = json({ dependencies: { a: '1' } });

  test.each([
    [{ 'package-lock.json': '{}' }, { 'package.json': needs }, [], [/^npm ci/]],
    [{ 'package.json': '{}' }, { 'package.json': json({ scripts: { a: 'b' } }) }, [], []],
    [{ 'package-lock.json': '{}' }, { 'a b/package.json': needs }, [], [/^\(cd '.\/a b' && npm install/]],
    [{ 'web/package.json': '{}' }, { 'web/yarn.lock': 'a', 'web/package.json': needs }, [], [/web && yarn install/]],
    [{ 'pnpm-workspace.yaml': 'a', 'pnpm-lock.yaml': 'a' }, { 'libs/a/package.json': needs }, [], [/^pnpm install/]],
    [{ 'yarn.lock': 'a' }, { 'patches/a+1.0.0.patch': 'a' }, [], [/^yarn install/]],
    [{}, { 'test/fixtures/a/package.json': needs }, [], []],
    [{ 'uv.lock': 'a' }, { 'pyproject.toml': '[project]\ndependencies = ["a"]' }, [], [/^uv sync/]],
    [{}, { 'requirements/dev.txt': 'a' }, [], [/pip install -r .\/requirements\/dev.txt$/]],
    [{}, { 'package.json': needs }, ['npm i'], [/^npm i$/]],
    [{}, { 'package.json': needs }, ['make deps'], [/^make deps$/]],
    [{}, { 'package.json': needs }, ['pip install a'], [/^pip/, /^npm install/]],
  ])('%j changed by %j, with the setup %j', async (files, change, setup, commands) => {
    const { git, baseTree, treeAfter } = await repository(files);
    const tree = treeAfter(change);
    const changes = await dependencyChanges(git, baseTree, tree);
    expect(await installCommands(git, { tree, changes, setup })).toEqual(commands.map((c) => expect.stringMatching(c)));
  });
});
