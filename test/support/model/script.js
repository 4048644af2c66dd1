import { blocksOf } from './prompt.js';
import { reply, Step, say } from './steps.js';

export function roleOf(body) {
  const fields = body.output_config?.format?.schema?.properties ?? {};
  if (fields.checks) return 'planner';
  if (fields.verdict) return 'evaluator';
  const last = blocksOf(body.messages.findLast((message) => message.role === 'user')?.content);
  if (last.findLast((block) => block.type === 'text')?.text.startsWith('HAND-OVER:')) return 'handOver';
  return body.tools?.length ? 'worker' : 'other';
}

/** Plays one script. `memory` outlives it, so that a resumed goal's evaluator still knows the criteria. */
export class Player {
  #script;
  #memory;
  #asked = {};
  #steps;

  constructor(script, memory) {
    this.#script = script;
    this.#memory = memory;
    this.#steps = Array.isArray(script.worker) ? script.worker.flatMap(withRemark) : [];
  }

  async next(request) {
    const { role } = request;
    const index = this.#asked[role] ?? 0;
    this.#asked[role] = index + 1;
    const entry =
      role === 'worker' && typeof this.#script.worker !== 'function'
        ? await this.#nextStep(request)
        : await pick(this.#script[role], request, index);
    const step = entry instanceof Step ? entry : this.#fromValue(role, entry);
    return step.json ? reply({ ...step, json: this.#complete(role, step.json) }) : step;
  }

  async #nextStep(request) {
    while (this.#steps.length > 0) {
      const next = this.#steps.shift();
      const step = typeof next === 'function' ? await next(request) : next;
      if (step instanceof Step || typeof step === 'string') return step;
    }
    return undefined;
  }

  #fromValue(role, value) {
    if (role === 'evaluator' && typeof value === 'string') return reply({ json: { verdict: value } });
    if (role === 'planner' || role === 'evaluator' || typeof value === 'object') return reply({ json: value ?? {} });
    return say(value ?? (role === 'handOver' ? 'Notes: the work so far is in the files.' : 'I have nothing to add.'));
  }

  #complete(role, json) {
    if (role === 'planner') {
      this.#memory.criteria = [...(json.criteria ?? []), ...(json.invariants ?? [])];
      const check = (item) => ({ expect: 'success', ...(typeof item === 'string' ? { command: item } : item) });
      return { ...json, checks: (json.checks ?? []).map(check) };
    }
    if (role !== 'evaluator') return json;
    const { verdict = 'met' } = json;
    const met = verdict === 'met';
    const reason = met
      ? 'The evidence shows that the goal is met.'
      : 'The evidence does not show that the goal is met.';
    const criteria = (this.#memory.criteria ?? []).map((criterion) => ({ criterion, met, evidence: reason }));
    return { verdict, reason, criteria, ...json };
  }
}

/** A turn ends in a closing remark, unless its last step has ended it. */
function withRemark(turn) {
  const last = turn.at(-1);
  const spoke = typeof last === 'string' || (last?.text !== undefined && !last.calls && !last.broken && !last.stop);
  return spoke || last?.calls?.some(({ name }) => name === 'give_up')
    ? turn
    : [...turn, say('I have finished this turn.')];
}

/** A list's last entry repeats. */
function pick(entry, request, index) {
  const chosen = Array.isArray(entry) ? entry[Math.min(index, entry.length - 1)] : entry;
  return typeof chosen === 'function' ? chosen(request, index) : chosen;
}
