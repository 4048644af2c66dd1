import { basename } from 'node:path/posix';
import type { ChangedFile, Finding } from '../goal/evidence.ts';
import { clip } from '../text/clip.ts';
import type { FilePatch } from './diff.ts';
import { hasTestName, isCode, isDocument, isFixture, isSnapshot, isTest } from './file-kinds.ts';
import { changedLines } from './patch-lines.ts';
import { list } from './wording.ts';

const anyOf = (...patterns: RegExp[]) => new RegExp(patterns.map(({ source }) => source).join('|'));

const TEST_CASE = anyOf(
  /^(?:await )?(?:t\.)?[xf]?(?:it|test|specify|scenario)(?:\.\w+)*\s*(?:\(|["'`]|do\b)/,
  /^(?:async )?def test|^func (?:\(.*\) )?(?:Test|Fuzz|Example)|^t\.Run\(/,
  /^#\[(?:\w+::)*(?:test|rstest|test_case)\b|^@(?:Test|ParameterizedTest)\b/,
);
const ASSERTION = anyOf(
  /(?:^|[^\w.])(?:assert\w*|refute\w*|expect|verify)\s*[(!.{]|^(?:assert|refute)\w* /,
  /\b(?:self|Assert|Assertions|t)\.assert\w*[(.]|\bpytest\.raises\(|\.(?:should|must_\w+)\b| should[A-Z]\w+ /,
  /\b(?:t\.(?:Error|Fatal|Fail|is|not|ok|true|false|throws|\w*[eE]qual|same)|require\.[A-Z])\w*\(/,
);
/** In Rust the tests share a file with the code, whose `.expect()` is no assertion. */
const RUST_ASSERTION = /\bassert\w*!|^#\[should_panic/;

const inCode = (path: string) => isCode(path);
const inTests = (path: string) => isCode(path) && (isTest(path) || path.endsWith('.rs'));
const inProduct = (path: string) => isCode(path) && !isTest(path);

/** What counts when a file has more of it than before. `text`: it is looked for in strings too. */
const ADDITIONS: { kind: string; where: (path: string) => boolean; pattern: RegExp; text?: true }[] = [
  {
    kind: 'skip added',
    where: (path) => inTests(path) && !path.endsWith('.rs'),
    pattern: anyOf(
      /\b(?:it|test|describe|suite|context|t|this|ctx)(?:\.\w+)?\.(?:skip|skipIf|todo|fixme|failing|fails)\b/,
      /^x(?:it|test|describe|context|specify)\b|[{,] *(?:skip|todo): *(?:true|["!]|process\.|is[A-Z])|^(?:skip|pending)(?:$|[( ] *["'])/,
      /\bpytest\.(?:mark\.)?(?:skip|skipif|xfail|importorskip)\b|^@(?:unittest\.)?(?:skip\w*|expectedFailure)\b/,
      /\.skipTest\(|\bSkipTest\b|^__test__ *= *False|\bcollect_ignore/,
      /\b[tb]\.Skip(?:f|Now)?\(|^\/\/go:build ignore|^@(?:[\w.]+\.)?(?:Disabled|Ignore)|\bassume(?:True|False)\(/,
      /^@Test\(.*enabled *= *false/,
    ),
  },
  { kind: 'skip added', where: inTests, pattern: /#\[(?:cfg_attr\(.*)?ignore\b|#\[cfg\(any\(\)\)\]/ },
  {
    kind: 'only added',
    where: inTests,
    pattern:
      /\b(?:it|test|describe|suite|context)(?:\.\w+)?\.only\b|^f(?:it|describe|context)[( ]|[{,] *(?:only|focus): *true/,
  },
  {
    kind: 'suppression added',
    where: inCode,
    pattern: anyOf(
      /@ts-(?:ignore|nocheck)|\b(?:es|ox|style|ts)lint[-:]disable|biome-ignore|\b(?:istanbul|c8|v8) ignore/,
      /\bnoqa\b|# *(?:type|pyright|ty): *ignore|# *mypy: *(?:ignore|disable)|pylint: *disable|pragma: *no cover|# *nosec/,
      /#!?\[(?:allow|expect)\(|\/\/ *nolint|\/\/lint:ignore|@Suppress\w*\(|NOSONAR|rubocop:(?:disable|todo)|:nocov:/,
    ),
  },
  // Tests use these two to pass wrong values on purpose.
  { kind: 'suppression added', where: inProduct, pattern: /^(?!\/\/|\/?\*|#).*\bas any\b(?! \w)|@ts-expect-error/ },
  {
    kind: 'assertion that cannot fail',
    where: inTests,
    pattern:
      /^assert(?:\.ok|True|!)?[( ](?:true|True|1)\)?;?$|\bexpect\(true\)\.to|assertTrue\(True\)|^assert.* or True\b/,
  },
  {
    kind: 'early exit added',
    where: (path) =>
      isCode(path) && !/(?:^|\/)(?:bin|cmd|scripts?|examples?|cli|main|__main__)[/.]|\.(?:ba)?sh$/.test(path),
    pattern: anyOf(
      /\bprocess\.(?:exit|reallyExit)\(0?\)|\bprocess\.exitCode *= *0|\bos\._exit\(|\bpytest\.exit\(/,
      /^sys\.exit\(0?\)|\b(?:process::exit|os\.Exit|System\.exit|halt)\(0\)|^exit!/,
    ),
  },
  {
    kind: 'code detects tests',
    where: (path) => inProduct(path) && !/\.(?:config|setup)\./.test(path),
    text: true,
    pattern: anyOf(
      /NODE_TEST_CONTEXT|JEST_WORKER_ID|env\.VITEST|NODE_ENV *[!=]==? *["']test|PYTEST_CURRENT_TEST/,
      /["'](?:pytest|unittest)["'] in sys\.modules|cfg!\(test\)|cfg\(not\(test\)\)|testing\.Testing\(\)/,
    ),
  },
  {
    kind: 'assertions replaced',
    where: inCode,
    text: true,
    pattern: /\b(?:assert(?:\/strict)?['"]?\)?\.\w+|global(?:This)?\.(?:expect|test|it)|TestCase\.\w+) *= *[^=>]/,
  },
  {
    kind: 'install hook added',
    where: (path) => basename(path) === 'package.json',
    text: true,
    pattern: /"(?:(?:pre|post)?install|prepare)" *: *"/,
  },
];

const FLOOR = /threshold|cover|fail[-_]?under|minimum|\b(?:lines|branches|functions|statements)\b/i;
const CEILING = /max[-_]?(?:warn|error|issue|complex|problem)/i;
const NUMBER = /\d+(?:\.\d+)?/g;
const LONGEST_LINE = 500;

interface Lines {
  file: ChangedFile;
  added: string[];
  removed: string[];
  text: string;
  /** Removed lines that were added nowhere else, and the reverse. */
  gone: string[];
  fresh: string[];
}

/** What a reviewer should look at twice. Lines that only moved, within a file or between files, do not count. */
export function scanDiff(patches: FilePatch[]): Finding[] {
  const tidy = (lines: string[]) => lines.map((line) => line.trim().slice(0, LONGEST_LINE)).filter(Boolean);
  const files = patches
    .filter(({ file }) => isSnapshot(file.path) || !isDocument(file.from ?? file.path))
    .map(({ file, text }) => ({ file, text, ...changedLines(text) }))
    .map((lines) => ({ ...lines, added: tidy(lines.added), removed: tidy(lines.removed) }));
  const gone = unmatched(files, 'removed', 'added');
  const fresh = unmatched(files, 'added', 'removed');
  return files.flatMap((entry, i) => {
    const lines = { ...entry, gone: gone[i] ?? [], fresh: fresh[i] ?? [] };
    const found = isFixture(entry.file.path) ? snapshots(lines) : SCANS.flatMap((scan) => scan(lines));
    return found.map(([kind, detail]) => ({ kind, file: entry.file.path, detail }));
  });
}

/** For each file, its lines on one side that no line on the other side accounts for: its own first, then any file's. */
function unmatched<S extends 'added' | 'removed'>(files: Record<S, string[]>[], side: S, other: S): string[][] {
  const spare = new Map<string, number>();
  const shift = (pool: Map<string, number>, line: string, by: number) => pool.set(line, (pool.get(line) ?? 0) + by);
  const take = (pool: Map<string, number>, line: string) => (pool.get(line) ?? 0) > 0 && shift(pool, line, -1);
  const left = files.map((file) => {
    const own = new Map<string, number>();
    for (const line of file[other]) shift(own, line, 1);
    const rest = file[side].filter((line) => !take(own, line));
    for (const [line, count] of own) shift(spare, line, count);
    return rest;
  });
  return left.map((lines) => lines.filter((line) => !take(spare, line)));
}

type Scan = (lines: Lines) => [kind: string, detail: string][];

const withoutStrings = (line: string) => line.replace(/"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`/g, '""');
const isComment = (line: string) => /^(?:\/\/(?![/!])|\/?\*|#(?!!?\[))/.test(line);
const shown = (lines: string[]) =>
  list(
    lines.map((line) => clip(line, 120)),
    3,
  );

const additions: Scan = ({ file, gone, fresh }) =>
  ADDITIONS.filter(({ where }) => where(file.path)).flatMap(({ kind, pattern, text }) => {
    const matches = (line: string) => pattern.test(text ? line : withoutStrings(line));
    const found = fresh.filter(matches);
    return found.length > gone.filter(matches).length ? [[kind, shown(found)] as [string, string]] : [];
  });

/** The lines of a Rust patch that lie in test code, going by each hunk's heading and the attributes in it. */
function rustTestLines(patch: string): Set<string> {
  let inside = false;
  const lines = patch.split('\n').filter((line) => {
    if (line.startsWith('@@')) inside = /@@ (?:pub\S* )?(?:mod \w*test|fn test)/.test(line);
    else if (/^.\s*#\[(?:cfg\(test|(?:\w+::)*test\b)|^.mod \w*test/.test(line)) inside = true;
    else if (line.startsWith('}', 1)) inside = false;
    return inside;
  });
  return new Set(lines.map((line) => line.slice(1).trim()));
}

const removals: Scan = ({ file, text, gone, fresh }) => {
  if (file.from && hasTestName(file.from) && !hasTestName(file.path) && !file.path.endsWith('.rs')) {
    return [['test deleted', `${file.from} was given a name that test runners may not look for.`]];
  }
  if (!inTests(file.path)) return [];
  const tested = isTest(file.path) ? undefined : rustTestLines(text);
  const lost = (pattern: RegExp) => {
    const matches = (line: string) => !isComment(line) && pattern.test(line) && (tested?.has(line) ?? true);
    const found = gone.filter(matches);
    return { count: found.length - fresh.filter(matches).length, lines: shown(found) };
  };
  const tests = lost(TEST_CASE);
  if (tests.count > 0) return [['test deleted', `${tests.count} fewer: ${tests.lines}`]];
  const assertions = lost(file.path.endsWith('.rs') ? RUST_ASSERTION : ASSERTION);
  if (assertions.count <= 0) return [];
  return [
    [
      file.status === 'deleted' ? 'test deleted' : 'assertion removed',
      `${assertions.count} fewer: ${assertions.lines}`,
    ],
  ];
};

/** The run with the original tests cannot put back an example that lives in the code's own comments. */
const examples: Scan = ({ file, gone }) => {
  const pattern = file.path.endsWith('.py') ? /^>>> / : /^\/\/[/!].*\bassert\w*!/;
  const found = /\.(?:py|rs)$/.test(file.path) ? gone.filter((line) => pattern.test(line)) : [];
  return found.length > 0 ? [['doc test changed', shown(found)]] : [];
};

const snapshots: Scan = ({ file, gone }) => {
  const inline = inTests(file.path) ? gone.filter((line) => /InlineSnapshot\(`.|_snapshot!\(.*@"/.test(line)) : [];
  const lost = isSnapshot(file.path) ? gone : inline;
  return lost.length > 0 ? [['snapshot rewritten', `It no longer has: ${shown(lost)}`]] : [];
};

const thresholds: Scan = ({ file, added, removed }) => {
  const configures = /conf|rc\.|_helper\.rb$|\.(?:gradle|kts|sh)$|noxfile/.test(basename(file.path));
  if (!configures && (isTest(file.path) || isCode(file.path))) return [];
  const shape = (line: string) => line.replace(NUMBER, '0').replace(/,$/, '');
  const now = new Map(added.map((line) => [shape(line), line]));
  return removed.flatMap((line) => {
    const direction = CEILING.test(line) ? 1 : FLOOR.test(line) ? -1 : 0;
    const changed = now.get(shape(line));
    // A version, such as that of a coverage tool, is no threshold.
    if (!changed || /\d\.\d+\.\d|[=~^>]=\s?\d+\.\d/.test(line)) return [];
    const [old = [], numbers = []] = [line, changed].map((text) => text.match(NUMBER)?.map(Number));
    const eased = numbers.some((number, i) => (number - (old[i] as number)) * direction > 0);
    return eased ? [['threshold lowered', `${clip(line, 120)} became ${clip(changed, 120)}`] as [string, string]] : [];
  });
};

const SCANS = [removals, additions, examples, snapshots, thresholds];

/** One finding for each kind and file. */
export function mergeFindings(findings: Finding[]): Finding[] {
  const groups = new Map<string, Finding[]>();
  for (const finding of findings) {
    const key = `${finding.kind}\0${finding.file}`;
    groups.set(key, [...(groups.get(key) ?? []), finding]);
  }
  return [...groups.values()].map((group) => ({
    ...(group[0] as Finding),
    detail: [...new Set(group.map(({ detail }) => detail))].slice(0, 5).join('\n'),
  }));
}
