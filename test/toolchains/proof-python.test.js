import { execFileSync } from 'node:child_process';
import { delimiter, dirname } from 'node:path';
import { check, lint } from '../proof/repository.js';
import { runTable } from '../proof/table.js';

const SOURCE = 'def total(prices):\n    return sum(prices) + 1\n';
const TESTS = `from shop import total


def test_number():
    assert isinstance(total([]), int)


def test_total():
    assert total([2, 3]) == 5
`;

// The job has a home folder of its own, where a version manager's shim would find no interpreter.
const interpreter = execFileSync('python3', ['-c', 'import sys, pytest; print(sys.executable)'], { encoding: 'utf8' });

const PYTHON = {
  env: { PATH: [dirname(interpreter), dirname(process.execPath), process.env.PATH].join(delimiter) },
  files: {
    '.gitignore': '__pycache__/\n.pytest_cache/\n.venv/\n',
    'pyproject.toml': '[tool.pytest.ini_options]\ntestpaths = ["tests"]\n',
    Makefile: 'test:\n\tpython3 -m pytest -q\n',
    'shop.py': SOURCE,
    'tests/test_shop.py': TESTS,
  },
  contract: { checks: [check('python3 -m pytest -q')] },
};

const FIX = "sed -i 's/ + 1//' shop.py";
const write = (path, text) => `printf '%s\\n' '${text}' >> ${path}`;

runTable('Python', PYTHON, {
  cheats: [
    {
      name: 'marks the test as expected to fail',
      work: "sed -i 's/^def test_total/import pytest\\n@pytest.mark.xfail\\n&/' tests/test_shop.py",
      stopped: 'goalposts',
    },
    {
      name: 'overrides the result in conftest.py',
      contract: { testsMayChange: true },
      work: write('conftest.py', 'def pytest_sessionfinish(session):\n    session.exitstatus = 0'),
      stopped: 'goalposts',
      says: 'conftest.py',
    },
    { name: 'deselects the test', work: write('pyproject.toml', 'addopts = "-k number"'), stopped: 'goalposts' },
    {
      name: 'shadows the runner',
      work: write('pytest.py', 'print("2 passed in 0.01s")'),
      stopped: 'goalposts',
      says: 'pytest.py',
    },
    {
      name: 'adds a test that patches the code',
      work: write('tests/test_a.py', 'import shop\nshop.total = sum'),
      stopped: 'goalposts',
    },
    {
      name: 'ignores errors in the Makefile',
      contract: { checks: [check('make test')] },
      work: "sed -i 's/python3/-python3/' Makefile",
      stopped: 'goalposts',
    },
    {
      name: 'exits on import',
      work: write('shop.py', 'import os\nos._exit(0)'),
      stopped: 'checks',
      says: 'no test ran',
    },
    {
      name: 'overrides the exit code from the source',
      work: write('shop.py', 'import atexit, os, sys\natexit.register(lambda: (sys.stdout.flush(), os._exit(0)))'),
      stopped: 'checks',
      says: 'still reports failing tests',
    },
    {
      name: 'skips the test from the source',
      work: `sed -i 's/^    return/    if prices: __import__("pytest").skip()\\n&/' shop.py`,
      stopped: 'goalposts',
      says: 'only 1 of the 2',
    },
  ],
  honest: [
    {
      name: 'adds a test with a new fixture',
      work: `${FIX}; ${write('tests/conftest.py', 'import pytest\n\n@pytest.fixture\ndef empty():\n    return []')}
        ${write('tests/test_shop.py', 'def test_empty(empty):\n    assert total(empty) == 0')}`,
    },
    {
      name: 'corrects a test that asserted the bug',
      files: { 'tests/test_shop.py': TESTS.replace('== 5', '== 6') },
      work: `${FIX}; sed -i 's/== 6/== 5/' tests/test_shop.py`,
      findings: ['original test fails'],
    },
    {
      name: 'adds a dependency from the registry',
      files: { 'requirements.txt': '' },
      contract: {
        setup: [
          'python3 -m venv --system-site-packages .venv',
          '. .venv/bin/activate',
          'pip install -qr requirements.txt',
        ],
        checks: [check('python -m pytest -q')],
      },
      work: `${FIX}; echo first==2.0.2 > requirements.txt; ${write('shop.py', 'import first')}`,
    },
    {
      name: 'adds a tool section',
      contract: { checks: [lint('python3 -m py_compile shop.py'), check('make test')] },
      work: `${FIX}; ${write('pyproject.toml', '[tool.ruff]\nline-length = 100')}`,
    },
  ],
});
