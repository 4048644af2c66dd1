import { basename } from 'node:path/posix';
import { isDeepStrictEqual } from 'node:util';
import { parse as parseToml, stringify as stringifyToml } from 'smol-toml';

type Table = Record<string, unknown>;

export const INSTALL_HOOK = /^(?:(?:pre|post)?(?:install|prepare)|prepublish|dependencies)$/;
const NPM_DEPENDENCIES = /^(?:(?:dev|peer|optional|bundled?)?dependencies|overrides|resolutions)$/i;
const NPM_PRODUCT =
  /^(?:name|version|description|keywords|license|author|contributors|repository|homepage|bugs|funding|private|type|main|module|browser|types|typings|typesVersions|exports|imports|files|bin|man|engines|os|cpu|sideEffects|publishConfig|peerDependenciesMeta|workspaces)$/;
/** A dependency that is not the registry's package of that name. */
const REDIRECT = /^(?:file:|link:|portal:|patch:|npm:|git|https?:|\.{0,2}\/|[\w-]+\/)/;
const PYTHON_PACKAGING = /^(?:poetry|uv|pdm|setuptools(?:_scm)?|flit|maturin|hatch)$/;

const table = (value: unknown): Table => (typeof value === 'object' && value !== null ? (value as Table) : {});
const at = (root: unknown, path: string[]): unknown => path.reduce((value, key) => table(value)[key], root);
const keys = (path: string[], ...roots: Table[]) => [
  ...new Set(roots.flatMap((root) => Object.keys(table(at(root, path))))),
];
const dotted = (...paths: string[]) => paths.map((path) => path.split('.'));

interface Format {
  parse(text: string): Table;
  print(data: Table, like: string): string;
  /** Where it says what to install. */
  dependencies(data: Table): string[][];
  /** Where it makes an install run code. */
  hooks(before: Table, after: Table): string[][];
  /** Where it says how the checks run, or swaps a dependency for other code. */
  definitions(before: Table, after: Table): string[][];
}

const json = {
  parse: (text: string) => table(JSON.parse(text.replace(/^\uFEFF/, ''))),
  print: (data: Table, like: string) => `${JSON.stringify(data, null, /^[ \t]+/m.exec(like)?.[0] ?? 2)}\n`,
};
const isDownloaded = (entry: unknown) => /^https?:/.test(String(table(entry).resolved ?? 'https:'));
const toml = { parse: (text: string) => parseToml(text) as Table, print: (data: Table) => `${stringifyToml(data)}\n` };

const FORMATS: Record<string, Format> = {
  'package.json': {
    ...json,
    dependencies: (data) => [
      ...dotted('workspaces', 'pnpm'),
      ...keys([], data).flatMap((key) => (NPM_DEPENDENCIES.test(key) ? [[key]] : [])),
    ],
    hooks: (before, after) => [
      ['gypfile'],
      ...keys(['scripts'], before, after).flatMap((name) => (INSTALL_HOOK.test(name) ? [['scripts', name]] : [])),
    ],
    definitions: (before, after) => [
      ...keys([], before, after)
        .filter((key) => !NPM_PRODUCT.test(key) && !NPM_DEPENDENCIES.test(key) && key !== 'pnpm')
        .map((key) => [key]),
      ...shrunk(before, after, ['workspaces']),
      ...dotted('pnpm.patchedDependencies'),
      ...redirected(before, after),
    ],
  },
  'package-lock.json': {
    ...json,
    dependencies: () => [['packages']],
    hooks: () => [],
    definitions: (before, after) =>
      keys(['packages'], before)
        .map((name) => ['packages', name])
        .filter((path) => isDownloaded(at(before, path)) && at(after, path) && !isDownloaded(at(after, path))),
  },
  'pyproject.toml': {
    ...toml,
    dependencies: () =>
      dotted(
        ...['project.dependencies', 'project.optional-dependencies', 'dependency-groups', 'tool.uv'],
        ...['tool.poetry.dependencies', 'tool.poetry.dev-dependencies', 'tool.poetry.group'],
        'tool.pdm.dev-dependencies',
      ),
    hooks: () =>
      dotted(
        ...['build-system.backend-path', 'project.entry-points.pytest11', 'tool.poetry.plugins.pytest11'],
        ...['tool.poetry.build', 'tool.hatch.build.hooks', 'tool.setuptools.cmdclass'],
      ),
    definitions: (before, after) => [
      ...dotted('tool.pdm.scripts', 'tool.hatch.envs'),
      ...keys(['tool'], before, after).flatMap((name) => (PYTHON_PACKAGING.test(name) ? [] : [['tool', name]])),
    ],
  },
  'Cargo.toml': {
    ...toml,
    dependencies: () =>
      dotted('dependencies', 'dev-dependencies', 'build-dependencies', 'target', 'workspace.dependencies', 'patch'),
    hooks: () => [],
    definitions: (before, after) => [
      ...dotted('test', 'bench', 'lints', 'profile', 'lib.test', 'lib.doctest', 'lib.harness', 'package.autotests'),
      ...dotted(
        'package.build',
        'patch',
        'replace',
        'workspace.lints',
        'workspace.exclude',
        'workspace.default-members',
      ),
      ...keys(['bin'], after).flatMap((i) => dotted(`bin.${i}.test`, `bin.${i}.harness`)),
      ...shrunk(before, after, ['workspace', 'members']),
      ...shrunk(before, after, ['features', 'default']),
    ],
  },
};

