import { existsSync } from 'node:fs';

const env = { ...process.env };

// The main step removes its folder last, so one that is still there means that the step was killed.
if (env.STATE_scratch && existsSync(env.STATE_scratch)) {
  const { recover } = await import('./github/main.ts');
  await recover(env.STATE_scratch, env);
  process.stdout.write('', () => process.exit());
}
