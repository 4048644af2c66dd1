import { Fault } from '../goal/errors.ts';
import type { Env } from './git.ts';

/** Variables that name a folder with a toolchain or a package cache. */
export const FOLDER_VARIABLES = [
  ...['RUNNER_TOOL_CACHE', 'AGENT_TOOLSDIRECTORY', 'JAVA_HOME', 'M2_HOME', 'MAVEN_HOME', 'GRADLE_HOME', 'ANDROID_HOME'],
  ...['ANDROID_SDK_ROOT', 'GOROOT', 'GOMODCACHE', 'GOCACHE', 'GOBIN', 'RUSTUP_HOME', 'CARGO_TARGET_DIR', 'PYENV_ROOT'],
  ...['VIRTUAL_ENV', 'CONDA', 'CONDA_PREFIX', 'PIPX_HOME', 'PIPX_BIN_DIR', 'PIP_CACHE_DIR', 'PIP_FIND_LINKS'],
  ...['UV_CACHE_DIR', 'UV_PYTHON_INSTALL_DIR', 'UV_TOOL_DIR', 'UV_PROJECT_ENVIRONMENT', 'POETRY_HOME', 'NVM_DIR'],
  ...['VOLTA_HOME', 'PNPM_HOME', 'COREPACK_HOME', 'BUN_INSTALL', 'DENO_DIR', 'YARN_CACHE_FOLDER', 'NPM_CONFIG_CACHE'],
  ...['PLAYWRIGHT_BROWSERS_PATH', 'GEM_HOME', 'RBENV_ROOT', 'BUNDLE_PATH', 'DOTNET_ROOT', 'NUGET_PACKAGES'],
  ...['ASDF_DATA_DIR', 'MISE_DATA_DIR', 'SDKMAN_DIR', 'FLUTTER_ROOT', 'HOMEBREW_PREFIX'],
];

/** Variables that name certificates to trust. */
export const CERTIFICATE_VARIABLES = [
  ...['SSL_CERT_FILE', 'SSL_CERT_DIR', 'NODE_EXTRA_CA_CERTS', 'REQUESTS_CA_BUNDLE', 'CURL_CA_BUNDLE', 'PIP_CERT'],
  ...['GIT_SSL_CAINFO', 'CARGO_HTTP_CAINFO', 'NPM_CONFIG_CAFILE', 'NIX_SSL_CERT_FILE', 'BUNDLE_SSL_CA_CERT'],
];

/** Variables that name a package registry or its mirror. */
export const MIRROR_VARIABLE =
  /^(NPM_CONFIG_REGISTRY|YARN_(NPM_)?REGISTRY(_SERVER)?|COREPACK_NPM_REGISTRY|PIP_(EXTRA_)?INDEX_URL|PIP_FIND_LINKS|UV_((EXTRA_)?INDEX(_URL)?|DEFAULT_INDEX)|GOPROXY|GOSUMDB|CARGO_REGISTRIES_\w+_INDEX|RUSTUP_DIST_SERVER|MVNW_REPOURL|BUNDLE_MIRROR__\w+)$/i;

