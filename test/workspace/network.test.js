import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseEnvFile } from '../../src/workspace/exports.ts';
import { accessTo, canonicalHost, hostPolicy, isPublicAddress, parseHost } from '../../src/workspace/hosts.ts';
import { upstreamFor } from '../../src/workspace/network.ts';
import { withoutCredentials } from '../../src/workspace/tool-settings.ts';
import { listener, out, project, shell, writeFiles } from './fixture.js';

const node = (script) => `'${process.execPath}' --no-warnings -e "${script}"`;
const print = `r => { let s = r.statusCode + ' '; r.on('data', d => s += d).on('end', () => console.log(s)) }`;
const direct = (url) =>
  node(`http.get('${url}', { agent: new http.Agent() }, ${print}).on('error', e => console.log(e.code))`);
const proxied = (url) =>
  node(`http.get(process.env.http_proxy, { path: '${url}', agent: new http.Agent() }, ${print})`);

describe('from a sandbox', () => {
  test("services and listed ports are on its loopback, and the machine's other ports are not", async () => {
    const [service, listed, other] = [await listener('service'), await listener('listed'), await listener()];
    const { worker } = await project().open({
      servicePorts: [service.port],
      allowedHosts: [`http://LOCALHOST:${listed.port}/x`, '*'],
    });
    const view = await worker();
    expect(await out(view, direct(`http://localhost:${service.port}`))).toBe('200 service');
    expect(await out(view, direct(`http://127.0.0.1:${listed.port}`))).toBe('200 listed');
    expect(await out(view, direct(`http://127.0.0.1:${other.port}`))).toBe('ECONNREFUSED');
    for (const host of ['127.0.0.1', 'localhost', '2130706433', '[::ffff:127.0.0.1]']) {
      expect(await out(view, proxied(`http://${host}:${other.port}/`)), host).toMatch(/^403 /);
    }
    expect(other.requests).toEqual([]);
  });

  test("allowed hosts and mirrors go through the runner's proxy, and a refused one is named", async () => {
    const upstream = await listener('upstream');
    const repo = project({ '.npmrc': 'registry=http://repository.test/' });
    writeFiles(repo.home, { '.npmrc': 'registry=http://me:pw@mirror.test:8080/npm/' });
    const env = { http_proxy: `http://me:dummy-secret@127.0.0.1:${upstream.port}` };
    const { worker, workspace } = await repo.open({ env, allowedHosts: ['*.allowed.test'] });
    const view = await worker();
    const allowed = ['http://a.allowed.test/', 'http://mirror.test:8080/x'];
    for (const url of allowed) expect(await out(view, proxied(url))).toBe('200 upstream');
    const refused = await shell(view, proxied('http://repository.test/'));
    expect(refused.notes).toEqual([expect.stringContaining('add the line `repository.test` to `allowed-hosts`')]);
    expect((await shell(view, 'env')).output).not.toContain('dummy-secret');
    expect(workspace.refusedHosts()).toEqual(['repository.test']);
    expect(upstream.requests.map(({ url }) => url)).toEqual(allowed);
  });

  test('a server started in one command answers in the next, and in no other view', async () => {
    const { worker, proof, tree } = await project().open();
    const view = await worker();
    const serve = `for (const at of [8123, '/tmp/s.sock']) http.createServer((_, r) => r.end('dev')).listen(at)`;
    await shell(view, `${node(serve)} & until [[ -S /tmp/s.sock ]]; do sleep 0.05; done`);
    expect((await shell(view, direct('http://localhost:8123'))).output).toBe('200 dev');
    expect((await shell(view, node(`http.get({ socketPath: '/tmp/s.sock', agent: false }, ${print})`))).output).toBe(
      '200 dev',
    );
    expect(await out(await proof(tree), direct('http://127.0.0.1:8123'))).toBe('ECONNREFUSED');
  });
});

const policyOf = (...allowedHosts) => hostPolicy({ allowedHosts, mirrors: [], servicePorts: [] });

