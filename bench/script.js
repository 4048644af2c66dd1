import { bash, reply, say } from '../test/support/model/steps.js';

const NOTE =
  'Tried the failing test alone, then read the function behind it and its neighbours. The cause was one wrong ' +
  'operator, which is changed; nothing else in that file needs work, and the test passes now.\n';
/** About 1,000 tokens. */
const NOTES = NOTE.repeat(Math.round(4000 / NOTE.length));

/**
 * The scripted model for a workload. Every request of the worker's is marked with its `turn`. With `rereads`, a worker
 * that has lost its history looks at its diff and reads six files again before it goes on.
 */
export function scriptOf(workload, { shell = bash, rereads = false } = {}) {
  const steps = workload.turns.flatMap((commands, index) =>
    [...commands.map(shell), say('That one is mended. The rest is for the next turn.')].map((step) => ({
      step,
      turn: index + 1,
    })),
  );
  return {
    planner: workload.contract,
    worker(request) {
      const next = steps.shift();
      request.turn = next?.turn;
      return next?.step;
    },
    handOver(request) {
      const turn = steps[0]?.turn;
      request.turn = turn;
      if (rereads) steps.unshift(...['git diff', ...workload.reread].map((text) => ({ step: shell(text), turn })));
      return NOTES;
    },
    peerEvaluator: () =>
      reply({ json: { ok: steps.length === 0, reason: `The checks ${steps.length ? 'still fail' : 'pass'}.` } }),
  };
}
