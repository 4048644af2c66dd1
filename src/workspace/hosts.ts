import { BlockList, isIP } from 'node:net';
import { Fault } from '../goal/errors.ts';

const REGISTRIES = [
  ...['registry.npmjs.org', 'registry.npmjs.com', 'registry.yarnpkg.com', 'repo.yarnpkg.com', 'jsr.io', 'npm.jsr.io'],
  // node-gyp takes its headers from here.
  'nodejs.org',
  ...['pypi.org', 'pypi.python.org', 'files.pythonhosted.org', 'conda.anaconda.org', 'repo.anaconda.com'],
  ...['crates.io', 'index.crates.io', 'static.crates.io', 'static.rust-lang.org'],
  ...['proxy.golang.org', 'sum.golang.org'],
  ...['repo.maven.apache.org', 'repo1.maven.org', 'maven.google.com', 'repo.clojars.org', 'repo.scala-sbt.org'],
  ...['plugins.gradle.org', 'plugins-artifacts.gradle.org', 'services.gradle.org', 'downloads.gradle.org'],
  ...['rubygems.org', 'index.rubygems.org', 'api.nuget.org', 'globalcdn.nuget.org'],
  ...['packagist.org', 'repo.packagist.org', 'repo.hex.pm', 'builds.hex.pm', 'pub.dev'],
  ...['hackage.haskell.org', 'cran.r-project.org', 'cloud.r-project.org', 'cpan.metacpan.org'],
];

/** A host, `*.suffix` or `*`, and the one port that it is limited to. */
export interface HostRule {
  host: string;
  port?: number;
}

export interface HostPolicy {
  rules: HostRule[];
  /** Ports of this machine's loopback that appear on the sandbox's own. */
  localPorts: number[];
}

const NOT_PUBLIC = new BlockList();
for (const range of [
  ...['0.0.0.0/8', '10.0.0.0/8', '100.64.0.0/10', '127.0.0.0/8', '169.254.0.0/16', '172.16.0.0/12', '192.0.0.0/24'],
  ...['192.0.2.0/24', '192.168.0.0/16', '198.18.0.0/15', '198.51.100.0/24', '203.0.113.0/24', '224.0.0.0/3'],
  // Azure, where hosted runners live, answers its machines' own requests at this public-looking address.
  '168.63.129.16/32',
  // Teredo and 6to4 wrap an IPv4 address, which may be a private one.
  ...['2001::/23', '2001:db8::/32', '2002::/16'],
]) {
  const [address = '', bits] = range.split('/');
  NOT_PUBLIC.addSubnet(address, Number(bits), isIP(address) === 6 ? 'ipv6' : 'ipv4');
}

export function isPublicAddress(address: string): boolean {
  if (isIP(address) === 4) return !NOT_PUBLIC.check(address, 'ipv4');
  // Of IPv6, only 2000::/3 is routed.
  return isIP(address) === 6 && /^[23][0-9a-f]{3}:/i.test(address) && !NOT_PUBLIC.check(address, 'ipv6');
}

/** One spelling for each host: lower case, punycode, and addresses in their usual form, without brackets. */
export function canonicalHost(host: string): string | undefined {
  const url = `http://${isIP(host) === 6 ? `[${host}]` : host}`;
  const name = URL.canParse(url) ? new URL(url).hostname.replace(/^\[|[\].]$/g, '') : '';
  return isIP(name) || /^[\w-][\w.-]{0,252}$/.test(name) ? name : undefined;
}

export const isLoopback = (host: string): boolean =>
  ['localhost', '::1', '0.0.0.0'].includes(host) || (isIP(host) === 4 && host.startsWith('127.'));

/** Reads a host as people write it: bare, with a port, with a wildcard, or as a whole URL. */
export function parseHost(entry: string): HostRule | undefined {
  const text = entry.trim();
  if (text === '*') return { host: text };
  // A range of addresses, which would otherwise pass for one address and a path.
  if (/^[\d.]+\/\d+$/.test(text)) return undefined;
  const [authority = ''] = text.replace(/^[a-z][a-z0-9+.-]*:\/\//i, '').split(/[/?#]/, 1);
  const address = authority.slice(authority.lastIndexOf('@') + 1);
  const [, wildcard, name = address, digits] = /^(\*?\.)?([^:]+|\[.+\])(?::(\d+))?$/.exec(address) ?? [];
  const host = canonicalHost(name);
  const port = digits ? Number(digits) : { 'http:': 80, https: 443 }[isLoopback(host ?? '') ? text.slice(0, 5) : ''];
  if (!host || port === 0 || Number(port) > 65535) return undefined;
  return { host: wildcard ? `*.${host}` : host, ...(port ? { port } : {}) };
}

function allowedRule(entry: string): HostRule {
  const rule = parseHost(entry);
  if (rule && (rule.port || !isLoopback(rule.host))) return rule;
  const remedy = rule
    ? 'needs a port, as in `localhost:5432`'
    : 'is not a host. Write one a line, as `example.com`, `*.example.com`, `localhost:5432` or `*`';
  throw new Fault(`"${entry}" in \`allowed-hosts\` ${remedy}.`, { shared: true });
}

export function hostPolicy(options: { allowedHosts: string[]; mirrors: string[]; servicePorts: number[] }): HostPolicy {
  const web = (rule: HostRule) => (rule.port ? [rule] : [80, 443].map((port) => ({ ...rule, port })));
  const entries = options.allowedHosts.flatMap((line) => line.replace(/(^|\s)#.*/, '').split(/[\s,]+/)).filter(Boolean);
  const rules = [
    ...entries.map(allowedRule),
    ...[...REGISTRIES, ...options.mirrors].flatMap((entry) => parseHost(entry) ?? []).flatMap(web),
  ];
  const local = rules.flatMap(({ host, port }) => (isLoopback(host) && port ? [port] : []));
  return {
    rules: rules.filter(({ host }) => !isLoopback(host)),
    localPorts: [...new Set([...options.servicePorts, ...local])],
  };
}

export function matchesHost(rule: HostRule, host: string, port: number): boolean {
  const named = rule.host.startsWith('*.') ? host.endsWith(rule.host.slice(1)) : rule.host === host;
  return named && (rule.port ?? port) === port;
}

/** `public`: allowed by `*` alone, so only if its address turns out to be a public one. */
export function accessTo({ rules }: HostPolicy, host: string, port: number): 'named' | 'public' | 'refused' {
  if (rules.some((rule) => matchesHost(rule, host, port))) return 'named';
  const open = rules.some((rule) => rule.host === '*') && !isLoopback(host);
  return open && (!isIP(host) || isPublicAddress(host)) ? 'public' : 'refused';
}
