import { createReadStream } from 'node:fs';
import { EXCERPT_BUDGET, Excerpter } from '../text/excerpt.ts';

/** The excerpt of a log file. If it leaves anything out, it says what, and that the whole is at `inView`. */
export async function excerptLog(
  log: { path: string; inView: string; bytes: number },
  budget = EXCERPT_BUDGET,
): Promise<string> {
  if (log.bytes === 0) return '';
  const excerpter = new Excerpter({ budget, whole: log.inView });
  // A background job may still be writing, so the reading ends where the command did.
  for await (const chunk of createReadStream(log.path, { encoding: 'utf8', end: log.bytes - 1 })) excerpter.push(chunk);
  return excerpter.end();
}
