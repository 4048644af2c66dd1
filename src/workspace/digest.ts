import { existsSync } from 'node:fs';
import { basename, delimiter, dirname, join } from 'node:path';
import { tagged } from '../text/clean.ts';
import { clip } from '../text/clip.ts';
import type { Env, Git } from './git.ts';
import { stepsOf, type WorkflowFile } from './workflows.ts';

type File = WorkflowFile;

/** What the models and the report need to know of a repository, in bounded size. */
export interface Survey {
  digest: string;
  instructions: File[];
  named: File[];
  workflows: WorkflowFile[];
  template?: string;
}

export interface SurveyOptions {
  git: Git;
  commit: string;
  /** The commit to take instructions from. For a fork's code this is the base branch. */
  trusted: string;
  request: string;
  root: string;
  env: Env;
}

const MANIFEST =
  /^(package\.json|deno\.jsonc?|pyproject\.toml|setup\.cfg|tox\.ini|noxfile\.py|requirements[\w-]*\.txt|Cargo\.toml|go\.mod|pom\.xml|build\.gradle(\.kts)?|Gemfile|Rakefile|composer\.json|mix\.exs|CMakeLists\.txt|Makefile|[Jj]ustfile)$/;
const TEMPLATE = /^(\.github\/|docs\/)?pull_request_template\.(md|txt)$/i;
const WORKFLOW = /^\.github\/workflows\/[^/]+\.ya?ml$/;
const TOOLS =
  'node npm pnpm yarn bun deno python python3 pip uv poetry pytest tox ruff mypy go golangci-lint cargo java mvn gradle ruby bundle php composer dotnet make cmake gcc clang just rg jq psql';
/** A larger file is data, and is not loaded for the sake of its first lines. */
const MAX_BYTES = 2 * 2 ** 20;
const INSTALLED = ['node_modules', '.venv', 'venv', 'vendor', 'target'];

export async function survey({ git, commit, trusted, request, root, env }: SurveyOptions): Promise<Survey> {
  // Names alone: the blobs' ids of 50,000 files would cost 15 MB more.
  const pathsOf = (tree: string): Promise<string[]> => git.list(['ls-tree', '-r', '-z', '--name-only', tree]);
  const paths = await pathsOf(commit);
  const rulePaths = trusted === commit ? paths : await pathsOf(trusted);
  const pick = (pattern: RegExp): string[] => rulePaths.filter((path) => pattern.test(path));
  const depth = (path: string): number => path.split('/').length;
  const manifestPaths = paths
    .filter((path) => MANIFEST.test(basename(path)) && depth(path) <= 3)
    .sort((a, b) => depth(a) - depth(b));
  const [manifests, contributing, instructions, named, workflows, templates] = await Promise.all([
    read(git, commit, manifestPaths.slice(0, 8), { each: 4000, all: 10_000 }),
    read(git, trusted, pick(/^(\.github\/|docs\/)?CONTRIBUTING\.md$/i), { each: 4000, all: 4000 }),
    read(git, trusted, pick(/^(AGENTS|(\.claude\/)?CLAUDE)\.md$/i), { each: 30_000, all: 40_000 }),
    read(git, commit, namedIn(request, paths), { each: 12_000, all: 30_000 }),
    read(git, trusted, pick(WORKFLOW).slice(0, 200), { each: 200_000, all: 2_000_000 }),
    read(git, trusted, pick(TEMPLATE), { each: 8000, all: 8000 }),
  ]);
  const folders = (env.PATH ?? '').split(delimiter);
  const tools = TOOLS.split(' ').filter((tool) => folders.some((folder) => existsSync(join(folder, tool))));
  const installed = INSTALLED.filter((name) => existsSync(join(root, name)));
  const digest = [
    tagged('layout', layout(paths)),
    ...[...manifests, ...contributing].map(({ path, text }) => tagged('file', text, { path })),
    workflows.length > 0 && tagged('workflow_steps', showSteps(workflows)),
    `Tools installed: ${tools.join(', ')}. Dependency folders present: ${installed.join(', ') || 'none'}.`,
  ];
  return {
    digest: digest.filter(Boolean).join('\n\n'),
    instructions,
    named,
    workflows,
    template: templates[0]?.text.replaceAll('\r\n', '\n'),
  };
}

