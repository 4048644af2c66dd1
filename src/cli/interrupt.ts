import { constants } from 'node:os';
import { Stop } from '../goal/verdict.ts';

type Cause = 'SIGINT' | 'SIGTERM' | 'SIGHUP' | 'SIGPIPE';

const REASONS: Record<Cause, string> = {
  SIGINT: 'Stopped by Ctrl+C.',
  SIGTERM: 'Stopped by SIGTERM.',
  SIGHUP: 'Stopped, because the terminal was closed.',
  SIGPIPE: 'Stopped, because nothing reads the output any more.',
};
/** `npm run` passes on a Ctrl+C that the terminal has already delivered. */
const ECHO_MS = 100;

/** The first request to stop aborts `signal`, so that the goal is saved. A second one calls `quit`. */
export class Interrupt {
  /** As a shell reports a process that the signal ended. */
  exitCode: number | undefined;
  readonly #controller = new AbortController();
  readonly signal = this.#controller.signal;
  #at = 0;

  constructor(stdout: NodeJS.WriteStream, quit: (exitCode: number) => void) {
    stdout.on('error', () => this.#stop('SIGPIPE'));
    process.on('SIGHUP', () => this.#stop('SIGHUP'));
    for (const cause of ['SIGINT', 'SIGTERM'] as const) {
      process.on(cause, () => {
        if (this.exitCode && Date.now() - this.#at > ECHO_MS) quit(this.exitCode);
        this.#stop(cause);
      });
    }
  }

  #stop(cause: Cause): void {
    if (this.exitCode) return;
    this.#at = Date.now();
    this.exitCode = 128 + (constants.signals[cause] ?? 13);
    this.#controller.abort(new Stop({ outcome: 'cleared', reason: REASONS[cause] }));
  }
}
