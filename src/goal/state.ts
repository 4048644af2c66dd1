import * as z from 'zod';
import { Contract, Limits } from './contract.ts';
import { Fault } from './errors.ts';
import { type Ending, isDone, Outcome, Verdict } from './verdict.ts';

export const STATE_VERSION = 1;

const ObjectId = z.string().regex(/^[0-9a-f]{40,64}$/);
const Time = z.string().refine((text) => !Number.isNaN(Date.parse(text)));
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
  setAt: Time,
  setByRun: z.number().optional(),
  lastRun: z.number().optional(),
  /** When a writer last set or resumed it. Outsiders' text from after this time is withheld. */
  approvedAt: Time,
  /** A workflow set it, with no writer there to approve anyone's text. */
  unattended: z.boolean().optional(),
  request: Request,
  /** The thread's own text as approved, for a condition set in a thread. */
  thread: z.object({ title: z.string(), body: z.string() }).optional(),
  /** The lines that an inline review comment pointed at. */
  anchor: z.object({ path: z.string(), lines: z.string(), hunk: z.string() }).optional(),
  contract: Contract.optional(),
  /** How many of the amendments the contract has taken in. */
  planned: Count,
  /** What has resumed this goal, so that a re-run of its job does not act twice. */
  applied: z.array(z.string()),
  /** What has stopped it since a writer last set or resumed it, so that a re-run is not stopped by the same again. */
  heeded: z.array(z.string()),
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
  /** The latest tree that was proven and found wanting. */
  rejected: ObjectId.optional(),
  /** The limit that stopped the goal, and its size then. It holds until it is raised. */
  reached: z.object({ limit: Limits.keyof(), at: z.number() }).optional(),
  /** Carrying the work onto a newer base has left conflict markers in it, in this run or an earlier one. */
  conflicted: z.boolean().optional(),
  /** The paths that the worker has asked of `github_read`. */
  reads: z.array(z.string()).optional(),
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
  holder: z.object({ run: z.number(), attempt: z.number(), claim: z.string(), at: Time }).optional(),
  statusComment: z.number().optional(),
  /** For a goal that the `goal` input set: the commit that its last run was about. */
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
    applied: [],
    heeded: [],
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

/** Whether something happened after a writer last set or resumed the goal. Ids such as `comment-7` order one second. */
export function follows(state: GoalState, { id, at }: { id: string; at: string }): boolean {
  const later = Date.parse(at) - Date.parse(state.approvedAt);
  const [kind, number] = id.split('-');
  const own = [state.id, ...state.applied].map((other) => other.split('-')).filter(([other]) => other === kind);
  return later >= 0 && own.every(([, other]) => Number(other) < Number(number));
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
