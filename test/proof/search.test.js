import { spawnSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { searchScript } from '../../src/proof/search.ts';
import { env, repository } from './repository.js';

const [FOUND, NOTHING, BROKEN] = [0, 1, 2];

async function searcher() {
  const { root } = await repository({ 'src/a.js': 'old()\n', 'src/b.js': 'new()\n', 'src/c.bin': '\0blob\n' });
  return (command, expected = 'no-matches') =>
    spawnSync('bash', ['-o', 'pipefail', '-c', searchScript(command, expected)], { cwd: root, env, encoding: 'utf8' });
}

test.each([
  ['grep -r absent src', NOTHING],
  ['git grep absent -- src "*.js" ":!docs"', NOTHING],
  ['! grep -r absent src', NOTHING],
  ['grep -r absent src || true', NOTHING],
  ['grep -rn old src | grep -v a.js', NOTHING],
  ['git ls-files | xargs grep absent', NOTHING],
  ['find src -name "*.js" -exec grep -l absent {} +', NOTHING],
  ['find src -name "*.orig"', NOTHING],
  ['git ls-files "*.orig"', NOTHING],
  ['grep -rc absent src', NOTHING],
  ['grep -r absent src | wc -l', NOTHING],
  ['test -z "$(grep -r absent src)"', NOTHING],
  ['grep -r absent src # a remark', NOTHING],

  ['grep -r old src', FOUND],
  ['grep -rq old src', FOUND],
  ['! grep -rq old src', FOUND],
  ['grep -r old src >/dev/null || true', FOUND],
  ['git grep -q old || true', FOUND],
  ['grep -r old src | head -1', FOUND],
  ['grep -r old src | wc -l', FOUND],
  ['grep -r old src; grep -r absent src', FOUND],
  ['git ls-files | xargs -n1 grep old', FOUND],
  ['grep -r blob src', FOUND],
  ['find src -name "*.bin"', FOUND],
  ['test -z "$(grep -r old src)"', FOUND],

  ['grep -r absent missing', BROKEN],
  ['grep -rs absent missing', BROKEN],
  ['grep -rE "(" src', BROKEN],
  ['git grep absent -- missing/', BROKEN],
  ['no-such-tool absent', BROKEN],
  ['no-such-tool absent 2>/dev/null || true', BROKEN],
  ['! grep -r absent missing 2>/dev/null', BROKEN],
  ['grep -r absent missing 2>/dev/null || true', BROKEN],
  ['grep -r absent missing 2>&1 | grep absent', BROKEN],
  ['cat missing 2>/dev/null | grep absent', BROKEN],
  ['echo missing | xargs grep absent 2>/dev/null', BROKEN],
  ['echo src | xargs no-such-tool 2>/dev/null', BROKEN],
  ['find missing -type f 2>/dev/null | xargs -r grep absent', BROKEN],
  ['cd missing && grep -r absent .', BROKEN],
  ['grep absent < missing', BROKEN],
  ['grep "absent', BROKEN],
])('%s ends with %i', async (command, status) => {
  expect((await searcher())(command).status).toBe(status);
});

test('a search that is turned into a success check cannot pass by breaking', async () => {
  const run = await searcher();
  const commands = ['! grep -r absent src', '! grep -r old src', '! grep -r absent missing'];
  expect(commands.map((command) => run(command, 'success').status)).toEqual([0, 1, BROKEN]);
  expect(searchScript('npm test | grep ok', 'success')).toBeUndefined();
});

test('any command reaches the shell as it was written', async () => {
  const run = await searcher();
  const text = fc.string({ unit: fc.constantFrom(...'\'"\\$`!; é%a'), minLength: 1 });
  fc.assert(
    fc.property(text, (line) => {
      expect(run(`cat <<'END'\n${line}\nEND`).stdout).toBe(`${line}\n`);
    }),
    { seed: 1, numRuns: 20 },
  );
});
