import { closeSync, openSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Execution, Workspace } from './view.ts';

const MB = 1024 ** 2;
const HEAD_BYTES = 60 * MB;
const TAIL_BYTES = 2 * MB;

/** The last bytes of a stream, in fixed memory. */
export class Tail {
  seen = 0;
  private ring: Buffer | undefined;

  constructor(private readonly size: number) {}

  add(bytes: Buffer): void {
    for (let at = 0; at < bytes.length; ) {
      this.ring ??= Buffer.allocUnsafe(this.size);
      const count = bytes.copy(this.ring, this.seen % this.size, at);
      at += count;
      this.seen += count;
    }
  }

  /** What it holds, oldest first. It is empty afterwards. */
  take(): Buffer[] {
    const { ring, seen, size } = this;
    this.seen = 0;
    if (!ring) return [];
    return seen <= size ? [ring.subarray(0, seen)] : [ring.subarray(seen % size), ring.subarray(0, seen % size)];
  }
}

/** One command's output on disk: all of it, or its start and its end if it is too long. */
export class OutputFile {
  private readonly fd: number;
  private readonly tail = new Tail(TAIL_BYTES);
  private written = 0;

  constructor(
    private readonly logs: Workspace['logs'],
    private readonly name: string,
  ) {
    this.fd = openSync(join(logs.path, name), 'w');
  }

  add(bytes: Buffer): void {
    const room = Math.max(0, HEAD_BYTES - this.written);
    if (room > 0) this.write(bytes.subarray(0, room));
    this.tail.add(bytes.subarray(room));
  }

  close(): Pick<Execution, 'log' | 'notes'> {
    const cut = Math.max(0, this.tail.seen - TAIL_BYTES);
    if (cut > 0) this.write(Buffer.from(`\n[${cut} bytes of output are left out here]\n`));
    for (const part of this.tail.take()) this.write(part);
    closeSync(this.fd);
    const { logs, name, written } = this;
    const kept = `its first ${HEAD_BYTES / MB} MB and its last ${TAIL_BYTES / MB} MB`;
    return {
      log: { path: join(logs.path, name), inView: `${logs.inView}/${name}`, bytes: written },
      notes: cut > 0 ? [`The output was too long to keep whole: the log has ${kept}.`] : [],
    };
  }

  private write(bytes: Buffer): void {
    try {
      writeFileSync(this.fd, bytes);
      this.written += bytes.length;
    } catch (error) {
      // A command that fills the disk must not take the harness down with it.
      if ((error as NodeJS.ErrnoException).code !== 'ENOSPC') throw error;
    }
  }
}
