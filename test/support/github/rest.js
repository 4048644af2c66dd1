import { createHash } from 'node:crypto';
import { contract, VERSIONS } from './openapi.js';
import { checkRateLimits, rateHeaders } from './rate-limits.js';
import { found, Refusal } from './refusal.js';
import { actionsRoutes } from './routes/actions.js';
import { appRoutes, verifyAppJwt } from './routes/apps.js';
import { gitDataRoutes } from './routes/git-data.js';
import { issueRoutes } from './routes/issues.js';
import { pullRoutes } from './routes/pulls.js';
import { repositoryRoutes } from './routes/repository.js';

/**
 * A route is `'METHOD path': [permission, handler]`, where `~` stands for the repository. The permission is a scope,
 * `thread` (issues or pull requests, by the target), `jwt`, or null. A handler returns the body, or a `reply(...)`.
 */
const TABLE = { ...repositoryRoutes, ...issueRoutes, ...pullRoutes, ...gitDataRoutes, ...actionsRoutes, ...appRoutes };
const ROUTES = Object.entries(TABLE)
  .map(([key, [needs, handler]]) => {
    const [method, path] = key.replace('~', '/repos/{owner}/{repo}').split(' ');
    const part = (name) =>
      /^(ref|branch|basehead|path|tree_sha)$/.test(name)
        ? '.+'
        : /_(number|id)$/.test(name) && name !== 'workflow_id'
          ? '\\d+'
          : '[^/]+';
    const pattern = new RegExp(`^${path.replace(/\{(\w+)\}/g, (_, name) => `(?<${name}>${part(name)})`)}$`);
    return { method, path, pattern, needs, handler };
  })
  .sort((a, b) => b.path.split('/').length - a.path.split('/').length);

export function bearer(request) {
  return /^(?:bearer|token) (.+)/i.exec(request.headers.authorization ?? '')?.[1];
}

/** Authenticates a REST or GraphQL request and counts it against the limits. */
export function admit(site, { request, entry }) {
  entry.token = site.liveToken(bearer(request));
  if (!entry.token) throw new Refusal(401, bearer(request) ? 'Bad credentials' : 'Requires authentication');
  checkRateLimits(site, entry);
  Object.assign(entry, { admitted: true, counted: true });
}

export function jsonReply(site, entry, { status, body, headers }) {
  const type = { 'content-type': 'application/json; charset=utf-8' };
  return { status, headers: { ...type, ...rateHeaders(site, entry), ...headers }, body: JSON.stringify(body) };
}

export function refusalReply(site, entry, error) {
  if (!(error instanceof Refusal)) throw error;
  const { status, message, errors, headers } = error;
  const body = { message, errors, documentation_url: 'https://docs.github.com/rest', status: String(status) };
  return jsonReply(site, entry, { status, body, headers });
}

export function serveRest(site, exchange) {
  const { request, entry } = exchange;
  try {
    const version = request.headers['x-github-api-version'] ?? VERSIONS[0];
    if (!VERSIONS.includes(version)) throw new Refusal(400, `API version '${version}' is not supported.`);
    const route = ROUTES.find(({ method, pattern }) => method === request.method && pattern.test(entry.rawPath));
    if (!route) site.violations.push(`${entry.line}: the stand-in does not serve this route`);
    entry.route = `${request.method} ${found(route).path}`;
    if (route.needs === 'jwt') verifyAppJwt(site, bearer(request));
    else admit(site, exchange);
    const api = contract(version);
    const operation = api.operation(route.method, route.path);
    const call = readCall(site, exchange, { route, api, operation });
    if (route.needs && route.needs !== 'jwt') checkPermission(site, call, route);
    return writeReply(site, exchange, { api, operation, call, result: route.handler(site, call) });
  } catch (error) {
    return refusalReply(site, entry, error);
  }
}

