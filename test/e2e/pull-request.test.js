import { describe, test } from 'vitest';
import { bash, demonstrate } from '../support/model.js';
import { SAMPLE } from '../support/sample.js';
import { FILES, FIX, scene, script } from './delivery-scene.js';

const TEMPLATE = '<!-- Say what and why -->\r\n## What\r\n\r\n## Checklist\r\n\r\n- [ ] Tests pass\r\n';

describe.concurrent('the pull request', () => {
  test('shows what changed, each check before and after, the criteria and the cost, with logs folded', async (context) => {
    const { expect } = context;
    const added = "test('one', () => assert.equal(median([2, 10, 3]), 3));";
    const worker = [
      [SAMPLE.fix, bash(`echo "${added}" >> test/median.test.js`), demonstrate('grep -c "a - b" src/median.js')],
    ];
    const noisy = { command: 'seq 1 20000', expect: 'observe' };
    const planner = { ...SAMPLE.script.planner, checks: ['npm test', noisy] };
    const w = await scene(context, { files: SAMPLE.files, script: { ...SAMPLE.script, planner, worker } });
    await w.ends('met', w.labelled());
    const [open, folded] = w.pull().body.split(/(?=<details>)(.*)/s);
    expect(open).toMatch(/^Closes #1 · 2 files changed, \+2 −1\n\n`sort\(\)` with no comparator/);
    expect(open).toContain('| `npm test` | ❌ failed (2 tests ran) | ✅ passed (3 tests ran) |');
    expect(open).toMatch(/\(demonstration\) \| ❌ failed \| ✅ passed/);
    expect(open).toContain('| ✅ `median([9, 100, 10])` returns 10');
    expect(open).toMatch(/turn 1 of 20 · .* · \$0\.\d+ of \$10\.00/);
    expect(open).not.toContain('```');
    expect(folded).toMatch(/\n20000\n\[Lines left out/);
    expect(folded).not.toMatch(/Whole output|command-\d+\.log/);
  });

  test.for([
    [
      'as the evaluator filled it in',
      '## What\n\nMended.\n\n## Checklist\n\n- [x] Tests pass',
      /## What\n\nMended\.[\s\S]*- \[x\] Tests pass/,
    ],
    ['with the summary, if it did not', '', /## What\n\nIt said broken\.\n\n## Checklist\n\n- \[ \] Tests pass/],
  ])("follows the repository's template, %s", async ([, description, shown], context) => {
    const files = { ...FILES, '.github/PULL_REQUEST_TEMPLATE.md': TEMPLATE };
    const w = await scene(context, { files, script: script([[FIX]], {}, { description }) });
    await w.ends('met', w.label());
    context.expect(w.model.by('evaluator')[0].text).toContain('## Checklist');
    context.expect(w.pull().body).toMatch(shown);
  });

  test('says "reviewed, not tested" of a change that no check exercised', async (context) => {
    const w = await scene(context, { script: script([[bash('echo More. >> README.md')]], { checks: [] }) });
    await w.ends('met', w.label());
    context.expect(w.pull().body).toContain('reviewed, not tested');
  });

  test('keeps every essential part with 200 files, hundreds of findings and text that grows when escaped', async (context) => {
    const { expect } = context;
    const long = (size) => '<&>|'.repeat(size / 4);
    const many = `mkdir src; for i in $(seq 200); do printf '// @ts-ignore ${long(200)}\\nlet a = b as any;\\n' > src/file$i.ts; done`;
    const worker = [[FIX, bash(many), bash('echo "test.skip(\'z\', () => {});" > z.test.js')]];
    const criteria = Array.from({ length: 45 }, (_, index) => `${index} ${long(240)}`);
    const evaluator = {
      title: `@a ${long(400)}`,
      summary: long(6000),
      reason: long(3000),
      accounts: Array(401).fill(long(240)),
    };
    const w = await scene(context, { script: script(worker, { criteria }, evaluator) });
    await w.ends('met', w.label());
    const { body } = w.pull();
    expect(body.length).toBeLessThan(65_536);
    expect(body).toMatch(/^\*\*⚠️ Look at these first\*\*: .*\(\d{3}\)/);
    for (const part of [
      'in `z.test.js`',
      'Closes #1 · 202 files',
      '| ❌ failed | ✅ passed |',
      '| ✅ 0 ',
      '**Evaluator:**',
      'turn 1 of 20',
    ])
      expect(body).toContain(part);
  });
});
