import type { Line } from './excerpt-signals.ts';

const OPENS = /^\s*(?:not ok \d|✖ .* \([\d.]+ms\)$)/;
const CLOSES = /^\s*(?:\.\.\.$|not ok \d|✖ |test at |[#ℹ] tests \d)/;
const EMPTY_COUNT = /^[#ℹ] (?:(?:suites|cancelled|skipped|todo) 0|duration_ms [\d.]+)$/;
const SCAFFOLD =
  /^(?:---|\.\.\.|(?:error|stack): \|-|duration_ms: [\d.]+|type: '(?:test|suite)'|failureType: '(?:testCodeFailure|subtestsFailed)'|code: 'ERR_(?:ASSERTION|TEST_FAILURE)',?|name: 'AssertionError'|generatedMessage: \w+,|diff: '\w+')$/;
const VALUES = /^(?:expected|actual|operator):/;
const TEST_FRAME = /^(\s*)(?:at )?(?:async )?(?:Test|Suite)Context\.<anonymous> \((?:file:\/\/)?(.*)\)( \{)?$/;
const LOCATION = /^\s*(?:location: '|test at )(.*?):\d+:\d+'?$/;
const LONGEST_BLOCK = 400;

/**
 * Node's test runner says most things about a failure two or three times, in both of its reporters.
 * Rewrites lines in place, and returns those that add nothing.
 */
export function redundantInNodeReport(lines: Line[]): Set<Line> {
  const redundant = new Set<Line>();
  const announced = new Map<string, Line[]>();
  for (const [index, line] of lines.entries()) {
    if (EMPTY_COUNT.test(line.text)) redundant.add(line);
    if (line.signal !== 'title' || !OPENS.test(line.text)) continue;
    const before = lines[index - 1];
    const located = before?.text.startsWith('test at ') ? [before] : [];
    const block = blockAfter(lines, index);
    // The closing list of failures says again all that was said when each happened.
    if (located.length) for (const twin of announced.get(line.text.trim()) ?? []) redundant.add(twin);
    else announced.set(line.text.trim(), [line, ...block]);
    line.text = line.text.replace(/ \([\d.]+ms\)$/, '');
    for (const extra of redundantInFailure([...located, ...block])) redundant.add(extra);
  }
  return redundant;
}

function blockAfter(lines: Line[], index: number): Line[] {
  const block: Line[] = [];
  const margin = indentOf(lines[index]?.text ?? '');
  for (let at = index + 1; at < index + LONGEST_BLOCK; at++) {
    const line = lines[at];
    if (!line || (line.text && indentOf(line.text) <= margin)) break;
    // Deeper down, such a line is part of the message.
    const closes = CLOSES.test(line.text) && indentOf(line.text) <= margin + 2;
    if (!closes || line.text.endsWith(' ...')) block.push(line);
    if (closes || OPENS.test(line.text)) break;
  }
  return block;
}

function redundantInFailure(block: Line[]): Line[] {
  const all = block.map((line) => line.text).join('\n');
  // With a message of the test's own, or a shortened diff, the values are printed nowhere else.
  const shown =
    /Expected values to be (?:strictly|loosely)/.test(all) && !/Skipped lines|Lines skipped|\.\.\.\n/.test(all);
  const frames = block.filter((line) => TEST_FRAME.test(line.text));
  const redundant: Line[] = [];
  const yamlMargin = block[0]?.text.trim() === '---' ? indentOf(block[0].text) : undefined;
  let properties: Line | undefined;
  let inValue = false;
  let kept = 0;
  for (const line of block) {
    const body = line.text.trim();
    const indent = indentOf(line.text);
    const isField = yamlMargin === undefined ? properties && indent === 4 : indent === yamlMargin;
    if (isField && !/^[\]}]/.test(body)) inValue = shown && VALUES.test(body);
    const file = LOCATION.exec(line.text)?.[1];
    if (properties && line.text === '  }') {
      if (!kept) {
        properties.text = properties.text.slice(0, -2);
        redundant.push(line);
      }
      properties = undefined;
      inValue = false;
    } else if (!body || inValue || (isField && SCAFFOLD.test(body))) redundant.push(line);
    else if (file && frames.some((frame) => frame.text.includes(file))) redundant.push(line);
    else if (properties) kept++;
    else if (yamlMargin === undefined && body.startsWith('at ') && body.endsWith(' {')) properties = line;
  }
  for (const frame of frames) frame.text = frame.text.replace(TEST_FRAME, '$1at $2$3');
  return redundant;
}

function indentOf(text: string): number {
  return text.length - text.trimStart().length;
}
