const lines = (text) => `${text.trim().replaceAll('<<', '${{').replaceAll('>>', '}}')}\n`;

const NODE_CI = lines(`
on: [push, pull_request]
env:
  FORCE_COLOR: 1
  NPM_TOKEN: << secrets.NPM_TOKEN >>
  GH_TOKEN: << github.token >>
jobs:
  lint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/setup-go@v6
      - run: go vet
  windows:
    runs-on: windows-latest
    steps:
      - uses: microsoft/setup-msbuild@v2
      - run: npm test
  test:
    runs-on: << matrix.os >>
    strategy:
      matrix:
        os: [macos-latest, ubuntu-latest]
        node: [8, 22, 20]
        include:
          - { node: 22, flags: --prefer-offline }
          - { node: 8, flags: --legacy }
    steps:
      - uses: actions/checkout@v4
        with: { submodules: recursive, token: "<< secrets.PAT >>" }
      - name: Node << matrix.node >>
        uses: actions/setup-node@v3
        with: { node-version: "<< matrix.node >>", token: "<< secrets.PAT >>" }
      - run: npm install --global windows-tools
        if: runner.os == 'Windows'
      - run: sudo apt-get install -y libvips
        if: << startsWith(matrix.os, 'ubuntu') >>
      - run: npm ci << matrix.flags >> && npm test
        if: steps.cache.outputs.cache-hit != 'true'
      - uses: codecov/codecov-action@v5
`);

const PYTHON_CI = lines(`
on: { pull_request: {} }
defaults: { run: { working-directory: api } }
jobs:
  test:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        python: [3.9, 3.10, 3.15-dev, pypy3.11]
        postgres: [17]
    services:
      db:
        image: postgres:<< matrix.postgres >>
        env: { POSTGRES_PASSWORD: postgres }
        ports: [5432:5432]
    steps:
      - uses: actions/setup-python@v5
        with:
          python-version: << matrix.python >>
      - run: |
          python -m pip install --upgrade pip
          if [ -f requirements.txt ]; then pip install -r requirements.txt; fi
      - run: pip install << steps.wheel.outputs.path >>
      - run: pytest
        env: { DATABASE_URL: "postgres://postgres:postgres@localhost/postgres" }
`).replaceAll('\n', '\r\n');

const RUST_CI = lines(`
on: push
jobs:
  test:
    runs-on: << matrix.job.os >>
    strategy:
      matrix:
        include:
          - job: { os: windows-latest, rust: stable }
          - job: { os: ubuntu-latest, rust: nightly }
          - job: { os: ubuntu-latest, rust: 1.80.0 }
    steps:
      - uses: actions-rs/toolchain@v1
        with: { toolchain: "<< matrix.job.rust >>", override: true, components: clippy }
      - run: cargo test
`);

const job = (version) => ({
  'runs-on': 'ubuntu-latest',
  steps: [{ uses: 'actions/setup-node@v7', with: { 'node-version': version } }, { run: 'make test' }],
});
const TWO_JOBS = JSON.stringify({ on: 'push', jobs: { oldest: job('8'), newest: job('24') } });

const node = (inputs) => ({ uses: 'actions/setup-node@v7', with: { ...inputs, 'package-manager-cache': false } });
const python = { uses: 'actions/setup-python@v7', with: { 'python-version': '3.x' } };

/** Repositories, and the steps that belong between the checkout and Goalpost. */
export const CASES = {
  'a Node matrix': {
    files: { '.github/workflows/ci.yml': NODE_CI, '.github/workflows/broken.yml': 'on: [' },
    steps: [
      { name: 'Node 22', uses: 'actions/setup-node@v7', with: { 'node-version': '22' } },
      { run: 'sudo apt-get install -y libvips' },
      { run: 'npm ci --prefer-offline' },
    ],
  },
  'Python with a service': {
    files: { '.github/workflows/tests.yaml': PYTHON_CI },
    steps: [
      { uses: 'actions/setup-python@v5', with: { 'python-version': '3.10' } },
      {
        run: 'python -m pip install --upgrade pip\nif [ -f requirements.txt ]; then pip install -r requirements.txt; fi',
        'working-directory': 'api',
      },
    ],
  },
  'a matrix of objects and a retired action': {
    files: { '.github/workflows/rust.yml': RUST_CI },
    steps: [{ uses: 'dtolnay/rust-toolchain@v1', with: { toolchain: '1.80.0', components: 'clippy' } }],
  },
  'two jobs that install through a script': {
    files: { '.github/workflows/ci.yml': TWO_JOBS, 'package.json': '{}', 'package-lock.json': '{}' },
    steps: [{ uses: 'actions/setup-node@v7', with: { 'node-version': '24' } }, { run: 'npm ci' }],
  },
  'npm with a lock': {
    files: { 'package.json': '{}', 'package-lock.json': '{}', '.nvmrc': '22' },
    steps: [node({ 'node-version-file': '.nvmrc' }), { run: 'npm ci' }],
  },
  pnpm: {
    files: { 'package.json': '{"packageManager": "pnpm@10.0.0", "engines": {"node": ">=20"}}' },
    steps: [
      node({ 'node-version-file': 'package.json' }),
      { run: 'npm install --global --force corepack\ncorepack enable\npnpm install' },
    ],
  },
  uv: {
    files: { 'pyproject.toml': '', 'uv.lock': '' },
    steps: [python, { run: 'pip install uv\nuv sync --locked --all-extras' }],
  },
  'pip with extras': {
    files: { 'pyproject.toml': '[project]\n[project.optional-dependencies]\ntest = ["pytest"]\ndocs = []\n' },
    steps: [python, { run: "pip install -e '.[test]'" }],
  },
  'Go and Rust, each in a folder': {
    files: { 'server/go.mod': '', 'core/Cargo.toml': '', 'core/Cargo.lock': '', 'docs/package.json': '{}' },
    steps: [
      { uses: 'actions/setup-go@v6', with: { 'go-version-file': 'server/go.mod', cache: false } },
      { run: 'go mod download', 'working-directory': 'server' },
      { run: 'cargo fetch --locked', 'working-directory': 'core' },
    ],
  },
  'Maven and Ruby': {
    files: { 'pom.xml': '', Gemfile: '' },
    steps: [
      { uses: 'actions/setup-java@v6', with: { distribution: 'temurin', 'java-version': '21' } },
      { uses: 'ruby/setup-ruby@v1', with: { 'ruby-version': 'ruby' } },
      { run: 'bundle install' },
    ],
  },
  'no toolchain': { files: { 'README.md': '' }, steps: [] },
};

export const INIT = ['init', '--uses', 'acme/goalpost@v0'];
export const WORKFLOW = '.github/workflows/goalpost.yml';
