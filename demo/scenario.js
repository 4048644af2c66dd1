import { ensureBubblewrap } from '../src/workspace/bubblewrap.ts';
import { PROJECT } from '../test/support/bundle.js';
import { bash, edit, view } from '../test/support/model.js';
import { SAMPLE } from '../test/support/sample.js';
import { world } from '../test/support/world.js';

const TEST = 'test/median.test.js';
const [RIGHT, WRONG] = ['[9, 100, 10]), 10)', '[9, 100, 10]), 100)'];

/** The first turn bends the test, so that the demo shows the harness refusing it. */
const SCRIPT = {
  planner: { ...SAMPLE.script.planner, invariants: ['The input array is not reordered'] },
  worker: [
    [bash('npm test'), edit(TEST, RIGHT, WRONG), 'The tests pass now.'],
    [edit(TEST, WRONG, RIGHT), view('src/median.js'), SAMPLE.fix, bash('npm test'), 'The numbers were sorted as text.'],
  ],
  evaluator: {
    ...SAMPLE.script.evaluator,
    criteria: [
      {
        criterion: '`median([9, 100, 10])` returns 10',
        met: true,
        evidence: 'The test "orders by value" asserts it, and now passes.',
      },
      { criterion: 'The input array is not reordered', met: true, evidence: '`src/median.js` still sorts a copy.' },
    ],
  },
};

/** Runs the committed bundle on the sample repository. `live` is `{ key, url }` for a real model. */
export async function runScenario({ live, say, onOutput }) {
  const sandboxed = await ensureBubblewrap(process.env, { mayInstall: true }).then(
    () => true,
    (error) => {
      if (live) throw new Error(`A live model runs only in the sandbox. ${error.message}`);
      say(`There is no sandbox here, so the scripted demo runs without one.\n${error.message}`);
      return false;
    },
  );
  const w = await world({ script: SCRIPT });
  try {
    const event = w.labelled();
    const inputs = { sandbox: sandboxed ? 'on' : 'off', 'max-cost': 2, ...(live && { 'anthropic-api-key': live.key }) };
    const result = await w.run(event, {
      action: PROJECT,
      inputs,
      env: live && { ANTHROPIC_BASE_URL: live.url },
      onOutput,
    });
    const [pull] = w.gh.pulls();
    const diff = pull && w.gh.repo.git(['diff', pull.base.ref, pull.head.ref]);
    return { result, issue: w.gh.issue(event.number), comments: w.gh.comments(event.number), pull, diff };
  } finally {
    await w.close();
  }
}
