import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { HELP, parseCommandLine } from '../../src/cli/arguments.ts';
import { Screen } from '../../src/cli/screen.ts';
import { conditionRequest, newState } from '../../src/goal/state.ts';
import { readSettings } from '../../src/settings.ts';
import { Redactor } from '../../src/text/redact.ts';
import { PROJECT } from '../support/bundle.js';
import { CONDITION, project } from './project.js';

test('every shared input is an option, and is in the help', () => {
  const names = new Set();
  readSettings((name) => names.add(name) && '');
  for (const name of names) {
    expect(parseCommandLine(['run', 'x', `--${name}`, 'v']).options).toEqual({ [name]: 'v' });
    expect(HELP).toContain(`--${name} `);
  }
});

test('any condition arrives as it was typed', () => {
  const text = fc.string({ unit: 'grapheme', minLength: 1 }).filter((typed) => typed === typed.trim());
  const arrives = fc.property(text, (typed) => parseCommandLine(['run', '--', typed]).text === typed);
  fc.assert(arrives, { seed: 1 });
  expect(parseCommandLine(['RUN', ' a\r\nb ']).text).toBe('a\nb');
});

test.concurrent('help and version need no repository, and no code for GitHub is ever loaded', async (context) => {
  const p = await project(context);
  const { version } = JSON.parse(readFileSync(join(PROJECT, 'package.json'), 'utf8'));
  expect(await p.goalpost(['run', '-h'], { cwd: p.temp })).toMatchObject({ code: 0, stdout: HELP });
  expect(await p.goalpost(['--version'], { cwd: p.temp })).toMatchObject({ code: 0, stdout: `${version}\n` });
  const { build, stop } = await import('esbuild');
  const options = { bundle: true, write: false, metafile: true, format: 'esm', packages: 'external' };
  const { metafile } = await build({
    ...options,
    platform: 'node',
    absWorkingDir: PROJECT,
    entryPoints: ['src/cli.ts'],
  });
  await stop();
  const loaded = Object.values(metafile.inputs).flatMap(({ imports }) => imports.map(({ path }) => path));
  expect(loaded.filter((path) => /^(src\/github|@actions|@octokit)\//.test(path))).toEqual([]);
});

test.concurrent.for(
  [
    [[], 2, 'Give a command'],
    [['walk'], 2, '"walk" is not a command'],
    [['run'], 2, 'Say what must be true'],
    [['run', 'tests', 'pass'], 2, 'Put quotes around'],
    [['run', 'x'.repeat(4001)], 2, 'the limit is 4000'],
    [['run', 'x', '--check', 'true'], 2, "Unknown option '--check'."],
    [['run', 'x', '--max-turns', 'many'], 2, '`--max-turns` must be a whole number'],
    [['status', '--model', 'm'], 2, '`status` has no option `--model`'],
    [['init', '--uses', 'goalpost'], 2, 'OWNER/REPO@REF'],
    [['resume'], 1, 'has no saved goal'],
    [['run', CONDITION, '--pass-env', 'A=1'], 1, 'takes names of variables'],
  ].map(([args, code, message]) => ({ args, code, message })),
)('refused: $message', async (bad, context) => {
  const { expect } = context;
  const p = await project(context);
  const plain = await p.goalpost(bad.args);
  expect([plain.code, plain.log]).toEqual([bad.code, expect.stringContaining(bad.message)]);
  const { code, last, stderr } = await p.goalpost([...bad.args, '--json']);
  expect([code, last.outcome, last.reason, stderr]).toEqual([
    bad.code,
    'error',
    expect.stringContaining(bad.message),
    '',
  ]);
  expect(p.model.requests).toEqual([]);
});

test.concurrent('a missing repository, key or sandbox is reported before anything is paid or saved', async (context) => {
  const { expect } = context;
  const p = await project(context);
  p.sh('mkdir ../bin && ln -s "$(command -v git)" ../bin/git');
  p.write({ '../mac.cjs': "Object.defineProperty(process, 'platform', { value: 'darwin' });" });
  for (const [options, message] of [
    [{ cwd: p.temp, env: { GIT_CEILING_DIRECTORIES: p.folder } }, /run `git init`/],
    [{ env: { PATH: p.temp } }, /needs git/],
    [{ env: { ANTHROPIC_API_KEY: ' ' } }, /no model key/],
    [{ env: { PATH: join(p.folder, 'bin') } }, /needs bubblewrap.*--sandbox off/],
    [{ env: { NODE_OPTIONS: '--require ../mac.cjs' } }, /Linux namespaces.*--sandbox off/],
  ]) {
    const { code, stdout, stderr } = await p.goalpost(['run', CONDITION], options);
    expect([code, stdout, stderr]).toEqual([1, '', expect.stringMatching(message)]);
  }
  expect([p.model.requests, p.git('for-each-ref', 'refs/goalpost')]).toEqual([[], '']);
});

test("the live line stays one row, is erased at the end, and a model's text commands no terminal", () => {
  const written = [];
  const stdout = { columns: 80, on() {}, write: (text) => written.push(text) };
  const redactor = new Redactor();
  redactor.add('the-secret-value');
  const screen = new Screen({ stdout, stderr: stdout, format: 'live', redactor });
  const limits = { turns: 20, minutes: 60, usd: 10 };
  const state = newState({ id: 'a', setAt: '', request: conditionRequest('x'), limits });
  state.reason = `the-secret-value\n\x1b[2J${'long '.repeat(50)}`;
  screen.follow(() => state);
  screen.emit({ type: 'remark', text: '\x1b]0;title\x07said' });
  screen.finish({ outcome: 'met', reason: 'Done.' });
  const own = ['\r\x1b[K', '\x1b[?7l', '\x1b[?7h\r'];
  const [first, second] = written.map((text) => own.reduce((rest, code) => rest.replace(code, ''), text));
  expect(first).toMatch(/^◎ goal active · turn 0\/20 · 0 s · 0 tokens · \$0\.00 · \*\*\* .*…$/);
  expect(first.length).toBeLessThan(80);
  expect(second).toContain('said\n◎ goal active');
  expect(first + second).not.toContain('\x1b');
  expect(written.slice(2)).toEqual([own[0], 'met: Done.\n']);
});
