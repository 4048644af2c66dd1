import { test } from 'vitest';
import { bash } from '../support/model.js';
import { SAMPLE } from '../support/sample.js';
import { world } from '../support/world.js';

const REPORTS = 'date +%N > started.log && npm test && mkdir -p reports && echo ok > reports/result.txt';
const GENERATES = 'mkdir -p gen && cp src/*.js gen/';

test.concurrent.for([
  { name: "reports from the worker's own run are left out", check: REPORTS, delivered: ['src/median.js'] },
  {
    name: 'a report that a criterion asks for stays',
    check: 'npm test && echo ok > result.txt',
    criteria: ['result.txt is committed'],
    delivered: ['result.txt', 'src/median.js'],
  },
  {
    name: 'generated code that a check wants committed stays',
    check: `npm test && ${GENERATES} && test -z "$(git status --porcelain)"`,
    delivered: ['gen/median.js', 'src/median.js'],
  },
  {
    name: 'a new source file that a formatter writes back stays',
    work: 'echo "export {};" > extra.js',
    check: 'npm test && find . -maxdepth 1 -name "*.js" -exec sed -i "s/var /let /" {} +',
    delivered: ['extra.js', 'src/median.js'],
  },
])('$name', async ({ check, criteria, work = ':', delivered }, { expect, onTestFinished }) => {
  const w = await world({
    script: { planner: { checks: [check], criteria }, worker: [[SAMPLE.fix, bash(work), bash(check)]] },
  });
  onTestFinished(w.close);
  const { outputs, log } = await w.run(w.labelled());

  expect(outputs, log).toMatchObject({ outcome: 'met', turns: '1' });
  expect(w.gh.repo.git(['diff', '--name-only', 'main', outputs.branch]).trim().split('\n')).toEqual(delivered);
});
