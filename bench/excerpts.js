// Usage: npx tsx bench/excerpts.js [folder] [budget]
// Scores excerpts on the folder's logs, then times generated 100 MB logs. The folder's index.json lists
// `{ file, must_contain }`: a log, gzipped or not, and the texts that explain its failure.
import { execFileSync } from 'node:child_process';
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync, writeSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gunzipSync } from 'node:zlib';
import { buildSync } from 'esbuild';
import { EXCERPT_BUDGET, excerpt } from '../src/text/excerpt.ts';

const FAILURE = 'src/cart.c:41:7: error: unknown type name money';
const STAMP = '2026-03-04T14:32:09.5024381Z';
const JOB_LINES = [
  (n) => `\x1b[32m✓\x1b[0m cart adds item ${n} to the basket (${n % 90} ms)`,
  (n) => `[${n}/900000] Building CXX object src/CMakeFiles/shop.dir/part_${n}.cpp.o`,
  (n) => `INFO request ${n} served from the pool in ${n % 700} ms for /api/orders/${n * 7}`,
  (n) => (n % 50 === 3 ? `warning: retry ${n} failed to reach the cache` : `  copied build/assets/chunk-${n}.js`),
];

/** Each gives the nth piece of a log. */
const SHAPES = {
  'a CI job': (n) => `${STAMP} ${JOB_LINES[n % JOB_LINES.length](n)}\n`,
  'all errors': (n) => `src/module_${n % 977}.py:${n}: error: Module has no attribute "name_${n}"  [attr-defined]\n`,
  'progress, no newline': (n) => `Fetching part ${n} of the archive, ${n % 100}% done\r`,
  'one line': () => 'x'.repeat(1000),
};

function score(folder, budget) {
  const entries = JSON.parse(readFileSync(join(folder, 'index.json'), 'utf8'));
  let whole = 0;
  for (const { file, must_contain: labels } of entries) {
    const bytes = readFileSync(join(folder, file));
    const result = excerpt((file.endsWith('.gz') ? gunzipSync(bytes) : bytes).toString(), budget);
    const missed = labels.filter((label) => !result.includes(label));
    if (!missed.length) whole++;
    console.log(`${missed.length ? 'MISS' : 'ok  '} ${String(result.length).padStart(6)}  ${file}`);
    for (const label of missed) console.log(`             ${label}`);
  }
  console.log(`${whole} of ${entries.length} logs keep every labelled line within ${budget} characters\n`);
}

function generate(path, piece) {
  const file = openSync(path, 'w');
  for (let n = 0, bytes = 0, planted = false; bytes < 100e6; ) {
    bytes += writeSync(file, Array.from({ length: 1000 }, () => piece(n++)).join(''));
    if (planted || bytes < 50e6) continue;
    writeSync(file, `\n${FAILURE}\n`);
    planted = true;
  }
  closeSync(file);
}

/** Measures in a process of its own, on bundled code, so that the memory is not the TypeScript loader's. */
function time() {
  const folder = mkdtempSync(join(tmpdir(), 'excerpts-'));
  const [program, path] = [join(folder, 'time.mjs'), join(folder, 'log')];
  const contents = `
    import { statSync } from 'node:fs';
    import { keepHeapSmall } from '../src/memory.ts';
    import { excerptLog } from '../src/workspace/logs.ts';
    keepHeapSmall();
    const path = process.argv[2];
    const text = await excerptLog({ path, inView: path, bytes: statSync(path).size });
    console.log(JSON.stringify({ text, seconds: process.uptime(), usage: process.resourceUsage() }));`;
  const resolveDir = fileURLToPath(new URL('.', import.meta.url));
  try {
    buildSync({ stdin: { contents, resolveDir }, bundle: true, platform: 'node', format: 'esm', outfile: program });
    for (const [name, piece] of Object.entries(SHAPES)) {
      generate(path, piece);
      // Through a shell that forks, because a direct child starts with its parent's peak memory.
      const output = execFileSync('sh', ['-c', '"$@"; exit $?', 'sh', process.execPath, program, path]);
      const { text, seconds, usage } = JSON.parse(output);
      const cpu = (usage.userCPUTime + usage.systemCPUTime) / 1e6;
      const figures = `${seconds.toFixed(1)} s (${cpu.toFixed(1)} s of CPU), ${Math.round(usage.maxRSS / 1024)} MB`;
      console.log(`100 MB, ${name}: ${figures}, the planted failure is ${text.includes(FAILURE) ? 'kept' : 'LOST'}`);
    }
  } finally {
    rmSync(folder, { recursive: true });
  }
}

const [folder, budget = EXCERPT_BUDGET] = process.argv.slice(2);
if (folder) score(folder, Number(budget));
time();
