/**
 * What a line says about the result.
 * `verdict`: a CI service says that a step failed. `title`: names one failure. `message`: an error's text.
 * `summary`: a count of results. `hint`: may matter. `skip`: a test or task that did not run.
 */
export type Signal = 'verdict' | 'title' | 'message' | 'summary' | 'hint' | 'skip' | 'plain';

export interface Line {
  text: string;
  signal: Signal;
  /** Its number in the whole log, as `sed -n` counts. */
  number: number;
  /** Its place among the lines that are not noise: a jump means that substance was cut. */
  place: number;
  /** The CI step that printed it; 0 in a log without steps. */
  step: number;
}

/** The patterns see at most this much of a line, which bounds their cost. */
const PROBE = 400;

function anyOf(patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map((pattern) => pattern.source).join('|'));
}

function startOf(patterns: RegExp[]): RegExp {
  return new RegExp(`^(?:${anyOf(patterns).source})`);
}

/** Indentation, and the labels that BuildKit, Compose, Turborepo, Ant and Maven put before a tool's own output. */
const LABEL =
  /^\s*(?:#\d+ \d+\.\d+ |[\w.-]+[-_]\d+ +\| |[@\w/.-]+:(?:test|build|lint)[\w:-]*: |\[(?:INFO|info|exec|java|javac|junit|\d+)\](?: |$))?\s*/;

/** The part of a line that the patterns look at. */
export function bodyOf(text: string): string {
  return text.slice(0, PROBE).replace(LABEL, '');
}

export const PASS = startOf([
  /[✓✔√] /,
  /ok \d+(?!.*# (?:SKIP|TODO|skip|todo))(?: |$)/,
  /ok +\t/,
  /--- PASS: /,
  /(?:\[gw\d+\] \[ *\d+%\] )?PASS(?:ED)?:? +\S/,
  /\(pass\) /,
  /\[ +OK \] /,
  /Passed \S.* \[[<\d ]+m?s\]$/,
  /\d+\/\d+ +Test +#\d+: .* Passed /,
  /Tests run: \d+, Failures: 0, Errors: 0, Skipped: 0, Time elapsed/,
  /(?:\S+\.\w+ )?\.+ +\[ *\d+%\]$/,
]);
export const PASS_ENDING = / \.\.\. ok(?: \(\d+m?s\))?$| PASSED(?: +\[ *\d+%\])?$/;

/** Announces a test. It matters only when the test then prints something, or never ends. */
export const START = /^(?:=== (?:RUN|PAUSE|CONT|NAME) |\[ RUN +\] |▶ |Start +\d+: )/;

export const PROGRESS = startOf([
  /(?:remote: )?(?:Counting|Compressing|Receiving|Resolving|Updating|Unpacking|Checking out) \w+: +\d+%/,
  /Download(?:ing|ed)(?: from [\w.-]+)?:? (?:https?:|\S+ v\d|\S+ \([\d.]+ ?[kKMG]i?B\))/,
  /(?:Compiling|Checking|Fresh) [\w-]+ v\d/,
  /go: downloading /,
  /Progress(?: \(\d+\))?: /,
  /(?:Get|Hit):\d+ \w+:/,
  /\(Reading database \.\.\./,
  /[0-9a-f]{12}: (?:Pulling fs|Waiting|Downloading|Verifying|Download complete|Extracting|Pull complete)/,
  /> Task \S+ (?:UP-TO-DATE|NO-SOURCE|FROM-CACHE|SKIPPED)$/,
  /\d+K(?: \.{10}){2}/,
  /\d+\/\d+ [KM]?B\b/,
  /(?:[\w ]{0,30}: *)?\d+%\|/,
  /[━█▓▒░]{10}[━█▓▒░╸╺ ]* \d/,
  /\[[=#]*>? *\] +\d/,
  /#{5,} +\d+(?:\.\d)?%/,
  /[⠁-⣿] /,
  /\?\s+\S+\s+\[no test files\]/,
]);

/** A stack frame inside a runtime or a test runner. */
export const FRAME = startOf([
  /(?:at )?(?:(?:async |new )?\S+ (?:\[as \w+\] )?\(|async )?(?:node:|internal\/)[\w/.-]+:\d+:\d+\)?(?: \{)?$/,
  /(?:at )?(?:async |new )?(?:Promise|Array|Generator)[.\w]* \((?:index \d+|<anonymous>)\)(?: \{)?$/,
  /(?:at|❯) .*node_modules[\\/](?:@?jest[\w-]*|@?vitest|mocha|tinypool)[\\/]/,
  /at (?:java\.base\S*\/|java\.lang\.(?:reflect|Thread)|java\.util\.concurrent\.|(?:jdk|sun|com\.sun\.proxy)\.)/,
  /at (?:worker\.)?org\.(?:junit|testng|apache\.maven|codehaus\.plexus|gradle\.(?:\w+\.)?internal)\./,
  /at (?:System\.(?:Runtime|Reflection|Threading)\.|\/rustc\/)/,
  /\S*\/src\/(?:testing|runtime)\/[\w/]+\.(?:go|s):\d+/,
  /File "<frozen /,
]);

const VERDICT = startOf([
  /##\[error\](?:.{0,60} exit(?:ed with)? code|The (?:operation was canceled|action .* timed out|job ))/,
  /The command .* exited with [1-9]/,
  /No output has been received in the last/,
  /The job exceeded the maximum/,
  /ERROR: (?:Job failed|script returned exit code)/,
  /(?:Command e|E)xited with code (?:exit status )?-?[1-9]/,
  /Build step .* marked build as failure/,
]);

const SUMMARY = startOf([
  /[#ℹ] (?:tests|pass|fail|cancelled|skipped) +\d+$/,
  /(?:Tests?|Test (?:Suites|Files|result)|test result|Total tests|Summary|Result)(?::| {2}| \[).*\d/,
  /(?:\[\w+\] )?(?:Tests run: (?!.*<<<)|BUILD (?:FAIL|SUCCESS))/,
  /(?:=+ |[✖✗] |Found )?\d+ (?:of \d+ )?(?:tests? |files? )?(?:failed|failing|passed|passing|errors?|problems?)\b/,
  /\d+ (?:tests?|examples?|specs?|runs|assertions|files? inspected)(?: completed)?, \d+ /,
  /Ran \d+ tests?|FAILED \(|FAILURES!|There (?:was|were) \d+ |Tests? failed|Done\. Your build/,
]);

const TITLE = {
  start: startOf([
    /not ok\b|[✖✗✘✕×⨯❌●] ?(?!Console$|Deprecation)\S|##\[error\]|::error\b|--- FAIL|\(fail\) |\[ +FAILED +\] /,
    /(?:\[gw\d+\] \[ *\d+%\] )?(?:FAIL(?:ED|URE)?\b.|ERROR:? \S+(?:::| \(|\.py\b))/,
    /_{3,} [^_\s].* _{3,}$|---- .* ----$|\d+\) \S|Failed \S.* \[[<\d ]+m?s\]$|rspec \S+:\d|# +Failed test/,
    /[─-]+ (?:\d+\. )?(?:Failure|Error)\b|(?:Failure|Error):$|Test Case .* failed|WARNING: DATA RACE|==\d+== ?ERROR/,
    // Source code has such lines too, as fields.
    /(?:error(?:\[\w+\])?|panic|fatal(?: error)?|e): (?!\|-|.*[,;{]$)/,
    /Traceback \(most|Execution failed for task|\* What went wrong/,
    /\[(?:ERROR|error)\] +\S+[.:](?:\[\d+,\d+\]|\w+:\d+)/,
    /[^\s:]+:\d+(?::\d+)?(?:: (?:[A-Z]{1,4}\d{2,4}\b|[CEFW]: |Failure$|error:)| lint\/)/,
    /\d+:\d+ +error |\d+ \| ERROR +\||Diff in \S|[Ww]ould reformat|In \S+ line \d+:$|CMake Error|Problem \d+$/,
  ]),
  within: anyOf([
    /[\d)]:? (?:- )?(?:fatal |Fatal )?(?:error|Error|ERROR)(?: [A-Z]+\d+)?:/,
    / FAILED(?: +\[ *\d+%\]| \*\*\*)?$| \.\.\. (?:FAIL|ERROR)$|\.\.\.Failed$/,
    /<<< (?:FAILURE|ERROR)|\*\*\*(?:Failed|Timeout)|\[FAIL(?:ED)?\]/,
  ]),
};

const MESSAGE = {
  start: startOf([
    /E {2,}\S|Caused by|Uncaught |Exception in |Failure\/Error:|(?:Expected|Received|Actual)\b/,
    /[\w$.:]*(?:Error|Exception|Failure)(?: \[\w+\])?(?::|$)/,
    /npm (?:ERR!|error)|\[?(?:ERROR|FATAL)\b|(?:PHP )?(?:[Ff]atal|Parse error)[: ]|error |E: |make.{0,8}: \*\*\*/,
    /(?:\w:)?[\w./\\@-]+\.[a-z]{1,6}:\d+(?::\d+)?: (?!warning|note|\w*Warning)\S/,
    /\*\* \(\w|! [A-Z]|Error in |An error occurred|rake aborted|curl: \(\d|Killed/,
    /(?:Failed|Could not|No matching|Cannot|Unable to) /,
  ]),
  within: anyOf([
    /panicked at|Segmentation fault|core dumped|undefined reference|[Aa]ssertion .{0,80}failed|[Oo]ut of memory/,
    /\[(?:ERROR|error)\] |: (?:[Ee]rror|ERROR): |\w(?:Error|Exception)\)$|could not (?:find|be resolved)|not meet /,
    /command not found|: not found$|Permission (?:to .{0,80})?denied|No such file or|fatal: |\bfailed (?:to|with|due) /,
  ]),
};

const SKIP = {
  start: startOf([/(?:\[gw\d+\] \[ *\d+%\] )?(?:SKIP|XFAIL|--- SKIP|[○↓﹣] )/]),
  within: / (?:SKIPPED|XFAIL|# SKIP|\.\.\. (?:ignored|skipped))\b/,
};

const TROUBLE =
  /error|fail|fatal|exception|denied|cannot|can't|could ?n[o']t|unable to|not found|timed? ?out|invalid|missing|unexpected|violation|mismatch|conflict|abort|refused|crash|warning/;
/** A word that is only part of a path, a flag or a package name is no hint. */
const HINT = new RegExp(`(?<![\\w/.=-])(?:${TROUBLE.source})(?:s|ed|ure|ing)?(?![\\w/-]|\\.\\w)`, 'i');
/** Every `within` pattern holds one of these words. Most lines have none, and are spared those searches. */
const ANY_WORD = new RegExp(
  `${TROUBLE.source}|panicked|segmentation|dumped|undefined|memory|not meet|no such|skip|ignored`,
  'i',
);

export function signalOf(body: string): Signal {
  if (VERDICT.test(body)) return 'verdict';
  if (SUMMARY.test(body)) return 'summary';
  if (TITLE.start.test(body)) return 'title';
  if (SKIP.start.test(body)) return 'skip';
  if (!ANY_WORD.test(body)) return MESSAGE.start.test(body) ? 'message' : 'plain';
  if (TITLE.within.test(body)) return 'title';
  if (SKIP.within.test(body)) return 'skip';
  if (MESSAGE.start.test(body) || MESSAGE.within.test(body)) return 'message';
  return HINT.test(body) ? 'hint' : 'plain';
}
