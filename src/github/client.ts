import { retry } from '@octokit/plugin-retry';
import { throttling } from '@octokit/plugin-throttling';
import { Octokit } from '@octokit/rest';

export interface GitHub {
  api: Octokit;
  repo: { owner: string; repo: string };
  serverUrl: string;
  graphqlUrl: string;
  run: { id: number; attempt: number; workflowPath: string };
}

export interface Connection extends Omit<GitHub, 'api'> {
  apiUrl: string;
  token: () => Promise<string>;
  warn: (message: string) => void;
  userAgent?: string;
}

const API_VERSION = '2022-11-28';
const MAX_CACHED = 300;
const MAX_RATE_WAIT_SECONDS = 15 * 60;
const REQUEST_TIMEOUT_MS = 120_000;
const BRIEF_TIMEOUT_MS = 8000;
const PAGE = 100;

type Reply = Awaited<ReturnType<Octokit['request']>>;

export function connect({ apiUrl, token, warn, userAgent = 'goalpost', ...rest }: Connection): GitHub {
  const onLimit = (seconds: number, _request: unknown, _api: unknown, retries: number): boolean => {
    const waits = retries < 3 && seconds <= MAX_RATE_WAIT_SECONDS;
    if (waits) warn(`GitHub's rate limit was reached. Waiting ${seconds} s.`);
    return waits;
  };
  // Writes stay a second apart, as GitHub asks. Three seconds between comments would not fit a cancelled job's grace.
  const throttle = { onRateLimit: onLimit, onSecondaryRateLimit: onLimit, triggersNotification: () => false };
  const silent = (): void => {};
  const api = new (Octokit.plugin(retry, throttling))({
    baseUrl: apiUrl,
    userAgent,
    // The request log would print expected 304s and 404s as errors.
    log: { debug: silent, info: silent, warn: silent, error: silent },
    request: { fetch: fetchInTime },
    throttle,
  });

  // An answer of 304 is free, so every read is made conditional and polling costs nothing.
  const cache = new Map<string, Reply>();
  api.hook.wrap('request', async (request, options) => {
    options.headers.authorization = `token ${await token()}`;
    options.headers['x-github-api-version'] ??= API_VERSION;
    if (options.method !== 'GET') return request(options);
    const key = `${options.headers.accept} ${api.request.endpoint(options).url}`;
    const known = cache.get(key);
    if (known) options.headers['if-none-match'] = known.headers.etag;
    try {
      const reply = await request(options);
      cache.delete(key);
      if (reply.headers.etag && reply.headers['content-type']?.includes('json')) cache.set(key, copy(reply));
      if (cache.size > MAX_CACHED) cache.delete(cache.keys().next().value as string);
      return reply;
    } catch (error) {
      if (known && statusOf(error) === 304) return copy(known);
      throw error;
    }
  });
  return { api, ...rest };
}

function fetchInTime(url: string, init: RequestInit): Promise<Response> {
  const timeout = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
  return fetch(url, { ...init, signal: init.signal ? AbortSignal.any([init.signal, timeout]) : timeout });
}

/** Pagination takes wrapped lists apart in place, so the cache keeps its own wrapper. */
function copy(reply: Reply): Reply {
  return { ...reply, data: Array.isArray(reply.data) ? [...reply.data] : { ...reply.data } };
}

export interface Patience {
  request?: { retries: number; signal: AbortSignal };
}

/** For a request that is a courtesy, or is sent again soon anyway: one short try. */
export function briefly(): Patience {
  return { request: { retries: 0, signal: AbortSignal.timeout(BRIEF_TIMEOUT_MS) } };
}

/** Reads on until a page is short. A full last page stays "not modified", old `Link` header and all, as the list grows. */
export async function allPages<T>(
  read: (page: { page: number; per_page: number }) => Promise<{ data: T[] }>,
): Promise<T[]> {
  const items: T[] = [];
  for (let page = 1; items.length === (page - 1) * PAGE; page++)
    items.push(...(await read({ page, per_page: PAGE })).data);
  return items;
}

export function statusOf(error: unknown): number | undefined {
  return (error as { status?: number } | undefined)?.status;
}

export function repoUrl({ serverUrl, repo }: GitHub): string {
  return `${serverUrl}/${repo.owner}/${repo.repo}`;
}

export function runUrl(github: GitHub, id: number = github.run.id): string {
  return `${repoUrl(github)}/actions/runs/${id}`;
}

/** A query with `$owner` and `$repo` filled in. */
export function query<T>(github: GitHub, text: string, variables: Record<string, unknown>): Promise<T> {
  return github.api.graphql.defaults({ url: github.graphqlUrl })<T>(text, { ...github.repo, ...variables });
}
