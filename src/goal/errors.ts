/** A failure whose message is written for the user: it names the cause and the remedy. */
export class Fault extends Error {
  constructor(
    message: string,
    /** `shared`: it would hit every goal, so a sweep stops. */
    readonly options: { shared?: boolean; cause?: unknown } = {},
  ) {
    super(message, { cause: options.cause });
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
