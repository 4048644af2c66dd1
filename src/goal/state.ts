import * as z from 'zod';
import { Contract, Limits } from './contract.ts';
import { Fault } from './errors.ts';
import { type Ending, isDone, Outcome, Verdict } from './verdict.ts';

export const STATE_VERSION = 1;

const ObjectId = z.string().regex(/^[0-9a-f]{40,64}$/);
const Count = z.number().nonnegative();

/** The text as a writer approved it. For an issue, `text` is its body. */
export const Request = z.object({
  kind: z.enum(['issue', 'condition']),
  title: z.string(),
  text: z.string(),
  amendments: z.array(z.string()),
});
export type Request = z.infer<typeof Request>;

export const Spent = z.object({ turns: Count, ms: Count, usd: Count, inputTokens: Count, outputTokens: Count });
export type Spent = z.infer<typeof Spent>;

export const GoalState = z.object({
  version: z.literal(STATE_VERSION),
  /** Names the comment, label event or condition that set the goal. */
  id: z.string().regex(/^[\w-]+$/),
  setAt: z.string(),
  setByRun: z.number().optional(),
  /** When a writer last set or resumed it. Outsiders' text from after this time is withheld. */
  approvedAt: z.string(),
  request: Request,
  /** The thread's own text as approved, for a condition set in a thread. */
  thread: z.object({ title: z.string(), body: z.string() }).optional(),
  /** The lines that an inline review comment pointed at. */
  anchor: z.object({ path: z.string(), lines: z.string(), hunk: z.string() }).optional(),
  contract: Contract.optional(),
  /** How many of the amendments the contract has taken in. */
  planned: Count,
  /** Comments that have been acted on, so that a re-run of their job does not act twice. */
  applied: z.array(z.string()),
  allowances: z.number().min(1),
  limits: Limits,
  spent: Spent,
  base: z
    .object({
      commit: ObjectId,
      merge: z.object({ parents: z.tuple([ObjectId, ObjectId]), conflicts: z.array(z.string()) }).optional(),
    })
    .optional(),
  /** The commit on `base` that holds the saved work. */
  work: ObjectId.optional(),
  seenTrees: z.array(ObjectId),
  idleTurns: Count,
  /** The last verdict's reason. */
  reason: z.string(),
  /** The worker's latest hand-over notes and the commands that it asked to have demonstrated. */
  notes: z.string(),
  demonstrations: z.array(z.string()),
  /** The latest verdict and the evidence that it was about: the same evidence is never judged twice. */
  judged: z.object({ evidence: z.string(), verdict: Verdict }).optional(),
  ending: z
    .object({
      outcome: Outcome,
      reason: z.string(),
      transient: z.boolean(),
      /** The closing comment, and the thread's fingerprint just after it. */
      comment: z.number().optional(),
      seen: z.string().optional(),
    })
    .optional(),
  /** The run that has claimed the goal, and when it last saved. */
  holder: z.object({ run: z.number(), attempt: z.number(), claim: z.string(), at: z.string() }).optional(),
  statusComment: z.number().optional(),
  /** For a standing goal: the commit that its last run had checked out. */
  checkedOut: ObjectId.optional(),
  baseBranch: z.string().optional(),
  branch: z.string().optional(),
  delivered: z.object({ commit: ObjectId, tree: ObjectId }).optional(),
  pull: z.object({ number: z.number(), url: z.string() }).optional(),
  /** Branch tips under which every commit is Goalpost's own. Only these may be replaced. */
  pushed: z.array(ObjectId),
  /** What earlier goals in the thread concluded. */
  earlier: z.array(z.object({ goal: z.string(), outcome: z.string(), reason: z.string() })),
});
export type GoalState = z.infer<typeof GoalState>;

const MAX_EARLIER = 5;
const MAX_APPLIED = 50;

export function newState(
  goal: Pick<GoalState, 'id' | 'setAt' | 'request' | 'anchor' | 'limits'>,
  previous?: GoalState,
): GoalState {
  const concluded = previous && {
    goal: previous.request.title,
    outcome: previous.ending?.outcome ?? 'cleared',
    reason: previous.ending?.reason ?? previous.reason,
  };
  return {
    version: STATE_VERSION,
    ...goal,
    approvedAt: goal.setAt,
    planned: 0,
    applied: previous ? [...previous.applied, previous.id].slice(-MAX_APPLIED) : [],
    allowances: 1,
    spent: { turns: 0, ms: 0, usd: 0, inputTokens: 0, outputTokens: 0 },
    seenTrees: [],
    idleTurns: 0,
    reason: '',
    notes: '',
    demonstrations: [],
    pushed: previous?.pushed ?? [],
    earlier: previous && concluded ? [...previous.earlier, concluded].slice(-MAX_EARLIER) : [],
  };
}

/** Makes an ended goal active again. The counters stay; `id` keeps a repeated command from counting twice. */
export function reopen(state: GoalState, command: { id: string; amendment?: string; extend?: boolean }): void {
  state.ending = undefined;
  if (state.applied.includes(command.id)) return;
  state.applied.push(command.id);
  state.idleTurns = 0;
  if (command.extend) state.allowances += 1;
  if (command.amendment) state.request.amendments.push(command.amendment);
}

/** Records the ending. What a finished goal no longer needs is dropped. */
export function close(state: GoalState, { outcome, reason, transient = false }: Ending): void {
  state.ending = { outcome, reason, transient };
  if (isDone(outcome)) Object.assign(state, { work: undefined, judged: undefined, notes: '', demonstrations: [] });
}

export function conditionRequest(condition: string): Request {
  return { kind: 'condition', title: condition.split('\n')[0] as string, text: condition, amendments: [] };
}

export class UnreadableState extends Fault {
  constructor(
    readonly newer: boolean,
    message: string,
  ) {
    super(message);
  }
}

export function parseState(text: string): GoalState {
  const damaged = (why: string): Fault =>
    new UnreadableState(false, `The saved state of this goal is damaged (${why}). Set the goal again to start afresh.`);
  let json: { version?: unknown } | null;
  try {
    json = JSON.parse(text);
  } catch {
    throw damaged('it is not JSON');
  }
  if (typeof json?.version === 'number' && json.version > STATE_VERSION) {
    throw new UnreadableState(
      true,
      `This goal was saved by a newer Goalpost (state version ${json.version}; this one reads ${STATE_VERSION}). Upgrade Goalpost to go on.`,
    );
  }
  const parsed = GoalState.safeParse(json);
  if (!parsed.success) throw damaged(`\`${parsed.error.issues[0]?.path.join('.') || 'state'}\` is invalid`);
  return parsed.data;
}
