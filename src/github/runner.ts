import { appendFileSync } from 'node:fs';
import * as core from '@actions/core';
import { redactAll } from '../assemble.ts';
import type { GoalEvent } from '../goal/events.ts';
import type { GoalState } from '../goal/state.ts';
import { failsJob, type Outcome } from '../goal/verdict.ts';
import { paragraphs } from '../report/blocks.ts';
import { logLines } from '../report/log.ts';
import { clip, oneLine } from '../text/clip.ts';
import { logText } from '../text/log.ts';
import { Redactor, secretsIn } from '../text/redact.ts';
import type { Env } from '../workspace/git.ts';

/** What a job, or one goal in it, came to. */
export interface Result {
  outcome: Outcome;
  reason: string;
  state?: GoalState;
  /** Markdown for the job summary. By default, the reason. */
  summary?: string;
  /** The cause would hit every goal. */
  shared?: boolean;
  sweep?: { issues: number[]; turns: number; usd: number };
}

export function skipped(reason: string): Result {
  return { outcome: 'skipped', reason };
}

/** The step as the runner sees it: its log, its record, its outputs and its summary. */
export class Runner {
  readonly redactor = new Redactor();
  #grouped = false;

  constructor(
    private readonly env: Env,
    private readonly record: string,
  ) {
    for (const secret of secretsIn(env)) this.redactor.add(secret);
  }

  addSecret = (value: string): void => {
    this.redactor.add(value);
    core.setSecret(value);
  };

  emit = (raw: GoalEvent): void => {
    const event = redactAll(this.redactor, raw);
    appendFileSync(this.record, `${JSON.stringify({ at: new Date().toISOString(), ...event })}\n`);
    const text = logLines(event, { verbose: true });
    const opens =
      event.type === 'turn' || (event.type === 'phase' && ['planning', 'baseline', 'delivering'].includes(event.phase));
    if (opens || ['verdict', 'contract', 'ended'].includes(event.type)) this.#endGroup();
    if (text === undefined) return;
    this.#grouped ||= opens;
    if (opens) core.startGroup(text);
    else core.info(text);
  };

  async finish(raw: Result): Promise<void> {
    const { outcome, reason, state, summary, sweep } = redactAll(this.redactor, raw);
    const spent = {
      ms: 0,
      inputTokens: 0,
      outputTokens: 0,
      turns: sweep?.turns ?? 0,
      usd: sweep?.usd ?? 0,
      ...state?.spent,
    };
    this.emit({ type: 'ended', outcome, reason, spent });
    const outputs = {
      outcome,
      reason: clip(reason, 4000),
      turns: spent.turns,
      'cost-usd': spent.usd.toFixed(6).replace(/\.?0+$/, ''),
      branch: state?.delivered || state?.pull ? state.branch : '',
      'pull-request-number': state?.pull?.number,
      'pull-request-url': state?.pull?.url,
      issues: JSON.stringify(sweep?.issues ?? []),
      record: this.record,
    };
    for (const [name, value] of Object.entries(outputs)) core.setOutput(name, value ?? '');
    if (this.env.GITHUB_STEP_SUMMARY)
      await core.summary.addRaw(summary ?? `**${outcome}**\n\n${paragraphs(reason)}`, true).write();
    if (failsJob(outcome)) core.setFailed(logText(clip(oneLine(reason), 2000)));
  }

  #endGroup(): void {
    if (this.#grouped) core.endGroup();
    this.#grouped = false;
  }
}
