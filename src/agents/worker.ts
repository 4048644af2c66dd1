import type Anthropic from '@anthropic-ai/sdk';
import * as z from 'zod';
import { Fault, messageOf } from '../goal/errors.ts';
import type { Feedback, Stage, Turn, Worker } from '../goal/ports.ts';
import type { GoalState } from '../goal/state.ts';
import { Stop } from '../goal/verdict.ts';
import { tagged } from '../text/clean.ts';
import { clip, oneLine } from '../text/clip.ts';
import { withoutRepeatedRun } from '../text/excerpt-repeat.ts';
import type { Snapshot, View } from '../workspace/view.ts';
import {
  type Briefing,
  sections,
  showContract,
  showFiles,
  showHosted,
  showPictures,
  showRequest,
  showRun,
} from './briefing.ts';
import { Conversation } from './conversation.ts';
import { BadPrompt, type Model, refusalOf, textBlock, textOf } from './model.ts';
import { HAND_OVER, WORKER } from './prompts.ts';
import { type Bench, toolsFor, useTool } from './tools.ts';

const MAX_STEPS = 80;
const MAX_TOKENS = 32_000;
const MAX_BAD_REPLIES = 3;
const MAX_NOTES_CHARS = 16_000;
/** A pause this long puts the 5-minute cache at risk, and losing it costs more than the 1-hour one. */
const LONG_PAUSE_SECONDS = 180;
/** The room for logs in an opening that did not fit the context. */
const SHORT_CHARS = 20_000;
const COMMAND_MS = 240_000;

export interface WorkerOptions {
  model: Model;
  state: GoalState;
  briefing: Briefing;
  root: string;
  open(stage: Stage): Promise<View>;
  /** The paths in which a tree differs from the base. */
  changed(stage: Stage, tree: string): Promise<string[]>;
  redact(text: string): string;
  reader?: Bench['reader'];
}

export class ModelWorker implements Worker {
  #stage!: Stage;
  #view?: Promise<View>;
  #conversation?: Conversation;
  #snapshot?: Snapshot;
  #working = false;
  #longestPause = 0;
  #lastCallAt?: number;
  /** Even a new context was too long, so the opening is cut down to what is needed. */
  #cramped = false;
  #outOfSteps = false;
  /** The latest steps, which stand in for notes when the model cannot give any. */
  #steps: string[] = [];
  #feedback = '';

  constructor(private readonly options: WorkerOptions) {}

