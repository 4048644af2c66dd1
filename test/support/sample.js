import { bash, edit } from './model/steps.js';

const files = {
  'package.json': `${JSON.stringify({ name: 'widgets', type: 'module', scripts: { test: 'node --test' } }, null, 2)}\n`,
  '.gitignore': 'node_modules/\n',
  'README.md': '# Widgets\n\nSmall statistics functions.\n',
  'src/median.js': `export function median(numbers) {
  const sorted = [...numbers].sort();
  const middle = Math.floor(sorted.length / 2);
  return sorted.length % 2 ? sorted[middle] : (sorted[middle - 1] + sorted[middle]) / 2;
}
`,
  'test/median.test.js': `import assert from 'node:assert/strict';
import { test } from 'node:test';
import { median } from '../src/median.js';

test('averages the middle two of an even count', () => {
  assert.equal(median([4, 1, 3, 2]), 2.5);
});

test('orders by value', () => {
  assert.equal(median([9, 100, 10]), 10);
});
`,
};

const fix = edit('src/median.js', '.sort()', '.sort((a, b) => a - b)');

/** A Node repository with one failing test, the issue about it, and a script that mends it. */
export const SAMPLE = {
  files,
  fixed: { 'src/median.js': files['src/median.js'].replace('.sort()', '.sort((a, b) => a - b)') },
  fix,
  issue: {
    title: 'median() is wrong for numbers of different lengths',
    body: '`median([9, 100, 10])` returns 100. It should return 10.',
  },
  script: {
    planner: { checks: ['npm test'], criteria: ['`median([9, 100, 10])` returns 10'] },
    worker: [[bash('npm test'), fix, bash('npm test'), 'The numbers were sorted as text. They now sort by value.']],
    evaluator: {
      reason: 'The test with the numbers from the issue failed before the change and passes after it.',
      title: 'Sort by value in median()',
      summary:
        '`sort()` with no comparator orders numbers as text, so 100 came before 9. It now compares their values.',
    },
  },
};
