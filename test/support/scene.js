import { bash } from './model.js';
import { SAMPLE } from './sample.js';
import { until, world } from './world.js';

/** A worker's turns that change something each time, and never mend the sample. */
export const scribbles = (turns, name = 'notes') =>
  Array.from({ length: turns }, (_, turn) => [bash(`echo ${turn} >> ${name}.txt`)]);

/** A world with a stranger's issue, and ways to talk in its thread and look at what Goalpost keeps there. */
export async function scene({ onTestFinished }, { issue = SAMPLE.issue, ...options } = {}) {
  const w = await world({ script: SAMPLE.script, ...options });
  onTestFinished(w.close);
  const { gh } = w;
  const { number } = gh.stranger.openIssue(issue);
  const ref = `refs/goalpost/${number}/state`;
  const own = (kind = '') =>
    gh.comments(number).filter(({ user, body }) => user.type === 'Bot' && body.startsWith(`<!-- goalpost ${kind}`));
  const state = () => JSON.parse(gh.repo.read(ref, 'state.json') ?? 'null');
  return {
    ...w,
    number,
    own,
    state,
    label: () => gh.maintainer.label(number),
    write: (text) => gh.maintainer.comment(number, text),
    say: (text, job) => w.run(gh.maintainer.comment(number, text), job),
    last: () => own().at(-1)?.body,
    saved: (path) => gh.repo.read(state().work, path),
    active: () => own('status').filter(({ body }) => body.includes('goal active')),
    /** Resolves once the model has been asked this often in this role. */
    asked: (role, times = 1) => until(() => w.model.by(role).length >= times, { seconds: 600 }),
    prompts: () => w.model.requests.map(({ text }) => text).join('\n'),
    store(content) {
      const files = { 'state.json': typeof content === 'string' ? content : JSON.stringify(content) };
      gh.repo.commit({ ref, files, message: 'State', login: 'maintainer', at: gh.site.clock.stamp() });
    },
  };
}
