import { setTimeout as sleep } from 'node:timers/promises';
import { serve } from '../loopback.js';
import { GIT_PATH, serveGit } from './git-http.js';
import { serveGraphql } from './graphql.js';
import { Refusal } from './refusal.js';
import { refusalReply, serveRest } from './rest.js';
import { serveStorage } from './storage.js';

const HANDLERS = {
  git: serveGit,
  rest: serveRest,
  graphql: serveGraphql,
  storage: serveStorage,
  web: () => ({ status: 404, body: 'Not Found' }),
};

/** Three origins, as on GitHub, so that no address can be derived from another and redirects cross origins. */
export async function listen(site) {
  const { enterprise, artifacts } = site.settings;
  const open = (classify) =>
    serve(
      (...args) => exchange(site, classify, ...args),
      (crash) => site.violations.push(crash),
    );
  const web = await open((path) => {
    if (enterprise && path === '/api/graphql') return ['graphql', '/graphql'];
    if (enterprise && path.startsWith('/api/v3/')) return ['rest', path.slice('/api/v3'.length)];
    return [GIT_PATH.test(path) ? 'git' : 'web', path];
  });
  const api = await open((path) => [path === '/graphql' ? 'graphql' : 'rest', path]);
  const storage = await open((path) => ['storage', path]);
  // @actions/artifact takes any other host for Enterprise Server. Git maps this name to loopback; git-lfs may not.
  site.serverUrl = artifacts ? `http://github.localhost:${web.port}` : web.url;
  site.apiUrl = enterprise ? `${web.url}/api/v3` : api.url;
  site.graphqlUrl = enterprise ? `${web.url}/api/graphql` : `${api.url}/graphql`;
  site.storageUrl = storage.url;
  return () => {
    for (const server of [web, api, storage]) server.close();
  };
}

async function exchange(site, classify, request, response, body) {
  site.clock.catchUp();
  const url = new URL(request.url, `http://${request.headers.host}`);
  const [kind, rawPath] = classify(url.pathname);
  const { method, headers } = request;
  const path = decodeURIComponent(rawPath);
  const entry = { kind, method, path, rawPath, headers, line: `${method} ${path}`, time: site.clock.now() };
  Object.assign(entry, { query: Object.fromEntries(url.searchParams), write: kind === 'rest' && method !== 'GET' });
  site.requests.push(entry);
  const fault = site.faults.find((candidate) => candidate.times > 0 && matches(candidate.match, entry));
  if (fault) fault.times--;
  await fault?.run?.(entry);
  if (fault?.delay) await sleep(fault.delay, undefined, { ref: false });
  const fails = fault?.status || fault?.drop;
  let reply = fails && !fault.after ? undefined : await HANDLERS[kind](site, { request, url, body, entry });
  if (fault?.drop) return response.destroy();
  if (fails) reply = refusalReply(site, entry, new Refusal(fault.status, fault.message ?? 'Server Error', fault));
  entry.status = reply.status;
  response.writeHead(reply.status, { date: new Date(site.clock.stamp()).toUTCString(), ...reply.headers });
  response.end(reply.body);
}

export function matches(match, entry) {
  if (typeof match === 'function') return match(entry);
  return typeof match === 'string' ? entry.line.includes(match) : match.test(entry.line);
}
