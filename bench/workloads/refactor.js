import { cats } from './node-library.js';

const AREAS = ['admin', 'api', 'jobs', 'mail', 'reports', 'web'];
const FILES = Array.from({ length: 25 }, (_, index) => `handler${index + 1}`);

function source(area, name) {
  const steps = ['load', 'check', 'store', 'notify'].map(
    (step) => `export function ${step}(request, context = {}) {
  const started = context.now ?? 0;
  const fields = Object.entries(request).filter(([, value]) => value !== undefined);
  return { area: '${area}', handler: '${name}', step: '${step}', started, fields };
}
`,
  );
  const handle = `export function handle(request) {\n  return logEvent('${area}.${name}', load(request));\n}\n`;
  return ["import { logEvent } from '../../lib/events.js';\n", ...steps, handle].join('\n');
}

const TEST = `import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { test } from 'node:test';

for (const area of readdirSync('src')) {
  test(\`every handler of \${area} records its event\`, async () => {
    for (const file of readdirSync(\`src/\${area}\`)) {
      assert.ok((await import(\`../src/\${area}/\${file}\`)).handle({}).name.startsWith(area));
    }
  });
}
`;

/** A rename in 150 files, a folder a turn. Its tests are quiet, so nearly all output is text that must arrive whole. */
export function refactor() {
  const scripts = { test: 'node --test --test-reporter=spec test/handlers.test.js' };
  const paths = (area) => FILES.map((name) => `src/${area}/${name}.js`);
  return {
    condition: 'nothing in src/ uses logEvent, its callers use recordEvent, and npm test exits 0',
    contract: { checks: [{ command: 'git grep -n logEvent -- src', expect: 'no-matches', static: true }, 'npm test'] },
    files: {
      'package.json': `${JSON.stringify({ name: 'portal', version: '1.0.0', type: 'module', scripts }, null, 2)}\n`,
      'lib/events.js':
        'export const recordEvent = (name, detail) => ({ name, detail });\nexport const logEvent = recordEvent;\n',
      'test/handlers.test.js': TEST,
      ...Object.fromEntries(
        AREAS.flatMap((area) => paths(area).map((path, index) => [path, source(area, FILES[index])])),
      ),
    },
    turns: AREAS.map((area) => [
      'git grep -l logEvent -- src',
      `git grep -n logEvent -- src/${area}`,
      ...cats(paths(area).slice(0, 4)),
      `sed -i 's/logEvent/recordEvent/' src/${area}/*.js`,
      `git diff -- src/${area}`,
      'npm test',
    ]),
    reread: cats(['lib/events.js', 'test/handlers.test.js', ...paths('web').slice(0, 4)]),
  };
}
