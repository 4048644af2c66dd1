import { bash, withFields } from './model.js';
import { SAMPLE } from './sample.js';
import { until, world } from './world.js';

/** A quick stand-in for a test suite: it passes once `value.txt` says `right`. */
export const CHECK = 'grep -qx right value.txt';
export const FILES = { 'value.txt': 'wrong\n', 'README.md': '# Widgets\n' };

/** A worker's step during which the time given to `goalWithWait` goes by. */
export const WAIT = withFields(bash('sleep 15'), { text: 'Now I wait.' });
const CLOCK = new URL('runner/skipping-clock.js', import.meta.url).href;

/**
 * A world with one goal in one thread, for a vitest test's context. `script` is laid over a planner that answers with
 * `CHECK`. Each run must break no rule of either API.
 */
export async function oneGoal({ expect, onTestFinished }, script = {}, options = {}) {
  const full = (parts) => ({ planner: { checks: [{ command: CHECK, static: true }] }, ...parts });
  const w = await world({ files: FILES, script: full(script), ...options });
  onTestFinished(w.close);
  const thread = w.gh.stranger.openIssue(SAMPLE.issue);
  const checked = async (event, outcome, { script: next, meanwhile, ...job } = {}) => {
    const running = await w.start(event, { ...job, script: next && full(next) });
    await meanwhile?.(running);
    const result = await running.done;
    expect(result.outputs.outcome, result.log).toBe(outcome);
    expect(result.code).toBe(['impossible', 'stalled', 'limit', 'error'].includes(outcome) ? 1 : 0);
    expect(w.violations()).toEqual([]);
    return { ...result, ...result.outputs, events: result.record };
  };
  const comment = (text) => w.gh.maintainer.comment(thread, text);
  const goal = (outcome, job) => checked(comment('/goal value.txt says right'), outcome, job);
  const skip = async ({ output, pid }) => {
    await until(() => output().includes(WAIT.text), { seconds: 300 });
    process.kill(pid, 'SIGUSR2');
  };
  return {
    ...w,
    /** Each of these runs a job, and asserts its outcome. */
    label: (outcome, job) => checked(w.gh.maintainer.label(thread), outcome, job),
    goal,
    goalWithWait: (seconds, outcome) =>
      goal(outcome, { nodeArgs: ['--import', CLOCK], env: { SKIP_SECONDS: String(seconds) }, meanwhile: skip }),
    command: (text, outcome, job) => checked(comment(text), outcome, job),
    closing: () => w.gh.comments(thread.number).at(-1).body,
    delivered: (path) => w.gh.repo.read(w.gh.pulls()[0].head.ref, path),
    calls: (role) => w.model.by(role).length,
    /** What the worker was sent last in each request: a tool's result, or the next turn's opening. */
    heard: () => w.model.by('worker').map(({ last }) => last),
  };
}