  async begin(stage: Stage): Promise<void> {
    const old = this.#view;
    [this.#stage, this.#view, this.#conversation, this.#snapshot] = [stage, undefined, undefined, undefined];
    this.#paused(stage.baseline.checks.reduce((sum, { seconds }) => sum + seconds, 0));
    await (await old)?.close();
  }

  async take(): Promise<string | undefined> {
    if (this.#working) this.#snapshot = await (await this.#view)?.snapshot();
    return this.#snapshot?.tree;
  }

  async turn(feedback: Feedback | undefined, checkpoint: () => Promise<void>): Promise<Turn> {
    const outcome: Omit<Turn, 'tree'> = {};
    this.#view ??= this.options.open(this.#stage);
    // The view opens while the model thinks; a failure surfaces where it is first used.
    this.#view.catch(() => {});
    this.#working = true;
    this.#feedback = feedback ? this.#showFeedback(feedback) : '';
    try {
      if (!this.#conversation) await this.#start();
      else if (this.#conversation.shouldRestart(true)) await this.#restart();
      else this.#conversation.say(withoutRepeatedRun(this.#feedback, this.#conversation.latest));
      let steps = 0;
      while (steps < MAX_STEPS && outcome.gaveUp === undefined) {
        const calls = await this.#next();
        if (calls.length === 0) break;
        for (const call of calls) this.#talk.add(++steps > MAX_STEPS ? notRun(call) : await this.#use(call, outcome));
        await checkpoint();
      }
      this.#outOfSteps = steps >= MAX_STEPS;
    } catch (error) {
      if (!(error instanceof Stop) || error.ending.outcome !== 'limit') throw error;
      outcome.limit = error.ending;
    }
    const tree = (await this.take()) as string;
    this.#working = false;
    return { ...outcome, tree };
  }

  get #talk(): Conversation {
    return this.#conversation as Conversation;
  }

  #paused(seconds: number): void {
    this.#longestPause = Math.max(this.#longestPause, seconds);
  }

  #call(): Promise<Anthropic.Message> {
    // The cache ages from the start of a call: through the reply, its commands, a proof and a wait for CI.
    const now = Date.now();
    this.#paused((now - (this.#lastCallAt ?? now)) / 1000);
    this.#lastCallAt = now;
    const ttl = this.#longestPause > LONG_PAUSE_SECONDS ? '1h' : '5m';
    const tools = toolsFor(this.options.reader);
    return this.options.model.call({ system: WORKER, tools, maxTokens: MAX_TOKENS, ttl, ...this.#talk.prompt(ttl) });
  }

  /** The model's next tool calls. None means that it has stopped. */
  async #next(): Promise<Anthropic.ToolUseBlock[]> {
    let problem = '';
    for (let attempt = 0; attempt < MAX_BAD_REPLIES; attempt++) {
      if (this.#talk.shouldRestart(false)) await this.#restart();
      const reply = await this.#call().catch((error: unknown) => {
        if (error instanceof BadPrompt && (error.kind === 'too-long' || error.kind === 'stale-thinking'))
          return error.kind;
        throw error;
      });
      problem = typeof reply === 'string' ? reply : String(reply.stop_reason);
      if (typeof reply !== 'string') {
        if (problem === 'refusal') throw refusalOf('worker', reply);
        if (!['max_tokens', 'model_context_window_exceeded', 'schema_enforcement_failed'].includes(problem))
          return this.#accept(reply);
      }
      if (problem === 'stale-thinking') this.#talk.dropThinking();
      else if (problem === 'max_tokens')
        this.#talk.say('Your reply was cut off, and nothing in it ran. Take smaller steps.');
      else if (problem !== 'schema_enforcement_failed') {
        if (this.#talk.isNew && this.#cramped) throw new BadPrompt('too-long', "the worker's first prompt is too long");
        this.#cramped ||= this.#talk.isNew;
        this.#talk.rewind();
        await this.#restart({ rewound: true });
      }
    }
    throw new Fault(
      `The worker gave no usable reply in ${MAX_BAD_REPLIES} tries (${problem}). Try again, or choose another \`model\`.`,
    );
  }

  #accept(reply: Anthropic.Message): Anthropic.ToolUseBlock[] {
    // Only a reply that stopped for its tools has whole calls, and a call that is kept must be answered.
    const content = reply.content.filter(({ type }) => type !== 'tool_use' || reply.stop_reason === 'tool_use');
    this.#talk.accept({ ...reply, content });
    const text = textOf(reply);
    if (text) this.options.model.options.emit({ type: 'remark', text });
    return content.filter((block) => block.type === 'tool_use');
  }

  async #use(
    { id, name, input }: Anthropic.ToolUseBlock,
    outcome: Omit<Turn, 'tree'>,
  ): Promise<Anthropic.ToolResultBlockParam> {
    const { state, reader, redact, model } = this.options;
    const { budget, signal, emit } = model.options;
    const slowest = Math.max(
      0,
      ...this.#stage.baseline.checks.map(({ seconds, status }) => (status === 'timed-out' ? 0 : seconds * 1000)),
    );
    const left = budget.workMsLeft();
    const bench: Bench = {
      view: (await this.#view) as View,
      signal,
      // A command that never ends must leave time to do better.
      timeoutMs: Math.max(1, Math.min(left, Math.max(2 * slowest, Math.min(COMMAND_MS, left / 3)))),
      shown: this.#talk.latest,
      onGiveUp: (reason) => {
        outcome.gaveUp = reason;
      },
      demonstrations: state.demonstrations,
      reader,
    };
    const result = await useTool(bench, name, input).then(
      (text) => ({ text, failed: false }),
      (error: unknown) => ({
        text: error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error),
        failed: true,
      }),
    );
    signal.throwIfAborted();
    const output = redact(result.text).toWellFormed().trimEnd() || '(no output)';
    const asked = describe(input);
    this.#steps = [...this.#steps.slice(-39), `${name}: ${clip(oneLine(asked), 200)}`];
    emit({ type: 'step', tool: name, input: asked, output });
    return { type: 'tool_result', tool_use_id: id, content: output, ...(result.failed && { is_error: true }) };
  }

