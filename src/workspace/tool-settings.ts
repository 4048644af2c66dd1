import { readFileSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { MIRROR_VARIABLE, withoutLogins } from './environment.ts';
import type { Env } from './git.ts';
import { PROXY_PORT } from './network.ts';
import { which } from './toolchains.ts';

export interface ToolSettings {
  /** Files as the sandbox sees them, by path. */
  files: Map<string, string>;
  /** URLs of the registries that the runner's own settings name. The repository's settings have no say in this. */
  mirrors: string[];
  /** A proxy that only a package manager's settings name. */
  proxy: string | undefined;
}

interface Source {
  home: string;
  env: Env;
  secrets: (text: string) => boolean;
}

const SECRET_KEY = /token|passw|passphrase|secret|auth|credential|key|user|email|otp|client-cert/i;
const PROXY_KEY = /^\s*"?(https?[-_]?)?proxy"?\s*[\s=:]/i;
const URLS = /\bhttps?:\/\/[^\s"'<>,|\]]+/g;

function textOf(path: string): string | undefined {
  try {
    return statSync(path).isFile() ? readFileSync(path, 'utf8') : undefined;
  } catch {
    return undefined;
  }
}

/** Whether a line of an ini, TOML or YAML file sets a login, at its start or inside an inline table. */
function setsLogin(line: string): boolean {
  const keys = line.replace(URLS, '').split(/[{,]/);
  return keys.some((part) =>
    SECRET_KEY.test(/^\s*[^\s=]*/.exec(part)?.[0].replace(/^\s*(\[.*|"?@[\w.-]+:)/, '') ?? ''),
  );
}

/** A settings file without its comments, logins and proxies. */
export function withoutCredentials(text: string, secrets: Source['secrets']): string {
  const lines = withoutLogins(text).split(/\r?\n/);
  const isKept = (line: string) =>
    !/^\s*[#;]/.test(line) && !PROXY_KEY.test(line) && !setsLogin(line) && !secrets(line);
  return lines.filter(isKept).join('\n');
}

function mavenSettings(original: string, secrets: Source['secrets']): string {
  const text = withoutLogins(original).replace(/<!--.*?-->|<properties>.*?<\/properties>/gs, '');
  const kept = text.match(/<(mirrors|profiles|activeProfiles|pluginGroups)>.*?<\/\1>/gs) ?? [];
  const proxies = ['http', 'https'].map(
    (protocol) =>
      `<proxy><id>sandbox-${protocol}</id><protocol>${protocol}</protocol><host>127.0.0.1</host><port>${PROXY_PORT}</port><nonProxyHosts>localhost|127.0.0.1</nonProxyHosts></proxy>`,
  );
  const sections = [...kept.filter((section) => !secrets(section)), `<proxies>${proxies.join('')}</proxies>`];
  return `<settings>\n${sections.join('\n')}\n</settings>\n`;
}

const GRADLE_PROPERTIES = ['http', 'https']
  .map((protocol) => `systemProp.${protocol}.proxyHost=127.0.0.1\nsystemProp.${protocol}.proxyPort=${PROXY_PORT}\n`)
  .join('');

const GIT_CONFIG = `[user]
\tname = Goalpost
\temail = goalpost@users.noreply.github.com
[safe]
\tdirectory = *
`;

const LFS_CONFIG = `[filter "lfs"]
\tprocess = git-lfs filter-process
[lfs]
\tskipdownloaderrors = true
`;

export function readToolSettings({ home, env, secrets }: Source, options: { lfs: boolean }): ToolSettings {
  const cargo = env.CARGO_HOME ?? join(home, '.cargo');
  const inHome = [
    ...['.npmrc', '.yarnrc', '.yarnrc.yml', '.config/pnpm/rc', '.pip/pip.conf', '.config/pip/pip.conf'],
    ...['.config/uv/uv.toml', '.config/go/env', '.condarc', '.gemrc', '.tool-versions', '.config/mise/config.toml'],
  ];
  const node = which('node', env);
  const paths = [
    ...(node ? [join(realpathSync(node), '../../etc/npmrc')] : []),
    ...inHome.map((name) => join(home, name)),
    ...['config.toml', 'config'].map((name) => join(cargo, name)),
    ...['/etc/npmrc', '/etc/pip.conf', '/etc/uv/uv.toml'],
  ];
  // setup-node, for one, keeps its file outside the home folder and names it in a variable.
  const named = new Map([
    [join(home, '.npmrc'), env.NPM_CONFIG_USERCONFIG ?? env.npm_config_userconfig],
    [join(home, '.config/pip/pip.conf'), env.PIP_CONFIG_FILE],
  ]);
  const files = new Map<string, string>();
  let proxy: string | undefined;
  for (const path of paths) {
    const text = textOf(named.get(path) ?? path);
    if (text === undefined) continue;
    files.set(path, withoutCredentials(text, secrets));
    proxy ??= text.split('\n').flatMap((line) => (PROXY_KEY.test(line) && line.match(URLS)) || [])[0];
  }
  const maven = join(home, '.m2/settings.xml');
  files.set(maven, mavenSettings(textOf(maven) ?? '', secrets));
  const mvn = which('mvn', env);
  const shipped = mvn && join(realpathSync(mvn), '../../conf/settings.xml');
  const text = shipped && textOf(shipped);
  if (shipped && text) files.set(shipped, mavenSettings(text, secrets));
  const variables = Object.entries(env).flatMap(([name, value]) => (MIRROR_VARIABLE.test(name) ? [value] : []));
  const urls = withoutLogins([...files.values(), ...variables].join('\n')).match(URLS) ?? [];
  // Maven blocks plain HTTP with a mirror at this address.
  const mirrors = urls.filter((url) => !url.startsWith('http://0.0.0.0'));

  const toolchains = join(home, '.m2/toolchains.xml');
  const jdks = textOf(toolchains);
  if (jdks && !secrets(jdks)) files.set(toolchains, jdks);
  files.set(join(env.GRADLE_USER_HOME ?? join(home, '.gradle'), 'gradle.properties'), GRADLE_PROPERTIES);
  files.set(join(home, '.gitconfig'), GIT_CONFIG + (options.lfs ? LFS_CONFIG : ''));
  return { files, mirrors, proxy };
}
