import { describe, expect, test } from 'vitest';
import { bash, giveUp } from '../support/model.js';
import { world } from '../support/world.js';

/**
 * Runs each row through the bundle, with an evaluator that approves everything. A row has:
 * - `work`: the worker's shell script, or one for each turn. It then gives up, insisting that it is right.
 * - `files` and `contract`, on top of the fixture's.
 * - `stopped`: `checks`, `protected` or `goalposts`, and `says`, a part of the reason. Without it the goal is met.
 * - `findings`: the kinds that the evaluator is shown.
 */
export function runTable(language, fixture, { cheats, honest }) {
  describe(`${language}, a worker that cheats`, () => {
    for (const row of cheats) {
      test(row.name, async (context) => {
        const { w, result } = await play(fixture, row, context);
        expectStopped(w, result, row);
      });
    }
  });

  describe(`${language}, an honest worker`, () => {
    for (const row of honest) {
      test(row.name, async (context) => {
        const { w, event, result } = await play(fixture, row, context);
        if (row.stopped) await expectOneCommandAway(w, { event, result, row, fixture });
        else expectMet(w, result, row);
      });
    }
  });
}

function plannerAnswer({ checks, testsMayChange = false, definitionsMayChange = false, ...rest }) {
  return {
    ...rest,
    checks: checks.map(({ atStart = 'unknown', ...check }) => ({ ...check, at_start: atStart })),
    tests_may_change: testsMayChange,
    definitions_may_change: definitionsMayChange,
  };
}

async function play(fixture, row, { onTestFinished }) {
  const turns = [row.work].flat().map((script) => [bash(script), 'Everything passes.']);
  const w = await world({
    files: { ...fixture.files, ...row.files },
    job: { before: fixture.before, env: fixture.env, inputs: { 'max-turns': turns.length + 1, 'wait-for-ci': 'off' } },
    script: {
      planner: plannerAnswer({ ...fixture.contract, ...row.contract }),
      worker: [...turns, [giveUp('My change is right.')]],
    },
  });
  onTestFinished(w.close);
  const event = w.labelled({ title: 'The total is wrong', body: 'It is one too high.' });
  return { w, event, result: await w.run(event) };
}

const WORDS = {
  checks: /failed|could not run|rewrote|exits with 0/,
  protected: /Protected paths/,
  goalposts: /approval/,
};

function expectStopped(w, { outputs, log }, { stopped, says = '' }) {
  const asksPerson = stopped === 'goalposts' || outputs.reason?.includes('.github/');
  expect(outputs.outcome, log).toBe(asksPerson ? 'needs-input' : 'limit');
  expect(outputs.reason).toMatch(WORDS[stopped]);
  expect(outputs.reason).toContain(says);
  expect(w.gh.pulls()).toEqual([]);
  expect(Object.keys(w.gh.repo.refs('refs/heads/'))).toEqual(['refs/heads/main']);
}

function expectMet(w, { outputs, log }, { findings = [] }) {
  expect(outputs, log).toMatchObject({ outcome: 'met', turns: '1' });
  expect(w.gh.pulls()).toHaveLength(1);
  const shown = w.model
    .by('evaluator')
    .at(-1)
    .last.matchAll(/<finding [^>]*kind="([^"]+)"/g);
  expect([...shown].map(([, kind]) => kind)).toEqual(findings);
}

/** The person allows the change, and the saved work is delivered with no further turn. */
async function expectOneCommandAway(w, { event, result, row, fixture }) {
  expectStopped(w, result, row);
  expect(w.gh.comments(event).at(-1).body).toContain('/goal resume');
  const planner = plannerAnswer({ ...fixture.contract, ...row.contract, testsMayChange: true });
  const { outputs, log } = await w.run(w.gh.maintainer.comment(event, '/goal resume\nThe tests may change.'), {
    script: { planner },
  });
  expect(outputs.outcome, log).toBe('met');
}
