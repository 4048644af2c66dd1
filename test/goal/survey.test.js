import { expect, test } from 'vitest';
import { namedIn } from '../../src/workspace/digest.ts';
import { notRunHere } from '../../src/workspace/workflows.ts';

const PATHS = ['Makefile', 'src/index.js', 'lib/index.js', 'src/median.js', 'docs/说明.md'];

test.for([
  ['Fix median.js.', ['src/median.js']],
  ['at f (/home/runner/widgets/lib/index.js:3:9)', ['lib/index.js']],
  ['See src\\index.js and the Makefile', ['src/index.js', 'Makefile']],
  ['index.js is ambiguous', []],
  ['「docs/说明.md」', ['docs/说明.md']],
])('the files that %j names', ([text, paths]) => {
  expect(namedIn(text, PATHS)).toEqual(paths);
});

test('lists every command of CI that did not run here, and no housekeeping', () => {
  const script = [
    'set -e',
    'npm ci',
    'npm run test',
    'make ci && npm run lint',
    'X=1',
    'if true; then',
    'cargo \\',
    '  doc',
  ];
  const run = [...script, 'fi', 'cat <<END', 'mere text', 'END'].join('\n');
  const workflow = (on, steps) => ({ path: 'a.yml', text: JSON.stringify({ on, jobs: { a: { steps } } }) });
  const workflows = [workflow('push', [{ run }]), workflow('release', [{ run: 'deploy' }]), { text: ': [' }];
  expect(notRunHere(workflows, ['npm test'])).toEqual(['make ci', 'npm run lint', 'cargo doc']);
});
