import { describe, test } from 'vitest';
import { apiError, bash, call, create, edit, insert, say, together, view, withFields } from '../support/model.js';
import { FILES, oneGoal, WAIT } from '../support/one-goal.js';

const fix = create('value.txt', 'right\n');
const tooLong = apiError(400, 'prompt is too long: 1000001 tokens > 1000000 maximum');
const results = ({ body }) => body.messages.at(-1).content.filter(({ type }) => type === 'tool_result');

describe.concurrent('the shell', () => {
  test('survives a flood, a server, a read of stdin and exit', async (t) => {
    const serve = "require('http').createServer((q, r) => r.end('pong')).listen(8123)";
    const ask = "fetch('http://127.0.0.1:8123').then((r) => r.text()).then(console.log)";
    const steps = [
      'yes 0123456789012345678901234567890123456789 | head -c 300000000; echo; echo last-line',
      `node -e "${serve}" &`,
      `until node -e "${ask}" 2>/dev/null; do sleep 0.2; done`,
      'cat; read line; echo after-stdin',
      'exit 7',
      'echo alive',
    ];
    const s = await oneGoal(t, { worker: [[...steps.map(bash), fix]] });
    await s.goal('met', { nodeArgs: ['--max-old-space-size=128'] });
    const [, flood, , served, read, exited, alive] = s.heard();
    t.expect(flood.length).toBeLessThan(31_000);
    for (const part of ['last-line', '/run/goalpost/logs/', 'too long to keep whole']) t.expect(flood).toContain(part);
    t.expect(served).toContain('pong');
    t.expect(read).toContain('after-stdin');
    t.expect(exited).toMatch(/exit code 7.*new shell/s);
    t.expect(alive).toContain('alive');
  });

  test('stops a command that never ends, and leaves time to go on', async (t) => {
    const s = await oneGoal(t, { worker: [[bash('echo begun; sleep 9999'), fix]] });
    await s.goal('met', { inputs: { 'max-minutes': 1 } });
    t.expect(s.heard()[1]).toMatch(/begun.*Stopped after/s);
  });
});

describe.concurrent('the editor', () => {
  test('keeps line ends and encodings', async (t) => {
    const latin1 = (text) => Buffer.from(text, 'latin1');
    const files = {
      ...FILES,
      'dos.txt': '\ufeffone\r\ntwo\r\nthree\r\n',
      'again.txt': 'old\r\n',
      'mixed.txt': 'a\r\nb\nc\n',
      'old.txt': latin1('caf\xe9 = 1\n'),
    };
    const steps = [
      edit('old.txt', '= 1', '= "é"'),
      edit('old.txt', '= 1', '= 2'),
      edit('dos.txt', 'one\ntwo', '1\n$&\n2'),
      insert('dos.txt', 0, 'top'),
      create('again.txt', 'new\nlines\n'),
      edit('mixed.txt', 'c', 'c\nd'),
      edit('mixed.txt', 'a\nb', 'ab'),
      bash('od -An -tx1 old.txt'),
    ];
    const s = await oneGoal(t, { worker: [[...steps, fix]] }, { files });
    await s.goal('met');
    t.expect(s.heard()[1]).toContain('not UTF-8');
    t.expect(s.heard()[8]).toContain('63 61 66 e9 20 3d 20 32 0a');
    t.expect(s.delivered('dos.txt')).toBe('\ufefftop\r\n1\r\n$&\r\n2\r\nthree\r\n');
    t.expect(s.delivered('again.txt')).toBe('new\r\nlines\r\n');
    t.expect(s.delivered('mixed.txt')).toBe('ab\nc\nd\n');
  });

  test('shows 30,000 characters whole, and says where a longer file was cut', async (t) => {
    const whole = 'ok same 語\n'.repeat(3000);
    const files = { ...FILES, 'whole.txt': whole, 'long.txt': `${whole}tail\n` };
    const steps = [view('whole.txt'), bash('cat whole.txt'), view('long.txt'), view('long.txt', [3001, -1])];
    const s = await oneGoal(t, { worker: [[...steps, fix]] }, { files });
    await s.goal('met');
    const [, viewed, printed, cut, rest] = s.heard();
    for (const text of [viewed, printed]) t.expect(text.match(/ok same 語/g)).toHaveLength(3000);
    t.expect(cut).toContain('Cut at line 3001');
    t.expect(rest).toContain('3001\ttail');
  });
});

