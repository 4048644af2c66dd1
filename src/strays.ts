import { messageOf } from './goal/errors.ts';

interface Handlers {
  report(text: string): void;
  fail(error: unknown): void;
}

let current: Handlers | undefined;

/**
 * Keeps errors that nobody awaits from killing the process, and the goal's ending with it. The latest handlers stay
 * in place for good, since people are told the ending after the goal is over.
 */
export function catchStrays(handlers: Handlers): void {
  if (!current) {
    process.on('unhandledRejection', (error) => current?.report(`A background task failed: ${messageOf(error)}`));
    process.on('uncaughtException', (error) => {
      // Whatever threw may never finish, so the goal cannot go on. A broken log would throw again each time.
      current?.fail(error);
      if (!process.exitCode) current?.report(`Unexpected error: ${error.stack ?? messageOf(error)}`);
      process.exitCode ||= 1;
    });
  }
  current = handlers;
}
