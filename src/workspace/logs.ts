import { readFile } from 'node:fs/promises';
import { EXCERPT_BUDGET, excerpt } from '../text/excerpt.ts';

/** The excerpt of a log file. If it leaves out anything of substance, it says that the whole is at `inView`. */
export async function excerptLog(
  log: { path: string; inView: string; bytes: number },
  budget = EXCERPT_BUDGET,
): Promise<string> {
  const text = await readFile(log.path, 'utf8');
  if (text.length <= budget) return text;
  const note = `\n[whole output: ${log.inView}]`;
  return excerpt(text, budget - note.length) + note;
}
