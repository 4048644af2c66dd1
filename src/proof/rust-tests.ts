/** Comments, strings and characters, in which a brace or an attribute means nothing. */
const OPENING = /\/\/[^\n]*|\/\*|\b[bc]?r(#*)"|"|'(?:\\[^\n][^'\n]{0,8}|[^'\\\n])'/gu;
const TEST_ATTRIBUTE = /^#\[\s*(?:cfg\s*\(\s*(?:all\s*\(\s*)?test\b|(?:\w+::)*(?:test|rstest|test_case)\b)/;
const DEEPEST_MODULE = 8;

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

interface Item {
  start: number;
  end: number;
  /** Set for a module that is not for tests, whose body the range is. Any other item exists only for tests. */
  module?: string;
}

/** The outermost test items, each with its attributes and doc comments, and the modules that may hold more. */
function itemsOf(source: string): Item[] {
  const code = codeOnly(source);
  const items: Item[] = [];
  let depth = 0;
  let open: { start?: number; forTests?: boolean; body?: { start: number; module: string } } = {};
  for (const { 0: token, 1: module, index } of code.matchAll(/#\[|\bmod\s+(\w+)\s*\{|[{}[\]();]/g)) {
    if (depth === 0 && token === '#[') {
      open.start ??= withDocComments(source, index);
      open.forTests ||= TEST_ATTRIBUTE.test(code.slice(index, index + 80));
    }
    if (depth === 0 && module) open.body = { start: index + token.length, module };
    if (/[{[(]/.test(token)) depth++;
    else if (token !== ';') depth = Math.max(0, depth - 1);
    // `use a::{b};` ends at its semicolon.
    if (depth > 0 || !(token === ';' || (token === '}' && code[index + 1] !== ';'))) continue;
    if (open.forTests) items.push({ start: open.start as number, end: index + 1 });
    else if (open.body) items.push({ ...open.body, end: index });
    open = {};
  }
  return items;
}

function withDocComments(source: string, index: number): number {
  const comments = /(?:^[ \t]*\/\/\/.*\r?\n)+[ \t]*(?![\s\S])/m.exec(source.slice(Math.max(0, index - 1000), index));
  return index - (comments?.[0].length ?? 0);
}

/** The code of `source` with the tests of `donor`. It is `source` itself when their tests are the same. */
export function withTestsOf(source: string, donor: string, depth = 0): string {
  const [own, given] = [itemsOf(source), itemsOf(donor)];
  const testsIn = (text: string, items: Item[]) =>
    items.flatMap(({ start, end, module }) => (module ? [] : text.slice(start, end)));
  const wanted = testsIn(donor, given);
  const same = testsIn(source, own).join('\n') === wanted.join('\n');
  const bodies = new Map(given.map(({ start, end, module }) => [module, donor.slice(start, end)]));
  let result = '';
  let at = 0;
  for (const { start, end, module } of own) {
    const text = source.slice(start, end);
    result += source.slice(at, start);
    if (module) result += depth < DEEPEST_MODULE ? withTestsOf(text, bodies.get(module) ?? '', depth + 1) : text;
    else if (same) result += text;
    at = end;
  }
  result += source.slice(at);
  return same ? result : `${[result.trimEnd(), ...wanted].join('\n\n')}\n`;
}
