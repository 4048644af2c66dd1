import { basename } from 'node:path/posix';

const LOCK =
  /^(?:package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|(?:yarn|bun|deno|uv|poetry|pdm|Pipfile|Cargo|Gemfile|composer|flake|mix|pubspec)\.lock|go(?:\.work)?\.sum|gradle\.lockfile|packages\.lock\.json)$/;
const TEST_FOLDER =
  /(?:^|\/)(?:tests?|spec|e2e|testdata|test[-_](?:data|utils|helpers)|__(?:tests|mocks|snapshots|fixtures)__|src\/(?:\w+Test|testFixtures))\//;
const TEST_NAME =
  /[._-](?:test|spec|test-d|cy)\.[cm]?[jt]sx?$|^test(?:-.*)?\.[cm]?[jt]s$|^test_.*\.(?:py|rb|sh)$|_(?:test|spec)\.(?:py|go|rb|rs|sh|exs|cc?|cpp|dart)$|^(?:conftest|tests?)\.(?:py|rs)$|_tests\.rs$|\wTests?\.(?:java|kt|scala|groovy|cs|php|swift)$|\.bats$/;
const SNAPSHOT = /\.(?:snap|snapshot|ambr|golden)$|\.approved\.\w+$|(?:^|\/)__snapshots__\//;
const CODE =
  /\.(?:[cm]?[jt]sx?|vue|svelte|astro|pyi?|go|rs|java|kts?|scala|groovy|gradle|rb|rake|php|cs|swift|c|cc|cpp|h|hpp|sh|bash)$/;
const PROSE = /\.(?:md|mdx|markdown|rst|adoc)$|^(?:licen[cs]e|notice|authors|changelog|changes|readme)(?:\.txt)?$/i;

export const isLock = (path: string) => LOCK.test(basename(path));
export const isFixture = (path: string) =>
  /(?:^|\/)(?:testdata|__fixtures__|(?:tests?|spec|__tests__)\/(?:.*\/)?fixtures?)\//.test(path);
export const isSnapshot = (path: string) => SNAPSHOT.test(path);
export const hasTestName = (path: string) => TEST_NAME.test(basename(path));
export const isCode = (path: string) => CODE.test(path);
export const isDocument = (path: string) =>
  PROSE.test(basename(path)) || /(?:^|\/)docs?\/.*\.(?:txt|png|jpe?g|gif|svg)$/.test(path);

/** Tests, and what only tests read: their fixtures, mocks and snapshots. */
export function isTest(path: string): boolean {
  return TEST_FOLDER.test(path) || hasTestName(path) || isSnapshot(path);
}