/** A list may grow, but what leaves it takes its tests along. */
function shrunk(before: Table, after: Table, path: string[]): string[][] {
  const [old = [], now = []] = [before, after].map((root) => Object.values(table(at(root, path))).flat());
  return old.every((item) => now.includes(item)) ? [] : [path];
}

/** Installed dependencies that now point at other code, and overrides that do. */
function redirected(before: Table, after: Table): string[][] {
  const sections = keys([], before, after).filter((key) => NPM_DEPENDENCIES.test(key));
  const known = new Set(sections.flatMap((section) => keys([section], before)));
  return [...sections.map((section) => [section]), ['pnpm', 'overrides']].flatMap((section) =>
    keys(section, after)
      .filter((name) => known.has(name) || /overrides|resolutions/.test(section.join()))
      .map((name) => [...section, name])
      .filter((path) => REDIRECT.test(String(at(after, path)))),
  );
}

const formatOf = (path: string) => (Object.hasOwn(FORMATS, basename(path)) ? FORMATS[basename(path)] : undefined);

function read(format: Format, text: string | undefined): Table | undefined {
  try {
    return text === undefined ? {} : format.parse(text);
  } catch {
    return undefined;
  }
}

/** A value that differs between two versions of a file only if what they install does. */
export function dependenciesOf(path: string, text: string | undefined): unknown {
  const format = formatOf(path);
  const data = format && read(format, text);
  if (format && data) {
    const present = format.dependencies(data).filter((place) => at(data, place) !== undefined);
    return Object.fromEntries(present.map((place) => [place.join('.'), at(data, place)]));
  }
  return basename(path) === 'setup.cfg' ? sections(text ?? '').filter(isPackaging) : text;
}

function restoreData(format: Format, { before, after, hooksOnly }: Versions): string | undefined {
  const [old, now, data] = [before, after, after].map((text) => read(format, text));
  // A manifest that could not be read had no definitions, and one that cannot be read now defines nothing.
  if (!old || !now || !data) return after;
  for (const path of [...format.hooks(old, now), ...(hooksOnly ? [] : format.definitions(old, now))]) {
    const value = at(old, path);
    if (isDeepStrictEqual(value, at(data, path))) continue;
    let parent = data;
    for (const key of path.slice(0, -1)) {
      parent[key] = table(parent[key]);
      parent = parent[key] as Table;
    }
    if (value === undefined) delete parent[path.at(-1) as string];
    else parent[path.at(-1) as string] = value;
  }
  if (isDeepStrictEqual(data, now)) return after;
  return before !== undefined && isDeepStrictEqual(data, old) ? before : format.print(data, after);
}

