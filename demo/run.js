import { parseArgs } from 'node:util';
import { runScenario } from './scenario.js';

const heading = (text) => console.log(`\n${`━━ ${text} `.padEnd(100, '━')}\n`);
const withoutMarker = (body) => body.replace(/^<!--.*-->\n/, '');

function liveModel() {
  const key = process.env.ANTHROPIC_API_KEY?.trim();
  if (!key) throw new Error('`--live` needs ANTHROPIC_API_KEY. Without `--live` the demo uses a scripted model.');
  return { key, url: process.env.ANTHROPIC_BASE_URL || 'https://api.anthropic.com' };
}

try {
  const { values } = parseArgs({ options: { live: { type: 'boolean' } } });
  const live = values.live ? liveModel() : undefined;
  console.log(
    live
      ? `The model is live, at ${live.url}, with a limit of $2. GitHub is a local stand-in.`
      : 'The model is scripted, and GitHub is a local stand-in. `npm run demo -- --live` uses the real API.',
  );
  let started = false;
  const onOutput = (text) => {
    if (!started) heading('Job log');
    started = true;
    process.stdout.write(
      String(text)
        .replace(/^::(add-mask|endgroup)::.*\n/gm, '')
        .replace(/^::group::/gm, '\n'),
    );
  };
  const { result, issue, comments, pull, diff } = await runScenario({ live, say: console.log, onOutput });

  heading(`Issue #${issue.number}: ${issue.title}`);
  console.log(issue.body);
  for (const { user, body } of comments) console.log(`\n── ${user.login} ──\n\n${withoutMarker(body)}`);
  if (pull) {
    heading(`Draft pull request #${pull.number}: ${pull.title}`);
    console.log(`${pull.head.ref} → ${pull.base.ref}\n\n${pull.body}`);
    heading('Its diff');
    console.log(diff);
  }
  heading(`Outcome: ${result.outputs.outcome}`);
  process.exitCode = result.code;
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
