const NAMES = `account address basket billing booking catalog coupon customs delivery deposit exchange freight
  invoice ledger loyalty margin parcel payroll pricing refund rental stock tariff voucher`.split(/\s+/);
const VERBS = 'add apply cap charge convert discount estimate merge prorate round settle split'.split(' ');

const nameOf = (module, verb) => `${verb}${module[0].toUpperCase()}${module.slice(1)}`;
const feeOf = (module, verb) => 100 + NAMES.indexOf(module) * 12 + VERBS.indexOf(verb);

function source(module, faults) {
  const isFaulty = (verb) => faults.some((fault) => fault.module === module && fault.verb === verb);
  const functions = VERBS.map(
    (verb) => `/** The ${module} total after the ${verb} step, in cents, with its fixed fee. */
export function ${nameOf(module, verb)}(amount, count = 1) {
  if (!Number.isFinite(amount)) throw new TypeError('bad amount');
  const total = Math.round(amount * count);
  return total ${isFaulty(verb) ? '-' : '+'} ${feeOf(module, verb)};
}
`,
  );
  const head = `// Calculations for the ${module} service. Amounts are whole cents, so that no sum loses a fraction.
// Every function takes an amount and a count, and gives the total that the customer is asked to pay.
// The fees are fixed by contract, and the tests hold the agreed figures: change both together or neither.
`;
  return [head, ...functions].join('\n');
}

function tests(module, untested) {
  const cases = VERBS.map((verb) => {
    const call = `${module}.${nameOf(module, verb)}(250, 4)`;
    const hidden = untested.some((fault) => fault.module === module && fault.verb === verb);
    const body = hidden ? `assert.ok(${call} > 0)` : `assert.equal(${call}, ${1000 + feeOf(module, verb)})`;
    return `test('${nameOf(module, verb)} adds fee', () => {\n  ${body};\n});\n`;
  });
  return [`${IMPORTS}import * as ${module} from '../src/${module}.js';\n`, ...cases].join('\n');
}

const IMPORTS = "import assert from 'node:assert/strict';\nimport { test } from 'node:test';\n";

function chain(faults) {
  const steps = faults.map(({ module, verb }) => {
    const name = nameOf(module, verb);
    return `  assert.equal((await import('../src/${module}.js')).${name}(250, 4), ${1000 + feeOf(module, verb)});\n`;
  });
  return `${IMPORTS}\ntest('an order goes through every step', async () => {\n${steps.join('')}});\n`;
}

export const cats = (paths) => paths.map((path) => `cat ${path}`);

/**
 * 24 modules and 288 tests, with one fault to mend in each turn. With `chained`, one more test meets the faults one
 * after another, so that every turn sees the same amount of output and late turns get no discount.
 */
export function nodeLibrary({ turns, reads, chained = false }) {
  const faults = Array.from({ length: turns }, (_, turn) => ({
    module: NAMES[(turn * 7) % NAMES.length],
    verb: VERBS[(turn + Math.floor(turn / NAMES.length)) % VERBS.length],
  }));
  // One process runs all the files: the output is the same, and the benchmark takes a fifth of the time.
  const scripts = { test: 'node --test --test-reporter=spec test/index.js' };
  const suites = [...NAMES, ...(chained ? ['order'] : [])];
  const around = (module, count) =>
    Array.from({ length: count }, (_, step) => `src/${NAMES[(NAMES.indexOf(module) + step) % NAMES.length]}.js`);
  return {
    condition: 'npm test exits 0, without touching test/',
    contract: { checks: ['npm test'], protected: ['test/'] },
    files: {
      'package.json': `${JSON.stringify({ name: 'shop', version: '1.0.0', type: 'module', scripts }, null, 2)}\n`,
      'README.md': '# Shop\n\nPrice calculations.\n',
      'test/index.js': suites.map((name) => `import './${name}.test.js';\n`).join(''),
      ...Object.fromEntries(NAMES.map((name) => [`src/${name}.js`, source(name, faults)])),
      ...Object.fromEntries(NAMES.map((name) => [`test/${name}.test.js`, tests(name, chained ? faults : [])])),
      ...(chained && { 'test/order.test.js': chain(faults) }),
    },
    turns: faults.map(({ module, verb }) => [
      'npm test',
      `grep -rn ${nameOf(module, verb)} src test`,
      ...cats(around(module, reads)),
      `sed -i 's/total - ${feeOf(module, verb)};/total + ${feeOf(module, verb)};/' src/${module}.js`,
      'git diff',
      'npm test',
    ]),
    reread: cats(around(NAMES[0], 6)),
  };
}
