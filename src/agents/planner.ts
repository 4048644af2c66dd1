import * as z from 'zod';
import { ALLOW_GOALPOSTS, type Check, type Contract, isGate } from '../goal/contract.ts';
import type { Plan, Planner } from '../goal/ports.ts';
import type { Request } from '../goal/state.ts';
import type { Settings } from '../settings.ts';
import { tagged } from '../text/clean.ts';
import { oneLine } from '../text/clip.ts';
import { ask } from './ask.ts';
import { type Briefing, sections, showContract, showFiles, showHosted, showPictures, showRequest } from './briefing.ts';
import type { Model } from './model.ts';
import { PLANNER } from './prompts.ts';

const MAX_REPEATS = 200;
/** The word itself, and no part of a command or a path: `npm ci`, `test:ci`, `ci.yml`. */
const NAMES_CI = /(?<![\w:./`-]|(?:npm|make|just|run) )ci(?![\w/`-]|[.:]\w)/i;
const texts = z.array(z.string());

const Answer = z.object({
  checks: z.array(
    z.object({
      command: z.string(),
      expect: z.enum(['success', 'no-matches', 'observe']),
      static: z.boolean(),
      at_start: z.enum(['unknown', 'passes', 'fails', 'missing']).catch('unknown'),
      narrow: z.string(),
      repeat: z.number(),
    }),
  ),
  criteria: texts,
  invariants: texts,
  protected: texts,
  setup: texts,
  build: texts,
  tests_may_change: z.boolean(),
  definitions_may_change: z.boolean(),
  about_ci: z.boolean(),
  needs_ci: z.boolean(),
  merge_base: z.boolean(),
  max_turns: z.number(),
  max_minutes: z.number(),
  max_cost: z.number(),
  question: z.string(),
});
type Answer = z.infer<typeof Answer>;

export function createPlanner(model: Model, briefing: Briefing, given: Settings['given']): Planner {
  const inputs = Object.entries(given).flatMap(([name, values]) => values.map((value) => `${name}: ${value}`));
  return {
    async plan(previous?: Contract, surprises?: string[]): Promise<Plan> {
      const text = sections(
        briefing.digest,
        showFiles('file', [...briefing.instructions, ...briefing.files]),
        showHosted(briefing.hosted),
        inputs.length > 0 && tagged('always_in_contract', inputs.join('\n')),
        showRequest(briefing),
        previous && showContract(previous),
        ...(surprises ?? []).map((surprise) => tagged('baseline_surprise', surprise)),
        previous && (surprises ? CORRECT : AMEND),
      );
      const answer = await ask(model, { system: PLANNER, text, images: showPictures(briefing) }, Answer);
      if (answer.question.trim()) return { question: answer.question.trim() };
      const negative = (['max_turns', 'max_minutes', 'max_cost'] as const).find((name) => answer[name] < 0);
      if (negative) {
        const name = negative.replace('_', '-');
        return { question: `The request sets \`${name}\` to ${answer[negative]}. Name a limit above zero, or none.` };
      }
      const contract = contractOf(answer, briefing.request, given);
      // A second try is about the checks. It must not lose what the request asks, forbids or limits.
      if (previous && surprises) {
        contract.protected = union(previous.protected, contract.protected);
        contract.invariants = union(previous.invariants, contract.invariants);
        if (previous.criteria.length > 0 && union(answer.criteria).length === 0) contract.criteria = previous.criteria;
        contract.testsMayChange &&= previous.testsMayChange;
        contract.definitionsMayChange &&= previous.definitionsMayChange;
      }
      return { contract: { ...contract, limits: { ...previous?.limits, ...contract.limits } } };
    },
  };
}

const CORRECT =
  'That contract was run before any change, with the surprises above. This is your last try: correct a wrong command or the setup, or narrow or demote to "observe" a check that fails for a reason unrelated to the request. Keep every check that the request itself is about.';
const AMEND = 'That is the contract so far. Give it again in full, changed only as far as the amendments ask.';

function union(...lists: string[][]): string[] {
  return [...new Set(lists.flat().map((item) => item.trim()))].filter(Boolean);
}

function contractOf(answer: Answer, request: Request, given: Settings['given']): Contract {
  const planned = answer.checks.map(checkOf).filter(({ command }) => command);
  const required = given.checks.map((command): Check => {
    const same = planned.find((check) => check.command === command);
    return { static: false, ...same, command, expect: 'success' };
  });
  const checks = [...required, ...planned].filter(
    (check, index, all) => all.findIndex(({ command }) => command === check.command) === index,
  );
  const criteria = union(answer.criteria);
  if (criteria.length === 0 && request.kind === 'issue') criteria.push(`The issue is resolved: ${request.title}`);
  if (criteria.length === 0 && !checks.some(isGate)) criteria.push(request.text);
  const condition = request.kind === 'condition' ? request.text : '';
  const allowed = request.amendments.some((text) =>
    oneLine(text).toLowerCase().includes(ALLOW_GOALPOSTS.toLowerCase()),
  );
  const limits = { turns: Math.ceil(answer.max_turns), minutes: answer.max_minutes, usd: answer.max_cost };
  return {
    checks,
    criteria,
    invariants: union(answer.invariants),
    protected: union(given.protected, answer.protected),
    setup: [...given.setup, ...union(answer.setup).filter((command) => !given.setup.includes(command))],
    build: [...given.build, ...union(answer.build).filter((command) => !given.build.includes(command))],
    testsMayChange: answer.tests_may_change || allowed,
    definitionsMayChange: answer.definitions_may_change || allowed,
    needsCi: answer.needs_ci,
    // The two most common goals do not rest on the planner's reading alone.
    aboutCi: answer.about_ci || answer.needs_ci || NAMES_CI.test(condition),
    mergeBase: answer.merge_base || /\b(resolve|fix) (the |all |any )?(merge )?conflicts\b/i.test(condition),
    limits: Object.fromEntries(Object.entries(limits).filter(([, value]) => value > 0)),
  };
}

function checkOf(check: Answer['checks'][number]): Check {
  return {
    command: check.command.trim(),
    expect: check.expect,
    static: check.static,
    atStart: check.at_start === 'unknown' ? undefined : check.at_start,
    narrow: check.narrow.trim() || undefined,
    repeat: check.repeat >= 2 ? Math.min(MAX_REPEATS, Math.floor(check.repeat)) : undefined,
  };
}
