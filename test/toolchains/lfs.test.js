import { createHash } from 'node:crypto';
import { describe, test } from 'vitest';
import { BRANCH, FILES, FIX, scene, script } from '../e2e/delivery-scene.js';
import { bash } from '../support/model.js';

const files = {
  ...FILES,
  '.gitattributes': '*.dat filter=lfs diff=lfs merge=lfs -text\n',
  'old.dat': { lfs: 'old\n' },
};
const job = { checkout: { lfs: true } };
const oidOf = (content) => createHash('sha256').update(content).digest('hex');
const ODD = 'big, [odd] ü.dat';

function expectStored(expect, w, { ref, path, content }) {
  expect(w.gh.repo.read(ref, path)).toContain(`oid sha256:${oidOf(content)}`);
  expect(String(w.gh.repo.lfs.get(oidOf(content)))).toBe(content);
}

describe.concurrent('Git LFS', () => {
  test.for([false, true])('files arrive as pointers, with their content (signed: %s)', async (signed, context) => {
    const worker = [[FIX, bash('echo new > new.dat; echo changed > old.dat')]];
    const w = await scene(context, { files, job, signedBranches: signed ? ['main'] : [], script: script(worker) });
    await w.ends('met', w.label());
    expectStored(context.expect, w, { ref: BRANCH, path: 'new.dat', content: 'new\n' });
    expectStored(context.expect, w, { ref: BRANCH, path: 'old.dat', content: 'changed\n' });
  });

  test('saved content is there again after a resume, and that of protected files never leaves', async (context) => {
    const plan = { checks: [`grep -q fixed a.txt && grep -qx saved '${ODD}'`], protected: ['old.dat'] };
    const worker = [[bash(`echo saved > '${ODD}'; echo barred > old.dat`)]];
    const w = await scene(context, { files, job, script: script(worker, plan) });
    await w.ends('limit', w.label(), { inputs: { 'max-turns': 1 } });
    await w.ends('met', w.say('/goal resume'), { script: script() });
    expectStored(context.expect, w, { ref: BRANCH, path: ODD, content: 'saved\n' });
    context.expect(w.gh.repo.lfs.has(oidOf('barred\n'))).toBe(false);
  });

  test("a pull request's own files have their content, though the default branch was checked out", async (context) => {
    const plan = { checks: ['grep -q fixed a.txt && grep -qx theirs new.dat'] };
    const w = await scene(context, { files, job, script: script([[FIX]], plan) });
    w.gh.maintainer.openPull({ files: { 'new.dat': { lfs: 'theirs\n' } } });
    await w.ends('met', w.say('/goal it is fixed'));
    expectStored(context.expect, w, { ref: w.pull().head.ref, path: 'new.dat', content: 'theirs\n' });
  });
});
