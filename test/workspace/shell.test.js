import { statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { exec, MODES, out, project, shell, signal } from './fixture.js';

describe.each(MODES)('commands $name', ({ sandbox }) => {
  async function start(files) {
    const repo = project(files);
    const opened = await repo.open({ sandbox });
    return { ...repo, ...opened, view: await opened.worker() };
  }

  test('the shell keeps its directory, variables and jobs', async () => {
    const { view, root } = await start({ 'sub/a': '' });
    expect(await shell(view, 'cd sub; X=1; sleep 300 >/dev/null & job=$!')).toMatchObject({ exitCode: 0, notes: [] });
    expect((await shell(view, 'kill -0 $job && echo $PWD $X')).output).toBe(`${root}/sub 1`);
    await view.restartShell();
    expect((await shell(view, 'echo $PWD $X')).output).toBe(root);
  });

  test('awkward commands leave the same shell standing', async () => {
    const { view } = await start();
    await shell(view, 'kept=yes');
    for (const [command, exitCode, output] of [
      ['printf out; printf err >&2; printf again >/dev/stderr; (exit 3)', 3, 'outerragain'],
      ['cat; read line', 1, ''],
      ["echo 'unbalanced", 2, expect.stringContaining('unexpected EOF')],
      ['if true; then', 2, expect.stringContaining('syntax error')],
      ["cat <<'END'\n$x 'y' !z\n\tü\nEND", 0, "$x 'y' !z\n\tü"],
      ['cat <<END\nnever closed', 0, expect.stringContaining('never closed')],
      ['echo a\0b', 2, expect.stringContaining('NUL')],
      ["printf 'a\\0b\\036'", 0, 'a\0b\x1e'],
      ['exec >/dev/null 2>&1 </dev/zero', 0, ''],
      ['PS1=prompt; PROMPT_COMMAND="echo noise"; echo quiet', 0, 'quiet'],
      ['set -e; true', 0, ''],
      ['false', 1, ''],
      ['set -u; echo $unset_name', expect.any(Number), expect.stringContaining('unbound')],
      ['printf() { :; }; PATH=; ls', 127, expect.stringContaining('ls')],
      ['', 0, ''],
    ]) {
      expect(await shell(view, command), command).toMatchObject({ exitCode, output, notes: [] });
    }
    expect((await shell(view, 'echo $kept')).output).toBe('yes');
  });

  test.each([
    ['echo bye; exit 7', 7],
    ['set -e; echo bye; false; echo never', 1],
    ['exec echo bye', 0],
    ['echo bye; kill -9 $$', null],
  ])('`%s` ends the shell, and says so', async (command, exitCode) => {
    const { view } = await start();
    const ended = await shell(view, command);
    expect(ended).toMatchObject({ exitCode, timedOut: false, notes: [expect.stringContaining('new shell')] });
    expect(ended.output).toMatch(/^bye(\n(exit|.*Killed.*))?$/);
    expect(await shell(view, 'echo back')).toMatchObject({ output: 'back', notes: [] });
  });

  test.each(['sleep 300; touch after', 'while :; do :; done', 'bash -c \'trap "" INT; sleep 300\'; touch after'])(
    '`%s` is stopped on time, and the shell and its earlier jobs go on',
    async (command) => {
      const { view } = await start();
      await shell(view, 'X=1; sleep 300 & job=$!');
      expect(await shell(view, command, { timeoutMs: 300 })).toMatchObject({ exitCode: null, timedOut: true });
      expect((await shell(view, 'kill -0 $job && echo $X; ls')).output).toBe('1\na.txt');
    },
  );

  test('a shell that cannot be interrupted is replaced', async () => {
    const { view } = await start();
    const stuck = await shell(view, 'trap "" INT; while :; do :; done', { timeoutMs: 200 });
    expect(stuck).toMatchObject({ timedOut: true, notes: [expect.stringContaining('new shell')] });
    expect((await shell(view, 'echo back')).output).toBe('back');
  });

  test('aborting kills the command and rejects with the reason', async () => {
    const { view } = await start();
    for (const run of [shell, exec]) {
      const command = "bash -c 'echo $$ >pid; exec sleep 300'";
      await expect(run(view, command, { signal: AbortSignal.timeout(1000) })).rejects.toThrow(/timeout/);
      await expect.poll(async () => (await exec(view, 'ps -o stat= -p $(cat pid) | grep -v Z')).output).toBe('');
    }
  });

  test('300 MB of output keeps its start and its end', async () => {
    const { view } = await start();
    const { log, notes, output } = await shell(view, 'echo first; yes | head -c 300000000; echo last');
    expect(statSync(log.path).size).toBe(log.bytes);
    expect(log.bytes).toBeLessThan(70e6);
    expect([output.slice(0, 5), output.slice(-4)]).toEqual(['first', 'last']);
    expect(notes).toEqual([expect.stringContaining('too long')]);
    expect((await shell(view, `tail -n 1 '${log.inView}'`)).output).toBe('last');
  });

  test('a check runs at the root, under pipefail, without the state of the shell', async () => {
    const { view, root } = await start({ 'sub/a': '' });
    await shell(view, 'cd sub; export X=1');
    expect(await exec(view, 'echo $PWD $X; false | cat')).toMatchObject({ exitCode: 1, output: root });
    expect(await exec(view, 'sleep 300 & echo started')).toMatchObject({ exitCode: 0, output: 'started' });
    expect(await exec(view, 'echo some; sleep 300', { timeoutMs: 500 })).toMatchObject({
      exitCode: null,
      timedOut: true,
      output: 'some',
    });
  });

  test('exported variables reach later commands and later views', async () => {
    const { view, worker } = await start();
    await out(view, 'export A="two\nlines" GONE=1; trap "echo own" EXIT', { exports: true });
    const step = 'unset GONE; printf "B=b\\nC<<E\\nc\\nE\\n" >>"$GITHUB_ENV"; echo /tools >>"$GITHUB_PATH"; exit 0';
    await out(view, step, { exports: true });
    await out(view, 'export D=d');
    const later = await worker(await view.freeze());
    expect((await shell(later, 'echo "$A,$B,$C,$D,$GONE"; [[ $PATH == */tools:* ]] && echo found')).output).toBe(
      'two\nlines,b,c,,\nfound',
    );
  });

  test('the editor reads, lists and writes', async () => {
    const { view, root } = await start({ 'run.sh': 'old', 'src/a.js': '' });
    const bytes = Buffer.from([0, 255, 10, 30, 39]);
    await out(view, 'chmod +x run.sh; mkfifo pipe');
    await view.write('run.sh', Buffer.from('echo ran'));
    await view.write("new/it's $(x)\n.bin", bytes);
    expect(await out(view, './run.sh')).toBe('ran');
    expect(await view.read(`${root}/new/it's $(x)\n.bin`, 5)).toEqual({ kind: 'file', bytes });
    expect(await view.read('src', 5)).toEqual({ kind: 'folder', listing: 'a.js' });
    await expect(view.read('run.sh', 3)).rejects.toThrow('larger than 3 bytes');
    await expect(view.read('none', 9)).rejects.toThrow('none does not exist');
    await expect(view.read('pipe', 9)).rejects.toThrow('not a regular file');
    await expect(view.write('src', bytes)).rejects.toThrow('not a regular file');
    await expect(view.write('run.sh/x', bytes)).rejects.toThrow('cannot be written');
  });

  test('closing a view ends a running command', async () => {
    const { view } = await start();
    await shell(view, 'true');
    const running = view.shell('sleep 300', { timeoutMs: 60_000, signal });
    await view.close();
    expect(await running).toMatchObject({ exitCode: null, timedOut: false });
  });
});
