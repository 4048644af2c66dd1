/** The values of the expressions that can be known in advance, by lower-case name, such as `matrix.node`. */
export type Known = Map<string, string>;

type Entry = Record<string, unknown>;

const OTHER_SYSTEM = /windows|macos|darwin|\barm\b|arm64|aarch64/i;
const UNSTABLE = /nightly|beta|alpha|dev|pypy|graal|\bea\b|head|\btip\b|rc|^true$|\dt$/i;

const isEntry = (value: unknown): value is Entry => typeof value === 'object' && !!value && !Array.isArray(value);

export function isOtherSystem(value: unknown): boolean {
  return OTHER_SYSTEM.test(JSON.stringify(value ?? ''));
}

export function withValues(known: Known, prefix: string, value: unknown): Known {
  if (typeof value === 'string') return new Map([...known, [prefix.toLowerCase(), value]]);
  const parts = isEntry(value) ? Object.entries(value) : [];
  return parts.reduce((all, [key, part]) => withValues(all, `${prefix}.${key}`, part), known);
}

/** Of one matrix axis, the value for Linux and the newest stable release. */
function best<T>(values: T[]): T | undefined {
  const partsOf = (value: unknown): unknown[] => (isEntry(value) ? Object.values(value).flatMap(partsOf) : [value]);
  const linux = values.filter((value) => !isOtherSystem(value));
  const stable = linux.filter((value) => !partsOf(value).some((part) => UNSTABLE.test(String(part))));
  const pool = [stable, linux, values].find((some) => some.length > 0) ?? [];
  const versions = pool.every((value) => /^v?\d/.test(String(value)));
  if (versions) return pool.toSorted((a, b) => String(b).localeCompare(String(a), 'en', { numeric: true }))[0];
  return pool.find((value) => value === 'stable') ?? pool[0];
}

/** One job of a matrix, with what its `include` entries add to that job. */
export function oneOf(matrix: unknown): Entry {
  const { include, exclude: _exclude, ...axes } = isEntry(matrix) ? matrix : {};
  const entries = Array.isArray(include) ? include.filter(isEntry) : [];
  const lists = Object.entries(axes).filter((axis): axis is [string, unknown[]] => Array.isArray(axis[1]));
  if (lists.length === 0) return best(entries) ?? {};
  const chosen = Object.fromEntries(lists.map(([name, values]) => [name, best(values)]));
  const fits = (entry: Entry) =>
    Object.keys(entry).every(
      (name) => !(name in chosen) || JSON.stringify(entry[name]) === JSON.stringify(chosen[name]),
    );
  return Object.assign({}, ...entries.filter(fits), chosen);
}

const EXPRESSION = /\$\{\{([^{}]*)\}\}/g;
/** These mean the same in any workflow. */
const PORTABLE = /^(github\.(workspace|token)|runner\.\w+|vars\.\w+|secrets\.GITHUB_TOKEN)$/i;

function lookUp(term: string, known: Known): string | undefined {
  const name = term.trim();
  return /^'[^']*'$/.test(name) ? name.slice(1, -1) : known.get(name.replace(/\['([^']+)'\]/g, '.$1').toLowerCase());
}

/** The text with its expressions filled in, or undefined if one of them would not mean the same in another job. */
export function resolved(text: string, known: Known): string | undefined {
  const result = text.replace(EXPRESSION, (whole, inner: string) => {
    const values = inner.split('||').map((term) => lookUp(term, known));
    // Only a matrix value is known to be absent. Any other may be set when CI runs.
    const usable = /^\s*matrix\./.test(inner) ? values : values.slice(0, 1);
    return usable.find((value) => value !== undefined) ?? whole;
  });
  const rest = result.replace(EXPRESSION, (whole, inner: string) => (PORTABLE.test(inner.trim()) ? '' : whole));
  return rest.includes('${{') ? undefined : result;
}

function termHolds(term: string, known: Known): boolean {
  // No cache is restored here, so a step for a missed one runs.
  if (term.includes('cache-hit')) return /!/.test(term);
  const [, not, call = '', args = ''] = /^(!?)(startsWith|contains)\((.*)\)$/i.exec(term) ?? [];
  const sides = call ? args.split(',') : term.split(/[!=]=/);
  const [left, right] = sides.map((side) => lookUp(side, known)?.toLowerCase());
  if (sides.length === 1) return left !== undefined && !['', 'false'].includes(left);
  if (left === undefined || right === undefined) return false;
  if (call)
    return (call.toLowerCase() === 'contains' ? left.includes(right) : left.startsWith(right)) !== (not === '!');
  return (left === right) !== term.includes('!=');
}

/** Whether a step's `if` is surely true. It reads comparisons joined by `&&` and `||`; anything else counts as false. */
export function holds(condition: string, known: Known): boolean {
  const bare = condition.replace(/\$\{\{|\}\}/g, '');
  return bare.split('||').some((all) => all.split('&&').every((term) => termHolds(term.trim(), known)));
}
