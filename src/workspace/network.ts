import { lookup } from 'node:dns/promises';
import { connect, isIP, type LookupFunction, type Server, type Socket } from 'node:net';
import type { PrepareRequestFunctionOpts, PrepareRequestFunctionResult } from 'proxy-chain';
import type { Env } from './git.ts';
import {
  accessTo,
  canonicalHost,
  type HostPolicy,
  isLoopback,
  isPublicAddress,
  matchesHost,
  parseHost,
} from './hosts.ts';

/** On the sandbox's own loopback, so it can clash only with a program that wants this very port. */
export const PROXY_PORT = 47311;

const PROXY_URL = `http://127.0.0.1:${PROXY_PORT}`;
const DIRECT = 'localhost,127.0.0.1,::1,0.0.0.0';
const REMEMBERED_HOSTS = 50;
const CONNECTIONS = 512;

export const PROXY_ENV = {
  http_proxy: PROXY_URL,
  https_proxy: PROXY_URL,
  no_proxy: DIRECT,
  HTTP_PROXY: PROXY_URL,
  HTTPS_PROXY: PROXY_URL,
  NO_PROXY: DIRECT,
  YARN_HTTP_PROXY: PROXY_URL,
  YARN_HTTPS_PROXY: PROXY_URL,
  NODE_USE_ENV_PROXY: '1',
};

export interface NetworkRules {
  policy: HostPolicy;
  /** The runner's variables, for its own proxy. */
  env: Env;
  /** Hosts refused in any view, each as the line of `allowed-hosts` that would let it through. */
  refused: Set<string>;
}

/** The proxy that the runner itself would use for this host. */
export function upstreamFor(env: Env, target: { host: string; port: number; isHttp: boolean }): string | undefined {
  const setting = (name: string) => env[name] || env[name.toUpperCase()];
  const exceptions = (setting('no_proxy') ?? '').split(/[\s,]+/).flatMap((entry) => parseHost(entry) ?? []);
  const direct = exceptions.some(
    (rule) =>
      rule.host === '*' ||
      [rule, { ...rule, host: `*.${rule.host}` }].some((each) => matchesHost(each, target.host, target.port)),
  );
  const proxy = direct ? undefined : setting(target.isHttp ? 'http_proxy' : 'https_proxy') || setting('all_proxy');
  return proxy && (proxy.includes('://') ? proxy : `http://${proxy}`);
}

const noteOn = (line: string) =>
  `The sandbox refused a connection to ${line}. To allow it, add the line \`${line}\` to \`allowed-hosts\`.`;

/** The harness's end of one sandbox's loopback: the proxy, and the ports that lead to the job's services. */
export class Network {
  private readonly listeners: Server[] = [];
  private readonly sockets = new Set<Socket>();
  private readonly unreported = new Set<string>();
  private proxy: Promise<import('proxy-chain').Server> | undefined;

  constructor(private readonly rules: NetworkRules) {}

  /** Takes over a listener that was opened inside the sandbox's network namespace. */
  serve(listener: Server, port: number): void {
    this.listeners.push(listener);
    listener.maxConnections = CONNECTIONS;
    listener.on('error', () => {});
    listener.on('connection', (socket) => {
      this.track(socket);
      if (port === PROXY_PORT) void this.toProxy(socket);
      else this.toService(socket, port);
    });
  }

  takeNotes(): string[] {
    const notes = [...this.unreported].map(noteOn);
    this.unreported.clear();
    return notes;
  }

  close(): void {
    for (const listener of this.listeners) listener.close();
    for (const socket of this.sockets) socket.destroy();
  }

  private track(socket: Socket): Socket {
    this.sockets.add(socket);
    return socket.on('error', () => {}).on('close', () => this.sockets.delete(socket));
  }

  private toService(socket: Socket, port: number): void {
    const options = { host: 'localhost', port, autoSelectFamily: true, allowHalfOpen: true, noDelay: true };
    const service = this.track(connect(options));
    socket.allowHalfOpen = true;
    socket.setNoDelay().on('error', () => service.destroy());
    service.on('error', () => socket.destroy());
    socket.pipe(service).pipe(socket);
  }

  private async toProxy(socket: Socket): Promise<void> {
    // Loaded by the first connection: many goals make none.
    this.proxy ??= import('proxy-chain').then(
      ({ Server, RequestError }) =>
        new Server({
          prepareRequestFunction: async (request) => {
            const route = await this.route(request);
            if (typeof route === 'string') throw new RequestError(route, 403);
            return route;
          },
        }),
    );
    (await this.proxy).server.emit('connection', socket);
  }

  /** The way to a host, or the words that refuse it. */
  private async route(request: PrepareRequestFunctionOpts): Promise<PrepareRequestFunctionResult | string> {
    const { port, isHttp } = request;
    const host = canonicalHost(request.hostname);
    if (!host) return 'That is not a host name.';
    const access = accessTo(this.rules.policy, host, port);
    if (access === 'refused') return this.refuse(host, port);
    const upstreamProxyUrl = upstreamFor(this.rules.env, { host, port, isHttp });
    if (access === 'named') return { upstreamProxyUrl };
    const addresses = await lookup(host, { all: true }).catch(() => []);
    if (addresses.length === 0) return `${host} has no address that could be checked.`;
    if (!addresses.every(({ address }) => isPublicAddress(address))) return this.refuse(host, port);
    if (upstreamProxyUrl) return { upstreamProxyUrl };
    // The addresses that were checked: a second look-up could answer differently.
    const [{ address, family }] = addresses as [(typeof addresses)[number]];
    const checked: LookupFunction = (_, { all }, done) => (all ? done(null, addresses) : done(null, address, family));
    return { dnsLookup: checked as PrepareRequestFunctionResult['dnsLookup'] };
  }

  private refuse(host: string, port: number): string {
    const name = isIP(host) === 6 ? `[${host}]` : host;
    const line = [80, 443].includes(port) && !isLoopback(host) ? name : `${name}:${port}`;
    for (const hosts of [this.rules.refused, this.unreported]) if (hosts.size < REMEMBERED_HOSTS) hosts.add(line);
    return noteOn(line);
  }
}
