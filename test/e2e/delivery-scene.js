import { bash } from '../support/model.js';
import { world } from '../support/world.js';

/** A repository whose check is one `grep`, since these tests are about what happens after the proof. */
export const FILES = { 'a.txt': 'broken\n2\n3\n4\n5\n6\n', 'README.md': '# Widgets\n' };
export const FIXED = FILES['a.txt'].replace('broken', 'fixed');
export const CHECK = 'grep -q fixed a.txt';
export const FIX = bash('sed -i s/broken/fixed/ a.txt');
export const ISSUE = { title: 'It is broken', body: 'The first line says so.' };
export const BRANCH = 'goalpost/1-it-is-broken';

export const script = (worker = [[FIX]], planner = {}, evaluator = {}) => ({
  planner: { checks: [CHECK], ...planner },
  worker,
  evaluator: { title: 'Mend the first line', summary: 'It said broken.', ...evaluator },
});

/** `world`, closed and checked for violations when the test ends. */
export async function scene({ expect, onTestFinished }, options = {}) {
  const w = await world({ files: FILES, script: script(), ...options });
  onTestFinished(async () => {
    await w.close();
    expect(w.violations()).toEqual([]);
  });
  const { gh } = w;
  /** Runs the event, and expects an outcome. */
  const ends = async (outcome, event, runOptions) => {
    const result = await w.run(event, runOptions);
    expect(result.outputs.outcome, result.log).toBe(outcome);
    return result;
  };
  return {
    ...w,
    ends,
    label: () => w.labelled(ISSUE),
    relabel() {
      gh.maintainer.unlabel(1);
      return gh.maintainer.label(1);
    },
    say: (text, thread = 1) => gh.maintainer.comment(thread, text),
    last: (thread = 1) => gh.comments(thread).at(-1).body,
    parents: (ref) => gh.repo.git(['log', '-1', '--format=%P', ref]).trim().split(' '),
    /** The newest pull request. */
    pull: () => gh.pulls().at(-1),
  };
}

/** A worker's step that does something on GitHub in the middle of the turn. */
export const meanwhile = (act) => () => void act();
