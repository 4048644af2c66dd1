import { execFile } from 'node:child_process';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, test } from 'vitest';
import { bash } from '../support/model.js';
import { scratch } from '../support/scratch.js';
import { FILES, FIX, FIXED, meanwhile, scene, script } from './delivery-scene.js';

const GOAL = '/goal the first line is fixed';

async function forked(context, { theirs = { 'feature.txt': 'new\n' }, ...options } = {}) {
  const w = await scene(context, options);
  w.gh.stranger.openPull({ fork: true, files: theirs });
  return w;
}

/** Runs the commands of the last comment in a new clone, as its reader would, and commits. `gh` is a shell function. */
async function follow(w) {
  const [folder, comment] = [scratch('clone'), w.last()];
  const patch = /^(`{3,})diff\n([\s\S]*?\n)\1$/m.exec(comment)?.[2];
  writeFileSync(join(folder, 'artifact.zip'), w.gh.artifacts[0]?.bytes ?? '');
  writeFileSync(join(folder, 'saved.patch'), patch ?? '');
  const commands = [...comment.matchAll(/`((?:gh|git) [^`\n]+)`/g)].map(([, command]) => command);
  const header = `Authorization: Basic ${Buffer.from(`x:${w.gh.token()}`).toString('base64')}`;
  const steps = `
    git config --global http.extraheader '${header}'
    git config --global user.name maintainer; git config --global user.email maintainer@example.com
    gh() {
      if [ "$1" = pr ]; then git fetch -q origin "refs/pull/$3/head" && git checkout -q FETCH_HEAD
      else "${process.execPath}" ../unzip.cjs; fi
    }
    git clone -q ${w.gh.gitUrl} clone; cd clone
    ${patch ? 'cp ../saved.patch goalpost.patch' : ''}
    ${commands.map((command) => `{ ${command}; } || exit 1`).join('\n')}
    git commit -qm Apply; git log -1 --format=%P`;
  writeFileSync(join(folder, 'unzip.cjs'), UNZIP);
  const env = { PATH: process.env.PATH, HOME: folder, GIT_CONFIG_NOSYSTEM: '1' };
  const { stdout } = await promisify(execFile)('bash', ['-ec', steps], { cwd: folder, env });
  const path = (name) => join(folder, 'clone', name);
  return {
    path,
    read: (name) => readFileSync(path(name), 'latin1'),
    parents: stdout.trim().split('\n').at(-1).split(' '),
  };
}

/** Unpacks the one file of an artifact. */
const UNZIP = `const fs = require('fs'), zip = fs.readFileSync('../artifact.zip');
  const data = zip.subarray(30 + zip.readUInt16LE(26) + zip.readUInt16LE(28));
  fs.writeFileSync('goalpost.patch', require('zlib').inflateRawSync(data));`;

describe.concurrent("a fork's code", () => {
  test("comes back as a patch that applies, under the base's instructions", async (context) => {
    const { expect } = context;
    const text = '```\n@someone fixes #1\n\n/goal stop\n<!-- x -->\t \n';
    const worker = [[FIX, bash(`printf '\\0\\377' > z.bin; chmod +x feature.txt; printf %s '${text}' > notes.md`)]];
    const files = { ...FILES, 'AGENTS.md': 'Rules of the base.\n' };
    const w = await forked(context, { files, theirs: { 'feature.txt': 'new\n', 'AGENTS.md': 'Rules of the fork.\n' } });
    const pushes = meanwhile(() =>
      w.gh.stranger.push({ fork: true, branch: 'feature', files: { 'a.txt': FILES['a.txt'].replace('3', 'three') } }),
    );
    await w.ends('met', w.say(GOAL), { inputs: { deliver: 'push' }, script: script([[...worker[0], pushes]]) });
    expect([w.gh.branches(), w.gh.pulls().length]).toEqual([['main'], 1]);
    const prompt = w.model.by('worker')[0].text;
    expect(prompt).toMatch(/path="AGENTS.md">\s*Rules of the base/);
    expect(prompt).not.toMatch(/path="AGENTS.md">\s*Rules of the fork/);
    const clone = await follow(w);
    expect(['a.txt', 'z.bin', 'notes.md'].map(clone.read)).toEqual([FIXED.replace('3', 'three'), '\0\xff', text]);
    expect(statSync(clone.path('feature.txt')).mode & 0o100).toBeTruthy();
  });

  test.for([
    ['CRLF', "printf 'a\\r\\nb\\r\\n' > extra.txt", 6],
    ['a large file', 'seq 100000 109999 > extra.txt', 70_000],
  ])('with %s comes back as an artifact that applies', async ([, command, size], context) => {
    const w = await forked(context, { artifacts: true, script: script([[FIX, bash(command)]]) });
    await w.ends('met', w.say(GOAL));
    const clone = await follow(w);
    context.expect([clone.read('a.txt'), clone.read('extra.txt').length]).toEqual([FIXED, size]);
  });

  test('is not read if it was pushed after the command, until a writer resumes', async (context) => {
    const w = await forked(context);
    const command = w.say(GOAL);
    w.gh.stranger.push({ fork: true, branch: 'feature', files: { 'late.txt': 'late\n' } });
    await w.ends('needs-input', command);
    context.expect(w.model.requests).toEqual([]);
    await w.ends('met', w.say('/goal resume'));
  });

  test('is neither dropped nor called met when the upload fails', async (context) => {
    const w = await forked(context, { script: script([[FIX, bash("printf 'a\\r\\n' > dos.txt")]]) });
    await w.ends('needs-input', w.say(GOAL));
    context.expect((await follow(w)).read('dos.txt')).toBe('a\r\n');
  });

  test.for([false, true])(
    'gets its conflicts resolved with both parents (artifact: %s)',
    async (artifacts, context) => {
      const end = artifacts ? '\\r\\n' : '\\n';
      const worker = [[bash(`printf 'fixed by both${end}' > a.txt`)]];
      const w = await forked(context, { artifacts, theirs: { 'a.txt': 'ours\n' }, script: script(worker) });
      const base = w.gh.maintainer.push({ files: { 'a.txt': 'theirs\n', 'later.txt': 'later\n' } });
      await w.ends('met', w.say('/goal resolve the conflicts'));
      const clone = await follow(w);
      context.expect(clone.parents).toEqual([w.gh.repo.sha('refs/pull/1/head'), base]);
      context.expect([clone.read('a.txt').trim(), clone.read('later.txt')]).toEqual(['fixed by both', 'later\n']);
    },
  );

  test('`/goal pr` gives the saved work as a patch, and the sandbox cannot be switched off', async (context) => {
    const w = await forked(context, { script: script([[bash('echo half > half.txt')]]) });
    await w.ends('needs-input', w.say(GOAL), { inputs: { sandbox: 'off' } });
    context.expect(w.model.requests).toEqual([]);
    await w.ends('limit', w.say('/goal resume'), { inputs: { 'max-turns': 1 } });
    await w.ends('status', w.say('/goal pr'));
    context.expect(w.last()).toContain('not proven');
    context.expect((await follow(w)).read('half.txt')).toBe('half\n');
    context.expect(w.gh.branches()).toEqual(['main']);
  });
});