function readCall(site, { request, url, body, entry }, { route, api, operation }) {
  const groups = Object.entries(route.pattern.exec(entry.rawPath).groups ?? {});
  const params = Object.fromEntries(groups.map(([name, value]) => [name, decodeURIComponent(value)]));
  if (params.repo && `${params.owner}/${params.repo}`.toLowerCase() !== site.fullName.toLowerCase()) found();
  for (const [name, text] of url.searchParams) {
    const parameter = operation.parameters?.map((p) => api.resolve(p)).find((p) => p.in === 'query' && p.name === name);
    const type = api.resolve(parameter?.schema)?.type;
    const value = type === 'integer' ? Number(text) : type === 'boolean' ? text === 'true' : text;
    const problem = parameter ? api.problem(parameter.schema, value) : 'is not a parameter of this route';
    if (problem) site.violations.push(`${entry.line}: query ${name} ${problem}`);
  }
  entry.body = parseBody(body);
  const schema = api.resolve(operation.requestBody)?.content['application/json']?.schema;
  const problem = schema && (entry.body || operation.requestBody.required) && api.problem(schema, entry.body);
  if (problem) {
    site.violations.push(`${entry.line}: request ${problem}`);
    throw new Refusal(422, `Invalid request.\n\n${problem}`);
  }
  const { token, query } = entry;
  const act = { user: token?.user, kind: token?.kind, at: site.clock.stamp() };
  const headers = {};
  const page = (items) => paginate(items, { url, headers });
  const reply = (status, extra) => new Reply(status, extra);
  const { accept } = request.headers;
  return { params, query, body: entry.body ?? {}, token, act, accept, version: api.version, page, headers, reply };
}

class Reply {
  constructor(status, { body, text, headers } = {}) {
    Object.assign(this, { status, body, text, headers });
  }
}

export function parseBody(body) {
  try {
    return body.length > 0 ? JSON.parse(body) : undefined;
  } catch {
    throw new Refusal(400, 'Problems parsing JSON');
  }
}

function checkPermission(site, { token, params }, { needs, method }) {
  const number = params.issue_number ?? site.comments.find(({ id }) => id === Number(params.comment_id))?.number;
  const scope = needs !== 'thread' ? needs : site.issue(number)?.pull ? 'pull-requests' : 'issues';
  const level = token.permissions[scope];
  if (level === 'write' || (level === 'read' && method === 'GET')) return;
  const who = token.kind === 'personal' ? 'personal access token' : 'integration';
  const headers = {
    'x-accepted-github-permissions': `${scope.replace('-', '_')}=${method === 'GET' ? 'read' : 'write'}`,
  };
  throw new Refusal(403, `Resource not accessible by ${who}`, { headers });
}

function paginate(items, { url, headers }) {
  const size = Math.min(Number(url.searchParams.get('per_page')) || 30, 100);
  const page = Number(url.searchParams.get('page')) || 1;
  const last = Math.ceil(items.length / size);
  const targets = { ...(page > 1 && { prev: page - 1, first: 1 }), ...(page < last && { next: page + 1, last }) };
  const links = Object.entries(targets).map(([rel, number]) => {
    const link = new URL(url);
    link.searchParams.set('page', number);
    return `<${link}>; rel="${rel}"`;
  });
  if (links.length > 0) headers.link = links.join(', ');
  return items.slice((page - 1) * size, page * size);
}

function writeReply(site, { request, entry }, { api, operation, call, result }) {
  const usual = request.method === 'POST' ? 201 : 200;
  const { status, text, ...reply } = result instanceof Reply ? result : { status: usual, body: result };
  const headers = { ...call.headers, ...reply.headers };
  const described = api.resolve(operation.responses[status]);
  if (!described) site.violations.push(`${entry.line}: status ${status} is not described`);
  if (reply.body === undefined) return { status, headers: { ...rateHeaders(site, entry), ...headers }, body: text };
  const { schema } = described.content['application/json'];
  const body = api.fill(schema, reply.body);
  const json = JSON.stringify(body);
  const problem = api.problem(schema, JSON.parse(json));
  if (problem) site.violations.push(`${entry.line}: reply ${problem}`);
  if (request.method !== 'GET') return jsonReply(site, entry, { status, body, headers });
  headers.etag = `W/"${createHash('sha256').update(json).digest('hex')}"`;
  if (request.headers['if-none-match'] !== headers.etag) return jsonReply(site, entry, { status, body, headers });
  entry.counted = false;
  return { status: 304, headers: { ...rateHeaders(site, entry), etag: headers.etag } };
}
