import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as core from '@actions/core';
import { messageOf } from '../goal/errors.ts';
import { endingOf } from '../goal/loop.ts';
import { Stop } from '../goal/verdict.ts';
import { useProxy } from '../network.ts';
import { catchStrays } from '../strays.ts';
import type { Env } from '../workspace/git.ts';
import { discard } from '../workspace/layers.ts';
import { sweep } from './backlog.ts';
import { obey, reply } from './commands.ts';
import { CANCELLED, concludeKilled } from './conclude.ts';
import { runInputs } from './inputs.ts';
import { type Job, openJob } from './job.ts';
import { labelOrder } from './orders.ts';
import { explained } from './refusals.ts';
import { runGoal } from './run-goal.ts';
import { type Result, Runner, skipped } from './runner.ts';
import { react, threadOf } from './thread.ts';
import type { Trigger } from './trigger.ts';

/** The main step, for an event that is for Goalpost. */
export async function main(trigger: Trigger, env: Env): Promise<void> {
  const scratch = await mkdtemp(join(env.RUNNER_TEMP ?? tmpdir(), 'goalpost-'));
  core.saveState('scratch', scratch);
  const runner = new Runner(env, `${scratch}.jsonl`);
  const cancel = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM']) process.on(name, () => cancel.abort(new Stop(CANCELLED)));
  catchStrays({ report: (text) => runner.emit({ type: 'info', text }), fail: (error) => cancel.abort(error) });
  let job: Job | undefined;
  try {
    await useProxy(env);
    job = await openJob({ env, runner, scratch, signal: cancel.signal });
    await runner.finish(await handle(job, trigger));
  } catch (error) {
    await runner.finish(endingOf(explained(error), cancel.signal));
  }
  await Promise.all([job?.credentials.revoke(), discard(scratch)]);
}

async function handle(job: Job, trigger: Trigger): Promise<Result> {
  const { sender } = trigger;
  // A refusal writes nothing, so that no stranger can make the bot speak.
  if (sender && !(await job.access.trusts(sender))) return skipped(job.access.refusal(sender));
  if (trigger.kind === 'sweep') return sweep(job);
  if (trigger.kind === 'input')
    return runInputs(job, { ...trigger, asked: job.env.GITHUB_EVENT_NAME === 'workflow_dispatch' });

  const thread = threadOf(trigger.thread);
  const on = trigger.kind === 'comment' ? { comment: trigger.comment.id, inline: trigger.inline } : {};
  const reacted = react(job.github, { thread: thread.number, ...on });
  try {
    if (trigger.kind === 'comment') return await obey(job, trigger);
    return await runGoal(job, await labelOrder(job, thread, trigger.sender.login));
  } catch (error) {
    const ending = endingOf(explained(error), job.signal);
    return await reply(job, thread.number, ending).catch(() => ending);
  } finally {
    await reacted;
  }
}

/** The post step, after a main step that was killed. */
export async function recover(scratch: string, env: Env): Promise<void> {
  const runner = new Runner(env, `${scratch}.jsonl`);
  try {
    await useProxy(env);
    const job = await openJob({ env, runner, scratch, signal: new AbortController().signal });
    await concludeKilled(job).finally(job.credentials.revoke);
  } catch (error) {
    runner.emit({ type: 'info', text: `The goal could not be closed: ${messageOf(explained(error))}` });
  }
  await discard(scratch);
}
