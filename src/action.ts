import { appendFileSync, readFileSync } from 'node:fs';
import { type Payload, triggerOf } from './github/trigger.ts';

const env = { ...process.env };
const payload: Payload = env.GITHUB_EVENT_PATH ? JSON.parse(readFileSync(env.GITHUB_EVENT_PATH, 'utf8')) : {};
const trigger = triggerOf(
  env.GITHUB_EVENT_NAME ?? '',
  payload,
  (name) => env[`INPUT_${name.toUpperCase()}`]?.trim() ?? '',
);

if (trigger.kind === 'skip') {
  // Most events end here. Loading the toolkit would take longer than all the rest, and these texts are fixed.
  console.log(`skipped: ${trigger.reason}`);
  const outputs = { outcome: 'skipped', reason: trigger.reason, turns: 0, 'cost-usd': 0, issues: '[]' };
  const lines = Object.entries(outputs).map(([name, value]) => `${name}=${value}\n`);
  if (env.GITHUB_OUTPUT) appendFileSync(env.GITHUB_OUTPUT, lines.join(''));
  if (trigger.advice && env.GITHUB_STEP_SUMMARY) appendFileSync(env.GITHUB_STEP_SUMMARY, `${trigger.reason}\n`);
} else {
  (await import('./memory.ts')).keepHeapSmall();
  const { main } = await import('./github/main.ts');
  await main(trigger, env);
  // Idle connections and rate-limit timers would keep the step running.
  process.stdout.write('', () => process.exit());
}