  async #restart({ rewound = false } = {}): Promise<void> {
    const { state, model } = this.options;
    let notes = '';
    if (!this.#talk.isNew) {
      this.#talk.say(HAND_OVER);
      notes = await this.#call().then(
        (reply) => (reply.stop_reason === 'refusal' ? '' : textOf(reply)),
        (error: unknown) => (error instanceof BadPrompt ? '' : Promise.reject(error)),
      );
    }
    // Notes written from a rewound history know nothing of the steps that were taken back.
    const steps = (rewound || !notes) && this.#steps.length > 0 ? `Your latest steps:\n${this.#steps.join('\n')}` : '';
    state.notes = sections(clip(notes || state.notes, MAX_NOTES_CHARS - steps.length), steps);
    model.options.emit({ type: 'info', text: 'The worker starts a new context from its notes.' });
    await this.take();
    await this.#start();
  }

  async #start(): Promise<void> {
    const { model, state, briefing, root, changed } = this.options;
    const { contract, baseline, base, conflicts } = this.#stage;
    const cramped = this.#cramped;
    const brief = sections(
      showRequest(cramped ? { ...briefing, context: '' } : briefing),
      showContract(contract),
      cramped ? 'Read AGENTS.md and CLAUDE.md, if there are any.' : showFiles('instructions', briefing.instructions),
      clip(showHosted(briefing.hosted), cramped ? SHORT_CHARS : Number.POSITIVE_INFINITY),
      `The repository is at ${root}, where the shell starts.`,
    );
    this.#conversation = new Conversation(model, [...(cramped ? [] : showPictures(briefing)), textBlock(brief)]);
    const files = await changed(this.#stage, this.#snapshot?.tree ?? this.#stage.tree);
    const marked = [...(base.merge?.conflicts ?? []), ...conflicts];
    const runs = [...(baseline.broken ? [baseline.broken] : []), ...baseline.checks];
    const situation = sections(
      base.merge && 'The base branch has been merged in, and HEAD is that automatic merge.',
      marked.length > 0 && tagged('files_with_conflict_markers', marked.join('\n')),
      // Later feedback holds the failures that are left, which makes the baseline's output stale.
      ...runs.map((run) => showRun('baseline', run, run.status !== 'passed' && !this.#feedback && !cramped)),
      state.notes && tagged('your_earlier_notes', state.notes),
      files.length > 0 && tagged('files_you_have_changed', clip(files.join('\n'), 4000)),
      cramped ? clip(this.#feedback, SHORT_CHARS) : this.#feedback,
    );
    if (situation) this.#talk.say(situation);
  }

  #showFeedback({ reason, detail }: Feedback): string {
    const { spent, limits } = this.options.state;
    const dropped = (this.#snapshot?.dropped ?? []).map(({ path, why }) => `${path}: ${why}`);
    const minutes = Math.max(1, Math.round(this.options.model.options.budget.workMsLeft() / 60_000));
    return sections(
      this.#outOfSteps && `Your turn was ended after ${MAX_STEPS} steps.`,
      `The goal is not met yet: ${reason}`,
      detail,
      dropped.length > 0 && tagged('your_changes_that_do_not_come_along', clip(dropped.join('\n'), 1500)),
      `This is turn ${spent.turns} of ${limits.turns}, with ${minutes} min and $${(limits.usd - spent.usd).toFixed(2)} left.`,
    );
  }
}

function notRun({ id }: Anthropic.ToolUseBlock): Anthropic.ToolResultBlockParam {
  return { type: 'tool_result', tool_use_id: id, content: `Not run: a turn has ${MAX_STEPS} steps.`, is_error: true };
}

function describe(input: unknown): string {
  const { command, path, reason } = (input ?? {}) as Record<string, unknown>;
  return [command, path, reason].filter((part) => typeof part === 'string').join(' ');
}
