/** Comments, strings and characters, in which a brace or an attribute means nothing. */
const OPENING = /\/\/[^\n]*|\/\*|\b[bc]?r(#*)"|"|'(?:\\[^\n][^'\n]{0,8}|[^'\\\n])'/gu;
const TEST_ATTRIBUTE = /^#\[\s*(?:cfg\s*\(\s*(?:all\s*\(\s*)?test\b|(?:\w+::)*(?:test|rstest|test_case)\b)/;

/** The source with its comments and literals blanked, at the same length. */
function codeOnly(source: string): string {
  const opening = new RegExp(OPENING);
  let code = '';
  for (let match = opening.exec(source); match; match = opening.exec(source)) {
    const end = endOf(source, match);
    code += source.slice(code.length, match.index) + ' '.repeat(end - match.index);
    opening.lastIndex = end;
  }
  return code + source.slice(code.length);
}

function endOf(source: string, { 0: token, 1: hashes, index }: RegExpExecArray): number {
  const start = index + token.length;
  if (hashes !== undefined) {
    const close = source.indexOf(`"${hashes}`, start);
    return close < 0 ? source.length : close + 1 + hashes.length;
  }
  if (token !== '"' && token !== '/*') return start;
  const marks = token === '"' ? /\\.|"/gs : /\/\*|\*\//g;
  marks.lastIndex = start;
  let depth = 1;
  for (let mark = marks.exec(source); mark; mark = marks.exec(source)) {
    if (mark[0] === '/*') depth++;
    else if (!mark[0].startsWith('\\') && --depth === 0) return marks.lastIndex;
  }
  return source.length;
}

/** The file's outermost items that exist only for tests, each with all of its attributes. */
export function testItems(source: string): { start: number; end: number }[] {
  const code = codeOnly(source);
  const items: { start: number; end: number }[] = [];
  let depth = 0;
  let start: number | undefined;
  let forTests = false;
  for (const { 0: token, index } of code.matchAll(/#\[|[{}[\]();]/g)) {
    if (token === '#[' && depth === 0) {
      start ??= index;
      forTests ||= TEST_ATTRIBUTE.test(code.slice(index, index + 80));
    }
    if (/[{[(]/.test(token)) depth++;
    else if (token !== ';') depth = Math.max(0, depth - 1);
    if (depth > 0 || (token !== '}' && token !== ';')) continue;
    // `use a::{b};` ends at its semicolon.
    if (token === '}' && code[index + 1] === ';') continue;
    if (forTests && start !== undefined) items.push({ start, end: index + 1 });
    start = undefined;
    forTests = false;
  }
  return items;
}

/** The code of `source` with the tests of `donor`. It is `source` itself when their tests are the same. */
export function withTestsOf(source: string, donor: string): string {
  const own = testItems(source);
  const wanted = testItems(donor).map(({ start, end }) => donor.slice(start, end));
  if (own.map(({ start, end }) => source.slice(start, end)).join('\n') === wanted.join('\n')) return source;
  const code = [...own, { start: source.length }].map(({ start }, i) => source.slice(own[i - 1]?.end ?? 0, start));
  return `${[code.join('').trimEnd(), ...wanted].join('\n\n')}\n`;
}