const LISTED = new Set([
  ...FOLDER_VARIABLES,
  ...CERTIFICATE_VARIABLES,
  ...['PATH', 'HOME', 'USER', 'LOGNAME', 'LANG', 'LANGUAGE', 'TZ', 'CI', 'RUNNER_OS', 'RUNNER_ARCH'],
  ...['CC', 'CXX', 'CFLAGS', 'CXXFLAGS', 'CPPFLAGS', 'LDFLAGS', 'CPATH', 'LIBRARY_PATH', 'LD_LIBRARY_PATH'],
  ...['PKG_CONFIG_PATH', 'CMAKE_PREFIX_PATH', 'SDKROOT', 'DEVELOPER_DIR', 'SYSTEMROOT', 'COMSPEC', 'PATHEXT'],
  ...['NODE_ENV', 'NODE_PATH', 'NODE_OPTIONS', 'NPM_CONFIG_PREFIX', 'COREPACK_INTEGRITY_KEYS', 'CHROME_BIN'],
  ...['PYTHONPATH', 'PYTHONHOME', 'PYTHONUNBUFFERED', 'PYTHONDONTWRITEBYTECODE', 'PYTHONLOCATION', 'PYENV_VERSION'],
  ...['PIP_TRUSTED_HOST', 'PIP_DEFAULT_TIMEOUT', 'PIP_BREAK_SYSTEM_PACKAGES', 'CONDA_DEFAULT_ENV'],
  ...['UV_PYTHON', 'UV_SYSTEM_PYTHON', 'UV_NATIVE_TLS', 'GEM_PATH', 'BUNDLE_GEMFILE', 'RBENV_VERSION'],
  ...['GOPATH', 'GOFLAGS', 'GOTOOLCHAIN', 'GOPRIVATE', 'GONOPROXY', 'GONOSUMDB', 'CGO_ENABLED'],
  ...['CARGO_HOME', 'CARGO_INCREMENTAL', 'RUSTUP_TOOLCHAIN', 'RUSTUP_AUTO_INSTALL', 'RUSTFLAGS', 'RUST_BACKTRACE'],
  'GRADLE_USER_HOME',
]);
const LISTED_FAMILY = /^(LC_[A-Z]+|JAVA_HOME_\d+_\w+|GOROOT_\d+_\w+|Python\d?_ROOT_DIR)$/;

/** Nobody is there to turn a page or to answer a prompt. */
const UNATTENDED = {
  TERM: 'dumb',
  PAGER: 'cat',
  GIT_PAGER: 'cat',
  GIT_EDITOR: 'true',
  GIT_TERMINAL_PROMPT: '0',
  DEBIAN_FRONTEND: 'noninteractive',
  COREPACK_ENABLE_DOWNLOAD_PROMPT: '0',
  PIP_DISABLE_PIP_VERSION_CHECK: '1',
  npm_config_update_notifier: 'false',
};

const HARNESS_OWN =
  /^((INPUT|ACTIONS|ANTHROPIC|STATE)_.*|(GITHUB|GH|GH_ENTERPRISE)_TOKEN|AWS_BEARER_TOKEN_BEDROCK|GITHUB_(ENV|PATH|OUTPUT|STATE|STEP_SUMMARY|ARTIFACTS.*))$/i;
const SHORTEST_KEY = 8;

export const isVariableName = (name: string): boolean => /^[A-Za-z_]\w*$/.test(name);

/** The text with the user and password taken out of every URL in it. */
export const withoutLogins = (text: string): string => text.replace(/:\/\/[^\s/]*@/g, '://');

function passed(env: Env, names: string[]): Env {
  const keys = Object.entries(env).flatMap(([name, value = '']) =>
    HARNESS_OWN.test(name) && /(KEY|TOKEN|BEDROCK)$/i.test(name) && value.trim().length >= SHORTEST_KEY
      ? [value.trim()]
      : [],
  );
  const entries = names.map((name) => {
    if (HARNESS_OWN.test(name) || keys.some((key) => env[name]?.includes(key))) {
      throw new Fault(
        `\`pass-env\` names ${name}, which holds one of Goalpost's own keys or gives control of the job. Code that a model wrote never gets those: take it out of \`pass-env\`.`,
        { shared: true },
      );
    }
    if (!isVariableName(name)) {
      throw new Fault(
        `\`pass-env\` takes names of variables, one a line, and "${name.split('=')[0]}${name.includes('=') ? '=…' : ''}" is not one. Set the value under the step's \`env\`, and list only its name.`,
        { shared: true },
      );
    }
    return [name, env[name]];
  });
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/** The variables that commands get: those that toolchains need, without logins, and those named in `pass-env`. */
export function scrubbed(env: Env, options: { passEnv: string[]; secrets: (text: string) => boolean }): Env {
  const listed = Object.entries(env)
    .filter(([name]) => LISTED.has(name.toUpperCase()) || LISTED_FAMILY.test(name) || MIRROR_VARIABLE.test(name))
    .flatMap(([name, value]) => (value === undefined ? [] : [[name, withoutLogins(value)] as const]))
    .filter(([, value]) => !options.secrets(value));
  const names = options.passEnv.map((name) => name.trim()).filter(Boolean);
  return { ...UNATTENDED, ...Object.fromEntries(listed), ...passed(env, names) };
}
