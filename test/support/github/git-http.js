import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { refsMoved } from './pulls.js';
import { refuseUpdate } from './push-rules.js';
import { Refusal } from './refusal.js';
import { GIT_ENV } from './repository.js';

export const GIT_PATH =
  /^\/([^/]+\/[^/]+?)(?:\.git)?(\/(?:info\/refs|git-upload-pack|git-receive-pack|info\/lfs\/.+))$/;

/** Git's smart HTTP protocol, and the LFS batch API beside it. */
export async function serveGit(site, { request, url, body, entry }) {
  const [, name, path] = GIT_PATH.exec(url.pathname);
  try {
    const batch = path.endsWith('/objects/batch') ? JSON.parse(body) : undefined;
    const writes = request.url.includes('git-receive-pack') || batch?.operation === 'upload';
    const token = authorize(site, { request, name, writes });
    const repo = site.repositories.get(name);
    if (!repo) throw new Refusal(404, 'Repository not found.');
    entry.token = token;
    if (batch) return lfsBatch(site, { name, repo, batch });
    if (path.startsWith('/info/lfs/')) throw new Refusal(404, 'Not Found');
    const plain = request.headers['content-encoding'] === 'gzip' ? gunzipSync(body) : body;
    return await backend(site, { request, url, repo, path, token, body: plain, entry });
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { status: error.status, headers: { 'content-type': 'text/plain', ...error.headers }, body: error.message };
  }
}

function authorize(site, { request, name, writes }) {
  const headers = request.headersDistinct.authorization ?? [];
  if (headers.length > 1) throw new Refusal(400, 'Duplicate header: "Authorization"');
  const basic = Buffer.from(/^basic (.+)/i.exec(headers[0] ?? '')?.[1] ?? '', 'base64').toString();
  const token = basic
    .split(':')
    .map((part) => site.liveToken(part))
    .find(Boolean);
  if (!token) {
    const message = 'Invalid username or token. Password authentication is not supported for Git operations.';
    throw new Refusal(401, message, { headers: { 'www-authenticate': 'Basic realm="GitHub"' } });
  }
  if (!token.permissions.contents) throw new Refusal(404, 'Repository not found.');
  if (writes && token.permissions.contents !== 'write') {
    const denied = `Permission to ${name}.git denied to ${token.user.login}.`;
    throw new Refusal(403, site.settings.private ? 'Write access to repository not granted.' : denied);
  }
  return token;
}

async function backend(site, { request, url, repo, path, token, body, entry }) {
  const updates = path === '/git-receive-pack' ? parseUpdates(body) : [];
  const env = {
    ...GIT_ENV,
    GIT_PROJECT_ROOT: repo.path,
    GIT_HTTP_EXPORT_ALL: '1',
    GIT_PROTOCOL: request.headers['git-protocol'] ?? '',
    PATH_INFO: path,
    QUERY_STRING: url.search.slice(1),
    REQUEST_METHOD: request.method,
    CONTENT_TYPE: request.headers['content-type'] ?? '',
    CONTENT_LENGTH: String(body.length),
  };
  const child = spawn('git', ['http-backend'], { env, stdio: ['pipe', 'pipe', 'ignore', 'pipe', 'pipe'] });
  const [input, output, , verdicts, messages] = child.stdio;
  for (const stream of [input, verdicts, messages]) stream.on('error', () => {});
  const asked = once(verdicts, 'data').then(() => {
    const answer = judge(site, token, updates);
    messages.end(answer.messages);
    verdicts.end(answer.verdicts);
  });
  asked.catch((error) => {
    site.violations.push(`A push crashed the stand-in: ${error.stack}`);
    messages.end();
    verdicts.end();
  });
  input.end(body);
  const reply = await buffer(output);
  if (updates.length > 0) {
    entry.updates = updates;
    refsMoved(site, token);
  }
  const split = reply.indexOf('\r\n\r\n');
  const lines = reply.subarray(0, split).toString().split('\r\n');
  const { Status = '200', ...headers } = Object.fromEntries(lines.map((line) => line.split(': ')));
  return { status: Number.parseInt(Status, 10), headers, body: reply.subarray(split + 4) };
}

function parseUpdates(body) {
  const updates = [];
  let atomic = false;
  const sizeAt = (at) => Number.parseInt(body.toString('latin1', at, at + 4), 16);
  for (let at = 0; sizeAt(at) > 0; at += sizeAt(at)) {
    const [command, capabilities = ''] = body.toString('utf8', at + 4, at + sizeAt(at)).split('\0');
    const [old, sha, ref] = command.replace(/\n$/, '').split(' ');
    atomic ||= capabilities.split(' ').includes('atomic');
    if (ref) updates.push({ old, sha, ref, atomic });
  }
  return updates;
}

function judge(site, token, updates) {
  // Git has refused hidden refs by itself.
  const open = updates.filter(({ ref }) => !/^refs\/(pull|forks)\//.test(ref));
  const refusals = open.map((update) => refuseUpdate(site, token, update));
  const doomed = updates[0].atomic && (refusals.some(Boolean) || open.length < updates.length);
  const packet = (text) => (Buffer.byteLength(text) + 4).toString(16).padStart(4, '0') + text;
  const verdicts = open.map((update, index) => {
    update.refused = refusals[index]?.reason ?? (doomed ? 'atomic transaction failed' : undefined);
    if (update.refused) return packet(`ng ${update.ref} ${update.refused}`);
    return packet(`ok ${update.ref}`) + packet('option fall-through');
  });
  return {
    verdicts: `${packet('version=1\0')}0000${verdicts.join('')}0000`,
    messages: refusals.flatMap((refusal) => refusal?.lines.map((line) => `${line}\n`) ?? []).join(''),
  };
}

function lfsBatch(site, { name, repo, batch }) {
  const objects = batch.objects.map(({ oid, size }) => {
    const link = { href: `${site.storageUrl}/lfs/${name}/${oid}` };
    const object = { oid, size, authenticated: true };
    if (batch.operation === 'upload') return repo.lfs.has(oid) ? object : { ...object, actions: { upload: link } };
    if (repo.lfs.has(oid)) return { ...object, actions: { download: link } };
    return { ...object, error: { code: 404, message: 'Object does not exist on the server' } };
  });
  const headers = { 'content-type': 'application/vnd.git-lfs+json' };
  return { status: 200, headers, body: JSON.stringify({ transfer: 'basic', objects }) };
}
