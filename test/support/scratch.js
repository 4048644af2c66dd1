import { mkdtempSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** A new folder. Under vitest it is removed when the run ends. Names are short, as socket paths have a limit. */
export function scratch(prefix = 'gp') {
  return realpathSync(mkdtempSync(join(process.env.GOALPOST_TEST_DIR ?? tmpdir(), `${prefix}-`)));
}