/** Those of the paths that are regular files, with their blobs. */
async function filesOf(git: Git, commit: string, paths: string[]): Promise<Map<string, string>> {
  const files = new Map<string, string>();
  for (const entry of await git.list(['ls-tree', '-z', commit, '--', ...paths])) {
    const tab = entry.indexOf('\t');
    if (entry.startsWith('100')) files.set(entry.slice(tab + 1), entry.slice('100644 blob '.length, tab));
  }
  return files;
}

async function read(git: Git, commit: string, wanted: string[], room: { each: number; all: number }): Promise<File[]> {
  if (wanted.length === 0) return [];
  const files = await filesOf(git, commit, wanted);
  const paths = wanted.filter((path) => files.has(path));
  if (paths.length === 0) return [];
  const idsOf = (some: string[]): string[] => some.map((path) => files.get(path) as string);
  const sizes = await git.run(['cat-file', '--batch-check=%(objectsize)'], { input: `${idsOf(paths).join('\n')}\n` });
  const small = sizes.split('\n').flatMap((size, index) => (Number(size) <= MAX_BYTES ? (paths[index] as string) : []));
  const blobs = small.length > 0 ? await git.blobs(idsOf(small)) : [];
  let left = room.all;
  return small.flatMap((path, index) => {
    const blob = blobs[index];
    if (!blob || blob.subarray(0, 8000).includes(0) || left <= 0) return [];
    const text = clip(new TextDecoder().decode(blob.subarray(0, room.each * 4)), Math.min(room.each, left));
    left -= text.length;
    return [{ path, text }];
  });
}

/** Files that the text names by their path, by a link or stack frame that ends in it, or by a name that only one has. */
export function namedIn(text: string, paths: string[]): string[] {
  const byName = new Map<string, string[]>();
  const words = text.replaceAll('\\', '/').split(/[\s`'"()<>[\]{},;:#*]+|[，。、：「」（）]/u);
  // Scripts without spaces run straight into a path.
  const tokens = [...new Set([...words, ...(text.match(/[\w./-]+/g) ?? [])])]
    .map((word) => word.replace(/[.!?]$/, ''))
    .filter((word) => /[./]|^[A-Z]/.test(word));
  for (const token of tokens) byName.set(basename(token), []);
  for (const path of paths) byName.get(basename(path))?.push(path);
  const found = tokens.flatMap((token) => {
    const alike = byName.get(basename(token)) ?? [];
    const whole = alike.filter((path) => `/${token}`.endsWith(`/${path}`)).sort((a, b) => b.length - a.length);
    const partial = alike.filter((path) => path.endsWith(`/${token}`));
    return whole[0] ?? (partial.length === 1 ? partial : []);
  });
  return [...new Set(found)].slice(0, 6);
}

/** The top two levels: a few names from each folder, and how many files it holds. */
function layout(paths: string[]): string {
  const folders = new Map<string, { count: number; names: string[] }>();
  for (const path of paths) {
    const folder = dirname(path).split('/').slice(0, 2).join('/');
    const entry = folders.get(folder) ?? { count: 0, names: [] };
    folders.set(folder, entry);
    entry.count += 1;
    if (entry.names.length < (folder === '.' ? 50 : 4))
      entry.names.push(folder === '.' ? path : path.slice(folder.length + 1));
  }
  const rows = [...folders].sort(([a], [b]) => a.split('/').length - b.split('/').length || a.length - b.length);
  const show = ([folder, { count, names }]: (typeof rows)[number]): string =>
    `${folder}/: ${names.join(' ')}${count > names.length ? ` … (${count} files)` : ''}`;
  return clip(rows.map(show).join('\n'), 4000);
}

function showSteps(workflows: WorkflowFile[]): string {
  const steps = workflows
    .flatMap(stepsOf)
    .filter(({ run, uses }) => run || !/^actions\/(checkout|cache|\w+-artifact)/.test(uses ?? ''));
  const lines = steps
    .sort((a, b) => Number(b.isCi) - Number(a.isCi))
    .map(
      ({ path, job, run, uses, folder }) =>
        `${basename(path)} ${job}${folder ? ` (in ${folder})` : ''}: ${clip(run ?? `uses ${uses}`, 500)}`,
    );
  return clip(lines.join('\n'), 8000);
}

export async function recentSubjects(git: Git, commit: string): Promise<string[]> {
  const subjects = await git.run(['rev-list', '--no-merges', '--no-commit-header', '--format=%s', '-n', '8', commit]);
  return subjects
    .split('\n')
    .filter(Boolean)
    .map((subject) => clip(subject, 200));
}
