import { Refusal } from './refusal.js';

const HOUR = 3600_000;
const SECONDARY = 'You have exceeded a secondary rate limit. Please wait a few minutes before you try again.';

/** All of a repository's job tokens share one allowance, as they share one user. GraphQL has its own. */
function primary(site, { token, kind }) {
  const now = site.clock.now();
  const own = site.requests.filter((other) => other.counted && other.kind === kind && other.token.user === token.user);
  const used = own.filter((other) => other.time > now - HOUR);
  const limit = token.kind === 'job' ? site.settings.requestsPerHour : site.settings.requestsPerHour * 5;
  return { limit, used: used.length, reset: Math.ceil(((used[0]?.time ?? now) + HOUR) / 1000) };
}

export function rateHeaders(site, entry) {
  if (!entry.token || site.settings.enterprise) return {};
  const { limit, used, reset } = primary(site, entry);
  return {
    'x-ratelimit-limit': limit,
    'x-ratelimit-used': used,
    'x-ratelimit-remaining': Math.max(0, limit - used),
    'x-ratelimit-reset': reset,
    'x-ratelimit-resource': entry.kind === 'graphql' ? 'graphql' : 'core',
  };
}

export function checkRateLimits(site, entry) {
  const { settings, clock } = site;
  if (settings.enterprise) return;
  const { limit, used } = primary(site, entry);
  if (used >= limit) throw new Refusal(403, 'API rate limit exceeded for installation.');
  const admitted = site.requests.filter((other) => other.admitted && other.token.user === entry.token.user);
  const within = (span) => admitted.filter((other) => other.time > clock.now() - span);
  const points = within(60_000).reduce((sum, other) => sum + (other.write ? 5 : 1), 0);
  const writes = (span) => within(span).filter((other) => other.write).length;
  const writesTooFast =
    entry.write && (writes(60_000) >= settings.writesPerMinute || writes(HOUR) >= settings.writesPerHour);
  if (writesTooFast || points >= settings.pointsPerMinute) {
    throw new Refusal(403, SECONDARY, { headers: { 'retry-after': 60 } });
  }
}
