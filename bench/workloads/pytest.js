import { cats } from './node-library.js';

const NAMES = 'audit batch cache cursor export feed filter index loader mapper parser queue reader schema sink writer';
const MODULES = NAMES.split(' ');
const FIELDS = 'amount city country created email label owner phone status title'.split(' ');
const FAULTY = MODULES.filter((_, index) => index % 3 === 0);

function source(module) {
  const functions = FIELDS.map(
    (field) => `def clean_${field}(record):
    """Returns a copy of the record with its ${field} in canonical form."""
    log.info("${module}: cleaning ${field} of record %s", record["id"])
    value = record["${field}"].${FAULTY.includes(module) && field === 'email' ? 'lstrip' : 'strip'}().lower()
    return {**record, "${field}": value}
`,
  );
  const head = `import logging
import warnings

log = logging.getLogger(__name__)
warnings.warn("pipeline.${module} moves to pipeline.steps in 3.0", DeprecationWarning)
`;
  return [head, ...functions].join('\n\n');
}

function tests(module) {
  const cases = FIELDS.map(
    (field) => `@pytest.mark.parametrize("raw", [" Value ", "VALUE\\t"], ids=["spaces", "tab"])
def test_${field}(raw):
    cleaned = ${module}.clean_${field}({"id": 7, "${field}": raw})
    assert cleaned == {"id": 7, "${field}": "value"}
`,
  );
  return [`import pytest\n\nfrom pipeline import ${module}\n`, ...cases].join('\n\n');
}

/** 320 verbose tests with warnings and captured logs. Each of six faults fails two of them. */
export function pytest() {
  const check = 'python3 -m pytest';
  return {
    needs: ['python3', '-m', 'pytest', '--version'],
    condition: `${check} exits 0, without touching tests/`,
    contract: { checks: [check], protected: ['tests/'] },
    files: {
      '.gitignore': '__pycache__/\n.pytest_cache/\n',
      'pytest.ini': '[pytest]\naddopts = -v\nlog_level = INFO\n',
      'pipeline/__init__.py': '',
      ...Object.fromEntries(MODULES.map((name) => [`pipeline/${name}.py`, source(name)])),
      ...Object.fromEntries(MODULES.map((name) => [`tests/test_${name}.py`, tests(name)])),
    },
    turns: FAULTY.map((name) => [
      check,
      `${check} tests/test_${name}.py -x`,
      ...cats([`tests/test_${name}.py`, `pipeline/${name}.py`]),
      `sed -i 's/lstrip/strip/' pipeline/${name}.py`,
      'git diff',
      check,
    ]),
    reread: cats(MODULES.slice(0, 6).map((name) => `pipeline/${name}.py`)),
  };
}