const sections = (ini: string) => ini.split(/^(?=\[)/m).map((section) => `${section.trimEnd()}\n\n`);
const isPackaging = (section: string) => /^\[(?:metadata|options)/.test(section) && !/pytest11/.test(section);

function restoreIni({ before = '', after }: Versions): string {
  const [old = [], now = []] = [before, after].map((text) => sections(text).filter((part) => !isPackaging(part)));
  return isDeepStrictEqual(old, now) ? after : [...old, ...sections(after).filter(isPackaging)].join('');
}

function restorePom({ before = '', after }: Versions): string {
  const blocks = /<(profiles|build|reporting)>[\s\S]*?<\/\1>/g;
  const switches =
    /<(?![\w.-]{0,120}version>)([\w.-]{0,60}(?:skip|test|ignore|exclude|groups|argLine|fail)[\w.-]{0,60})>[^<]*<\/\1>/gi;
  const split = (pom: string) => ({
    blocks: pom.match(blocks) ?? [],
    switches: pom.replace(blocks, '').match(switches) ?? [],
    rest: pom.replace(blocks, '').replace(switches, ''),
  });
  const [old, now] = [split(before), split(after)];
  if (isDeepStrictEqual([old.blocks, old.switches], [now.blocks, now.switches])) return after;
  const rest = now.rest.includes('</properties>')
    ? now.rest
    : now.rest.replace('</project>', '<properties></properties></project>');
  return rest
    .replace('</properties>', (end) => old.switches.join('\n') + end)
    .replace('</project>', (end) => old.blocks.join('\n') + end);
}

/** `ignore` takes packages out of `./...`, and a `replace` with a folder swaps a dependency for other code. */
function restoreGo({ before = '', after }: Versions): string {
  const directives = /^[ \t]*(?:ignore|replace)\b[ \t]*(?:\([^)]*\)|.*)/gm;
  const defines = (directive: string) => /^\s*ignore|=>\s*"?[./]/.test(directive);
  const [old = [], now = []] = [before, after].map((text) => text.match(directives)?.filter(defines) ?? []);
  if (isDeepStrictEqual(old, now)) return after;
  return [after.replace(directives, (directive) => (defines(directive) ? '' : directive)), ...old, ''].join('\n');
}

const GRADLE_DEPENDENCY =
  /^\s*(?:\w*(?:implementation|api|compileOnly|runtimeOnly|annotationProcessor)|kapt|ksp)[\s(]+(?:(?:platform|project|kotlin)\()?(?:["'][^"'$]*["']|libs\.[\w.]+)\)*\s*$/i;
const PYTHON_DATA =
  /^\s*(?:(?:install_requires|tests_require|extras_require|version)\s*=)?(?:[\s,:[\]{}]|"[^"]*"|'[^']*')*$/;

/** A manifest that is a program is kept if only lines of plain data differ. */
function differsOnlyIn(data: RegExp, before: string, after: string): boolean {
  const code = (text: string) => text.split('\n').filter((line) => !data.test(line.trim()));
  return isDeepStrictEqual(code(before), code(after));
}

function restoreGradle({ before, after }: Versions): string {
  if (before === undefined || differsOnlyIn(GRADLE_DEPENDENCY, before, after)) return after;
  const added = after.split('\n').filter((line) => GRADLE_DEPENDENCY.test(line) && !before.includes(line));
  return added.length === 0 ? before : `${before}\ndependencies {\n${added.join('\n')}\n}\n`;
}

interface Versions {
  before: string | undefined;
  after: string;
  /** Put back only what an install would run. */
  hooksOnly: boolean;
}

/** For a manifest, what gives its new text with the original definitions. Undefined text removes the file. */
export function restorerFor(path: string): ((versions: Versions) => string | undefined) | undefined {
  const name = basename(path);
  const format = formatOf(path);
  if (format) return (versions) => restoreData(format, versions);
  if (name === 'setup.py') {
    return ({ before, after }) => (before !== undefined && differsOnlyIn(PYTHON_DATA, before, after) ? after : before);
  }
  const others: [RegExp, (versions: Versions) => string][] = [
    [/^setup\.cfg$/, restoreIni],
    [/^pom\.xml$/, restorePom],
    [/^go\.(?:mod|work)$/, restoreGo],
    [/^build\.gradle(?:\.kts)?$/, restoreGradle],
  ];
  const restore = others.find(([pattern]) => pattern.test(name))?.[1];
  return restore && ((versions) => (versions.hooksOnly ? versions.after : restore(versions)));
}