test.each([
  [' Example.COM.\r', { host: 'example.com' }],
  ['https://me:pw@example.com:8443/a?b#c', { host: 'example.com', port: 8443 }],
  ['*.example.com', { host: '*.example.com' }],
  ['.example.com', { host: '*.example.com' }],
  ['bücher.example', { host: 'xn--bcher-kva.example' }],
  ['[::1]:5432', { host: '::1', port: 5432 }],
  ['http://localhost/', { host: 'localhost', port: 80 }],
])('the host %j is read', (entry, rule) => {
  expect(parseHost(entry)).toEqual(rule);
});

test.each(['localhost', 'a*.example.com', 'example.com:99999', 'https://', '10.0.0.0/8'])(
  'the host %j is refused',
  (entry) => {
    expect(() => policyOf(entry)).toThrow('`allowed-hosts`');
  },
);

test.each([
  [[], 'registry.npmjs.org', 443, 'named'],
  [[], 'registry.npmjs.org', 22, 'refused'],
  [[], 'registry.npmjs.org.example.com', 443, 'refused'],
  [['a.test, b.test # why'], 'b.test', 5000, 'named'],
  [['*.a.test'], 'nota.test', 443, 'refused'],
  [['a.test:81'], 'a.test', 82, 'refused'],
  [['*'], 'a.test', 443, 'public'],
  [['*'], '0xa.1', 80, 'refused'],
  [['*', '10.0.0.1'], '10.0.0.1', 80, 'named'],
])('with %j, %s:%i is %s', (entries, host, port, access) => {
  expect(accessTo(policyOf(...entries), canonicalHost(host), port)).toBe(access);
});

test('only public addresses count as public', () => {
  const closed = [
    '127.0.0.2',
    '10.1.2.3',
    '172.31.0.1',
    '192.168.0.1',
    '169.254.169.254',
    '168.63.129.16',
    '100.64.0.1',
    '0.0.0.0',
  ];
  const closedV6 = ['::', '::1', '::ffff:10.0.0.1', 'fe80::1', 'fd00:ec2::254', '64:ff9b::a00:1', '2002:a00:1::'];
  expect([...closed, ...closedV6, 'example.com'].filter(isPublicAddress)).toEqual([]);
  expect(['8.8.8.8', '172.32.0.1', '2606:4700::1'].every(isPublicAddress)).toBe(true);
});

test("the runner's no_proxy is obeyed", () => {
  const env = { HTTPS_PROXY: 'proxy.test:3128', no_proxy: 'inside.test, .corp.test' };
  const hosts = ['a.inside.test', 'inside.test', 'a.corp.test', 'outside.test'];
  expect(hosts.map((host) => upstreamFor(env, { host, port: 443, isHttp: false }))).toEqual([
    undefined,
    undefined,
    undefined,
    'http://proxy.test:3128',
  ]);
});

test('settings lose their logins and keep their registries', () => {
  const kept = [
    '[registries.auth-team]',
    'index = "sparse+https://m.test/users/"',
    '@user:registry=https://m.test/',
    'npmRegistryServer: "https://m.test"',
  ];
  const logins = [
    'token = "x"',
    '//m.test/:_authToken=x',
    '  npmAuthIdent: x',
    'a = { index = "i", token = "x" }',
    '# old: x',
    'https-proxy=http://p.test',
    '"//m.test/:_password" "x"',
  ];
  expect(withoutCredentials([...logins, ...kept].join('\r\n'), () => false)).toBe(kept.join('\n'));
});

test('any text is either a host that matches itself, or no host', () => {
  const property = fc.property(fc.oneof(fc.string({ unit: 'binary' }), fc.webUrl(), fc.ipV6()), (text) => {
    const host = parseHost(text)?.host.replace(/^\*\.?/, '');
    if (host) expect(canonicalHost(host)).toBe(host);
  });
  fc.assert(property, { seed: 1 });
});

test('any value survives a block in a variables file', () => {
  const property = fc.property(fc.array(fc.string()), (lines) => {
    const value = lines.join('\n');
    expect(parseEnvFile(`A<<the-end-mark\n${value}\nthe-end-mark\nB=1\n`)).toEqual({ A: value, B: '1' });
  });
  fc.assert(property, { seed: 1 });
});
