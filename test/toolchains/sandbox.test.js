import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { MODES, out, project } from '../workspace/fixture.js';

/** Runs `setup` with this machine's own toolchains, then `check` in a fresh view of what it left. */
async function afterSetup(files, setup, check) {
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('npm_')));
  const { worker, proof, tree, workspace, changed } = await project(files).open({ env });
  const view = await worker();
  await out(view, `set -e; ${setup}`, { exports: true });
  const proving = await proof(tree, await view.freeze());
  const output = await out(proving, `set -e; ${check}`);
  expect(workspace.refusedHosts()).toEqual([]);
  expect(await changed((await proving.snapshot()).tree)).toEqual([]);
  return output;
}

test('npm installs, in the project and globally', async () => {
  const files = { 'package.json': '{"dependencies":{"is-number":"7.0.0"}}' };
  const global = '[[ -w $(npm root -g) ]] || { export NPM_CONFIG_PREFIX=~/global; PATH=~/global/bin:$PATH; }';
  const check = `node -p "require('is-number')(1)"; semver 1.2.3`;
  expect(await afterSetup(files, `npm install; ${global}; npm install -g semver@7`, check)).toBe('true\n1.2.3');
});

test('pip installs into a virtual environment, which stays active', async () => {
  const setup = 'python3 -m venv /tmp/venv; source /tmp/venv/bin/activate; pip install six==1.16.0';
  const output = await afterSetup({ 'app.py': 'import six; print(six.__file__)' }, setup, 'python -c "import app"');
  expect(output).toMatch(/^\/tmp\/venv\//);
});

test("pip installs into the machine's Python, and the machine does not notice", async () => {
  const setup = 'python3 -m pip install --break-system-packages cowsay==6.1';
  const path = await afterSetup({ a: '' }, setup, 'python3 -c "import cowsay; print(cowsay.__file__)"');
  expect(path).toMatch(/cowsay/);
  expect(existsSync(path)).toBe(false);
});

test('cargo fetches and builds', async () => {
  const files = {
    'Cargo.toml': '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\nitoa = "1"\n',
    'src/main.rs': 'fn main() { println!("{}", itoa::Buffer::new().format(42)); }',
  };
  expect(await afterSetup(files, 'cargo fetch', 'cargo run --offline --quiet')).toBe('42');
});

test('Go fetches and builds', async () => {
  const files = {
    'go.mod': 'module app\ngo 1.20\n',
    'main.go': 'package main\nimport ("fmt"; "github.com/google/uuid")\nfunc main() { fmt.Println(len(uuid.Nil)) }\n',
  };
  const setup = 'go get -modfile=/tmp/go.mod github.com/google/uuid@v1.6.0';
  expect(await afterSetup(files, `cp go.mod /tmp; ${setup}`, 'GOPROXY=off go run -modfile=/tmp/go.mod .')).toBe('16');
});

test('Maven fetches its plugins and dependencies', async () => {
  const files = {
    'pom.xml': `<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>app</artifactId><version>1</version>
      <properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
      <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency></dependencies></project>`,
    'src/test/java/AppTest.java': 'public class AppTest { @org.junit.Test public void runs() {} }',
  };
  expect(await afterSetup(files, 'mvn -B -q test', 'mvn -B -o test')).toContain('Tests run: 1, Failures: 0');
});

describe.each(MODES)('LFS $name', ({ sandbox }) => {
  test.each([
    ['content', '', 'old'],
    ['pointers', 'rm *.bin; GIT_LFS_SKIP_SMUDGE=1 git checkout -q .; rm -r .git/lfs/objects', 'ver'],
  ])('with %s checked out, trees hold pointers and views hold content', async (_, prepare, start) => {
    const repo = project({ '.gitattributes': '*.bin filter=lfs diff=lfs merge=lfs -text\n' });
    repo.sh(
      `git lfs install --skip-repo; printf old | tee a.bin >same.bin; git add -A; git commit -qm lfs; ${prepare}`,
    );
    const { worker, proof, git, changed, content, workspace } = await repo.open({ sandbox });
    const view = await worker();
    expect(await out(view, 'head -c 3 a.bin; printf edited >a.bin; printf new >b.bin; touch same.bin')).toBe(start);
    const { tree } = await view.snapshot();
    expect(await changed(tree)).toEqual(['a.bin', 'b.bin']);
    const pointer = await content(tree, 'b.bin');
    expect(pointer).toBe(`${repo.sh('printf new | git lfs pointer --file=/dev/stdin')}\n`);
    const [, oid] = /sha256:(\w+)/.exec(pointer);
    expect(existsSync(join(git.dir, 'lfs/objects', oid.slice(0, 2), oid.slice(2, 4), oid))).toBe(true);
    expect(await out(await proof(tree), 'git status --porcelain; cat a.bin b.bin')).toBe('editednew');
    await workspace.close();
    expect(repo.sh('git status --porcelain; head -c 3 a.bin')).toBe(start);
  });
});
