import { endingOf } from '../goal/loop.ts';
import { useProxy } from '../network.ts';
import type { Report } from '../report/terminal.ts';
import { Redactor, secretsIn } from '../text/redact.ts';
import type { Env } from '../workspace/git.ts';
import type { Invocation } from './arguments.ts';
import { EXIT, exitCodeOf } from './exit.ts';
import { Interrupt } from './interrupt.ts';
import { plan } from './plan.ts';
import { findLocal } from './repository.ts';
import { resume, run } from './run.ts';
import { Screen } from './screen.ts';
import { BadOption, type Session } from './session.ts';
import { status } from './status.ts';

const COMMANDS: Record<Invocation['command'], (session: Session) => Promise<Report>> = {
  run,
  plan,
  resume,
  extend: resume,
  status,
  init: async (session) => (await import('./init/init.ts')).init(session),
};

/** Runs one command, reports how it ended, and returns the exit code. */
export async function main(invocation: Invocation, env: Env): Promise<number> {
  const { stdout, stderr } = process;
  const { command, options, json, verbose } = invocation;
  const redactor = new Redactor();
  for (const secret of [...secretsIn(env), options['anthropic-api-key']]) redactor.add(secret);
  const format = json ? 'json' : stdout.isTTY && env.TERM !== 'dumb' ? 'live' : 'plain';
  const screen = new Screen({ stdout, stderr, format, verbose, redactor, baseline: command === 'plan' });
  const atQuit: Session['atQuit'] = new Set();
  const interrupt = new Interrupt(stdout, (exitCode) => {
    const notes = [...atQuit].flatMap((last) => last() ?? []);
    screen.finish({ outcome: 'cleared', reason: 'Stopped at once. `goalpost status` shows what was saved.', notes });
    process.exit(exitCode);
  });
  const { signal } = interrupt;
  signal.addEventListener('abort', () => screen.emit({ type: 'info', text: 'Stopping. Ctrl+C again exits at once.' }));
  try {
    await useProxy(env);
    const local = await findLocal(env, process.cwd());
    const report = await COMMANDS[command]({ ...invocation, env, local, screen, redactor, signal, atQuit });
    screen.finish(report);
    return (report.outcome === 'cleared' && interrupt.exitCode) || exitCodeOf(report.outcome);
  } catch (error) {
    screen.finish(endingOf(error, signal));
    return interrupt.exitCode ?? (error instanceof BadOption ? EXIT.usage : EXIT.failed);
  }
}