describe.concurrent('replies', () => {
  test('parallel calls run in order, and bad ones are answered with errors', async (t) => {
    const bad = [call('nothing', {}), call('bash', {}), call('give_up', {}), view('absent.txt')];
    const s = await oneGoal(t, { worker: [[together(fix, ...bad, bash('cat value.txt'))]] });
    await s.goal('met');
    const answers = results(s.model.by('worker')[1]);
    t.expect(answers.map(({ is_error }) => Boolean(is_error))).toEqual([false, true, true, true, true, false]);
    t.expect(answers.at(-1).content).toBe('right');
  });

  test('a turn has 80 steps', async (t) => {
    const step = bash('echo >> count.txt');
    const s = await oneGoal(t, { worker: [[...Array(78).fill(step), together(step, step, step, step), fix]] });
    t.expect((await s.goal('met')).turns).toBe('2');
    t.expect(s.delivered('count.txt')).toHaveLength(80);
    t.expect(s.heard()[79]).toMatch(/Not run.*ended after 80 steps/s);
  });

  test('empty ones end the turn, and nothing in a cut-off one runs', async (t) => {
    const cut = (stop) => withFields(bash('touch ran.txt'), { stop });
    const worker = [[say('')], [say(' \n')], [cut('max_tokens'), cut('schema_enforcement_failed'), fix]];
    const s = await oneGoal(t, { worker });
    t.expect((await s.goal('met')).turns).toBe('3');
    t.expect(s.gh.repo.paths(s.gh.pulls()[0].head.ref)).not.toContain('ran.txt');
  });

  test('history is append-only, and read from the cache', async (t) => {
    const s = await oneGoal(t, { worker: [[bash('ls'), bash('pwd')], [fix]] });
    await s.goal('met');
    const requests = s.model.by('worker');
    for (const [index, { text, usage }] of requests.slice(1).entries()) {
      t.expect(text.startsWith(requests[index].text)).toBe(true);
      t.expect(usage.cache_read_input_tokens).toBeGreaterThanOrEqual(requests[index].tokens * 0.95);
    }
  });

  test('cache markers last an hour once a command has taken over three minutes', async (t) => {
    const s = await oneGoal(t, { worker: [[bash('ls'), WAIT, fix]] });
    await s.goalWithWait(200, 'met');
    const hourly = s.model.by('worker').map(({ body }) => JSON.stringify(body).includes('"ttl":"1h"'));
    t.expect(hourly).toEqual([false, false, true, true]);
  });

  test('thinking that the API no longer takes is dropped', async (t) => {
    const stale = apiError(400, 'messages.1.content.0: The block is bound to a different conversation.');
    const s = await oneGoal(t, { worker: [[bash('ls'), stale, fix]] });
    await s.goal('met');
    t.expect(JSON.stringify(s.model.by('worker')[2].body)).not.toContain('signature');
  });
});

describe.concurrent('a long context', () => {
  const files = { ...FILES, 'big.txt': 'some words of a long file\n'.repeat(1100) };
  const read = view('big.txt');

  test('restarts from notes in the middle of a turn, and not below 40,000 tokens', async (t) => {
    const worker = [[create('begun.txt', 'x\n'), ...Array(24).fill(read), fix]];
    const s = await oneGoal(t, { worker, handOver: 'Tried the long file.' }, { files });
    t.expect((await s.goal('met')).turns).toBe('1');
    const [asked] = s.model.by('handOver');
    t.expect(asked.tokens).toBeGreaterThan(40_000);
    t.expect(asked.usage.cache_read_input_tokens).toBeGreaterThan(asked.tokens * 0.7);
    const next = s.model.requests[s.model.requests.indexOf(asked) + 1];
    t.expect(next.body.messages).toHaveLength(1);
    t.expect(next.text).toMatch(/value\.txt says right.*Tried the long file.*begun\.txt/s);
  });

  test('is saved from an overflow, with the steps that were taken back', async (t) => {
    const worker = [[bash('ls'), bash('pwd'), together(bash('echo latest'), read, read, read, read), fix]];
    const model = { models: { 'claude-opus-5-6': { context: 20_000 } } };
    const s = await oneGoal(t, { worker, handOver: 'Looked around.' }, { files, model });
    await s.goal('met');
    t.expect(s.model.by('worker').at(-1).text).toMatch(/Looked around.*echo latest/s);
  });

  test.for([
    ['a body that is too large', apiError(413)],
    ['a reply that runs out of context', withFields(say('So'), { stop: 'model_context_window_exceeded' })],
  ])('is saved from %s, even if the notes overflow too', async ([, trouble], t) => {
    const s = await oneGoal(t, { worker: [[bash('ls'), bash('echo latest'), trouble, fix]], handOver: tooLong });
    await s.goal('met');
    t.expect(s.model.by('worker').at(-1).text).toMatch(/your_earlier_notes.*echo latest/s);
  });

  test('an opening that overflows is cut down', async (t) => {
    const worker = [[tooLong, fix]];
    const s = await oneGoal(t, { worker }, { files: { ...FILES, 'AGENTS.md': 'Mind the rules.\n'.repeat(1500) } });
    await s.goal('met');
    const [first, second] = s.model.by('worker');
    t.expect(first.text).toContain('Mind the rules.');
    t.expect(second.tokens).toBeLessThan(first.tokens / 2);
  });

  test('an opening that can never fit ends with a remedy', async (t) => {
    const s = await oneGoal(t, { worker: () => tooLong });
    t.expect((await s.goal('error')).reason).toContain('larger context');
    t.expect(s.calls('worker')).toBe(2);
  });
});
