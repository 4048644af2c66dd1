import { accessSync, constants, existsSync, readdirSync, realpathSync } from 'node:fs';
import { basename, delimiter, dirname, isAbsolute, join, resolve } from 'node:path';
import { FOLDER_VARIABLES } from './environment.ts';
import type { Env } from './git.ts';

// Only listed folders of the home folder are shared: tools keep their tokens right beside these.
const TOOLCHAINS = [
  ...['.nvm', '.fnm', '.volta', '.bun', '.deno', '.yarn/berry', 'setup-pnpm', '.npm-global', '.pyenv', '.rustup'],
  ...['.rbenv', '.rvm', '.rubies', '.gem/ruby', '.sdkman/candidates', '.asdf', '.jdks', '.dotnet/tools', '.ghcup'],
  ...['.virtualenvs', '.conda/envs', 'miniconda3', 'miniforge3', 'anaconda3', '.nix-profile', 'sdk'],
  ...['.local/bin', '.local/lib', '.local/pipx', '.local/share/pipx', '.local/share/pypoetry', '.local/share/fnm'],
  ...['.local/share/uv/python', '.local/share/uv/tools', '.local/share/mise', '.local/share/virtualenvs'],
  ...['.local/share/gem/ruby', '.local/share/pnpm', '.cache/ms-playwright', '.cache/puppeteer', '.cache/Cypress'],
];
const CACHES = [
  ...['.npm/_cacache', '.npm/_npx', '.pnpm-store', '.m2/repository', '.m2/wrapper', '.ivy2/cache', '.nuget/packages'],
  ...['.cache/pip', '.cache/uv', '.cache/pypoetry', '.cache/yarn', '.cache/pnpm', '.cache/node', '.cache/node-gyp'],
  ...['.cache/go-build', '.cache/golangci-lint', '.cache/pre-commit', '.cache/composer', '.cache/coursier'],
  ...['.cache/deno', '.cache/ccache', '.pub-cache/hosted', '.mix/archives', '.hex/packages'],
];

export const isWithin = (path: string, dir: string): boolean => path === dir || path.startsWith(join(dir, '/'));

export const pathOf = (env: Env): string[] => (env.PATH ?? '').split(delimiter).filter(isAbsolute);

export function which(program: string, env: Env): string | undefined {
  return pathOf(env)
    .map((dir) => join(dir, program))
    .find((path) => may(path, constants.X_OK));
}

export function may(path: string, mode: number): boolean {
  try {
    accessSync(path, mode);
    return true;
  } catch {
    return false;
  }
}

/** The installation that a folder of programs belongs to: its parent, if that is where its libraries are. */
function installationOf(bin: string, home: string): string {
  const parent = dirname(bin);
  const isShared = [home, join(home, '.local'), '/'].includes(parent) || existsSync(join(parent, '.git'));
  const hasLibraries = ['lib', 'libexec'].some((name) => existsSync(join(parent, name)));
  return basename(bin) === 'bin' && hasLibraries && !isShared ? parent : bin;
}

/** Folders with what earlier steps installed and downloaded. */
export function toolFolders(env: Env, home: string): { toolchains: string[]; caches: string[] } {
  const cargo = env.CARGO_HOME ?? join(home, '.cargo');
  const gradle = env.GRADLE_USER_HOME ?? join(home, '.gradle');
  const go = (env.GOPATH ?? join(home, 'go')).split(delimiter);
  const named = Object.entries(env).filter(([name]) => FOLDER_VARIABLES.includes(name.toUpperCase()));
  const valuesOf = (caches: boolean) =>
    named
      .filter(([name]) => /CACHE(_DIR|_FOLDER)?$|TARGET|PACKAGES/i.test(name.replace('TOOL_CACHE', '')) === caches)
      .map(([, value = '']) => value);
  const usable = (paths: string[]) =>
    paths.filter((path) => isAbsolute(path) && may(path, constants.R_OK | constants.X_OK)).map((path) => resolve(path));
  const programs = usable(pathOf(env));
  // A virtual environment's Python is a link into the installation that made it.
  const linked = ['python3', 'node', 'java']
    .flatMap((name) => which(name, env) ?? [])
    .map((path) => dirname(realpathSync(path)));
  return {
    toolchains: usable([
      ...TOOLCHAINS.map((name) => join(home, name)),
      ...valuesOf(false),
      ...[...programs, ...linked].map((dir) => installationOf(dir, home)),
      join(cargo, 'bin'),
    ]),
    caches: usable([
      ...CACHES.map((name) => join(home, name)),
      ...valuesOf(true),
      ...['registry', 'git'].map((name) => join(cargo, name)),
      ...['caches', 'wrapper', 'jdks'].map((name) => join(gradle, name)),
      ...go.map((dir) => join(dir, 'pkg')),
    ]),
  };
}

/** Where `pip install` and `npm install -g` write, for each installation on the path. */
export function installFolders(env: Env): string[] {
  return pathOf(env).flatMap((bin) => {
    const lib = join(bin, '../lib');
    const pythons = may(lib, constants.R_OK) ? readdirSync(lib).filter((name) => name.startsWith('python')) : [];
    const packages = pythons.flatMap((name) => [join(lib, name, 'site-packages'), join(lib, name, 'dist-packages')]);
    const others = ['share', 'share/man', 'share/man/man1', 'include', 'etc'].map((name) => join(bin, '..', name));
    return [resolve(bin), lib, join(lib, 'node_modules'), ...packages, ...others].filter((dir) =>
      may(dir, constants.W_OK),
    );
  });
}
