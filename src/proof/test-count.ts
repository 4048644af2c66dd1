import { createReadStream } from 'node:fs';
import { stripVTControlCharacters } from 'node:util';

export interface Tally {
  /** Tests that passed or failed. Skipped ones did not run. Absent when the output does not say. */
  tests?: number;
  /** Failures in the last summary. */
  failed: number;
  /** The output says that the command, or what it names, does not exist. */
  missing: boolean;
}

const LONGEST_LINE = 400;

const sum = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].reduce((n, [, d]) => n + Number(d), 0);
const worded = (line: string): [number, number] => [
  sum(line, /\b(\d+) (?:passed|failed|xpassed|xfailed)/g),
  sum(line, /\b(\d+) failed/g),
];

/** Each summary line, and how many tests it says ran and failed. */
const SUMMARIES: [RegExp, (line: string, numbers: number[]) => [ran: number, failed?: number]][] = [
  // node:test and tape
  [/^[#ℹ] pass +(\d+)$/, (_, [n = 0]) => [n]],
  [/^[#ℹ] fail +(\d+)$/, (_, [n = 0]) => [n, n]],
  // Jest, Vitest, pytest, cargo test, nextest
  [/^Tests:? +\d+ (?:passed|failed|skipped|todo|total)/, worded],
  [/^(?:=+ )?\d+ (?:passed|failed|skipped|deselected|xfailed|xpassed)\b.* in [\d.]+ ?s/, worded],
  [/^test result: \w+\. \d+ passed/, worded],
  [/^Summary \[.*\] +\d+ tests? run:/, worded],
  // Mocha, Bun, AVA, Playwright
  [/^(\d+) (?:passing \(.*\)|pass|tests? passed|passed \(.*\))$/, (_, [n = 0]) => [n, 0]],
  [/^(\d+) (?:failing|fail|tests? failed|failed)$/, (_, [n = 0]) => [n, n]],
  // unittest
  [/^Ran (\d+) tests? in /, (_, [n = 0]) => [n, 0]],
  [/^(?:OK|FAILED) \(.*=\d+\)$/, (line) => [-sum(line, /skipped=(\d+)/g), sum(line, /(?:\(failures|errors)=(\d+)/g)]],
  // Maven's total, which unlike its line for each class ends after the counts
  [
    /^(?:\[\w+\] )?Tests run: (\d+), Failures: (\d+), Errors: (\d+), Skipped: (\d+)(?:, Flakes: \d+)?$/,
    (_, [n = 0, failures = 0, errors = 0, skipped = 0]) => [n - skipped, failures + errors],
  ],
  // RSpec, Jasmine, Minitest
  [
    /^(\d+) (?:examples?|specs?|runs), (?:\d+ assertions, )?(\d+) failures?/,
    (line, [n = 0, failed = 0]) => [n - sum(line, /\b(\d+) (?:pending|skips)/g), failed],
  ],
  [
    /^(?:=+ )?no tests ran in |^No tests? (?:files )?found|^Tests +no tests|^(?:\[INFO\] )?No tests to run/,
    () => [0, 0],
  ],
];

/** node:test reports a file that registered no test, or that exited early, as one test with the file's name. */
const FILE_AS_TEST = /^(?:(?:not )?ok \d+ - |[✔✖] )((?:\/.*|\S+)\.[cm]?[jt]s)(?: \([\d.]+ms\))?$/;

/** Failures that a summary counts although they are no tests: pytest's subtests and Mocha's closing hooks. */
const NO_TEST = /^SUBFAIL|^(?:\d+\) )?"after (?:all|each)" hook.*:$/;

const MISSING =
  /^npm (?:error|ERR!) (?:Missing script|enoent Could not read package\.json)|ERR_PNPM_NO_SCRIPT|^error Command ".*" not found|^Error: no test specified|^make.*: \*\*\* (?:No rule to make target [`'][^']*'\. |No targets specified)|^Could not find '|^requireStack: \[\]|python[\d.]*: (?:can't open file|No module named)|^ERROR: (?:file or directory )?not found|^error: no (?:such command|(?:test|bin|example) target)|^Task '.*' not found in|^stat .*: directory not found/;

export function tallyLines(): { add(line: string): void; result(): Tally } {
  const tally: Tally = { failed: 0, missing: false };
  const files = new Set<string>();
  const go = { verbose: false, tests: 0, empty: false, ran: false };
  const maven = { verbose: false, failed: false };
  let surplus = 0;
  return {
    add(raw) {
      const line = stripVTControlCharacters(raw.slice(0, LONGEST_LINE)).trim();
      maven.verbose ||= line.startsWith('[INFO]');
      maven.failed ||= line.startsWith('[ERROR] Tests run:');
      for (const [pattern, read] of SUMMARIES) {
        const match = pattern.exec(line);
        if (!match) continue;
        const [ran, failed] = read(line, match.slice(1).map(Number));
        tally.tests = (tally.tests ?? 0) + ran;
        tally.failed = failed ?? tally.failed;
        return;
      }
      const file = FILE_AS_TEST.exec(line)?.[1];
      if (file) files.add(file);
      // Without -v, go test names only the tests that failed, which is no count.
      else if (line.startsWith('=== RUN ')) go.verbose = true;
      else if (/^--- (?:PASS|FAIL): /.test(line)) go.tests++;
      else if (/\[no test(?: files|s to run)\]$/.test(line)) go.empty = true;
      else if (/^(?:ok|FAIL) *\t/.test(line)) go.ran = true;
      else if (NO_TEST.test(line)) surplus++;
      else if (MISSING.test(line)) tally.missing = true;
    },
    result() {
      const { tests, ...rest } = tally;
      // With -q, Maven prints its total only when tests fail, so a passing run would have nothing to match it.
      if (maven.failed && !maven.verbose) return rest;
      if (go.verbose) return { ...rest, tests: (tests ?? 0) + go.tests };
      if (tests === undefined) return go.empty && !go.ran ? { ...rest, tests: 0 } : rest;
      // A file of bare assertions is a fair test, so files alone mean "unknown" and not "none".
      return files.size > 0 && tests <= files.size
        ? rest
        : { ...rest, tests: Math.max(0, tests - files.size - surplus) };
    },
  };
}

export async function tallyLog(path: string): Promise<Tally> {
  const tally = tallyLines();
  let partial = '';
  for await (const chunk of createReadStream(path, 'utf8')) {
    const lines = (partial + chunk).split(/[\r\n]/);
    partial = (lines.pop() as string).slice(0, LONGEST_LINE);
    for (const line of lines) if (line) tally.add(line);
  }
  tally.add(partial);
  return tally.result();
}
