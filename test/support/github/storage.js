// What lives outside the API's origin: logs, attachments, LFS objects, and the runner's own services.
import { randomUUID } from 'node:crypto';
import { storedLog, visibleJobs } from './ci.js';
import { found, Refusal } from './refusal.js';
import { bearer, refusalReply } from './rest.js';

const json = (body) => ({ status: 200, headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) });

export function unsignedJwt(claims) {
  const encode = (part) => Buffer.from(JSON.stringify(part)).toString('base64url');
  return `${encode({ typ: 'JWT', alg: 'RS256' })}.${encode({ jti: randomUUID(), ...claims })}.c3RhbmQtaW4`;
}

function checkSigned(site, { request, url }, parameter) {
  if (request.headers.authorization) throw new Refusal(401, 'A signed address takes no Authorization header.');
  if (!(Number(url.searchParams.get(parameter)) > site.clock.now()))
    throw new Refusal(403, 'The signature has expired.');
}

function runtime(site, { request }) {
  const token = site.liveToken(bearer(request));
  if (token?.kind !== 'runtime') throw new Refusal(401, 'Bad credentials');
  return token;
}

function log(site, exchange, id) {
  checkSigned(site, exchange, 'sig');
  const job = found(visibleJobs(site).find((other) => other.id === Number(id)));
  return { status: 200, headers: { 'content-type': 'text/plain' }, body: storedLog(job) };
}

function attachment(site, exchange, guid) {
  checkSigned(site, exchange, 'jwt');
  const { bytes, type } = found(site.attachments.get(guid));
  return { status: 200, headers: { 'content-type': type }, body: bytes };
}

function lfsObject(site, { request, body }, name, oid) {
  const { lfs } = found(site.repositories.get(name));
  if (request.method !== 'PUT') return { status: 200, body: found(lfs.get(oid)) };
  lfs.set(oid, body);
  return { status: 200 };
}

function identityToken(site, exchange) {
  if (runtime(site, exchange).permissions['id-token'] !== 'write') throw new Refusal(403, 'Forbidden');
  const exp = Math.floor(Date.now() / 1000) + 300;
  const value = unsignedJwt({ aud: exchange.url.searchParams.get('audience'), repository: site.fullName, exp });
  site.identityTokens.add(value);
  return json({ value });
}

function artifactService(site, exchange, method) {
  const { runId } = runtime(site, exchange);
  const { name } = JSON.parse(exchange.body);
  const old = site.artifacts.find((artifact) => artifact.runId === runId && artifact.name === name);
  if (method === 'Finalize') {
    found(old).finalized = true;
    return json({ ok: true, artifact_id: String(old.id) });
  }
  if (old)
    return {
      ...json({ code: 'already_exists', msg: 'an artifact with this name already exists on the workflow run' }),
      status: 409,
    };
  const id = site.id();
  site.artifacts.push({ id, name, runId, blocks: new Map() });
  return json({ ok: true, signed_upload_url: `${site.storageUrl}/blobs/artifacts/${id}?sig=${randomUUID()}` });
}

function artifactBlob(site, { url, body }, id) {
  const artifact = found(site.artifacts.find((other) => other.id === Number(id)));
  const step = url.searchParams.get('comp');
  const listed = () => [...body.toString().matchAll(/<Latest>(.+?)</g)].map(([, block]) => artifact.blocks.get(block));
  if (step === 'block') artifact.blocks.set(url.searchParams.get('blockid'), body);
  else artifact.bytes = step === 'blocklist' ? Buffer.concat(listed()) : body;
  return { status: 201 };
}

const ROUTES = [
  [/^\/logs\/(\d+)$/, log],
  [/^\/attachments\/\d+-([\da-f-]+)\.\w+$/, attachment],
  [/^\/lfs\/(.+)\/(\w+)$/, lfsObject],
  [/^\/idtoken$/, identityToken],
  [/^\/twirp\/github\.actions\.results\.api\.v1\.ArtifactService\/(Create|Finalize)Artifact$/, artifactService],
  [/^\/blobs\/artifacts\/(\d+)$/, artifactBlob],
];

export function serveStorage(site, exchange) {
  const { pathname } = exchange.url;
  try {
    const [pattern, handler] = found(ROUTES.find(([candidate]) => candidate.test(pathname)));
    return handler(site, exchange, ...pattern.exec(pathname).slice(1));
  } catch (error) {
    return refusalReply(site, exchange.entry, error);
  }
}
