/** Fronts that speak as Bedrock, Vertex and Foundry do, before the scripted Messages API. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { sendJson, serve } from './loopback.js';
import { scratch } from './scratch.js';

export const DUMMY = {
  awsKeyId: 'AKIADUMMYDUMMYDUMMY0',
  awsSecret: 'dummy-aws-secret',
  bedrockToken: 'dummy-bedrock-token',
  googleToken: 'dummy-google-token',
  foundryKey: 'dummy-foundry-key',
};

const FRONTS = {
  bedrock: {
    env: (url) => ({
      ANTHROPIC_BEDROCK_BASE_URL: url,
      AWS_REGION: 'eu-west-1',
      AWS_ACCESS_KEY_ID: DUMMY.awsKeyId,
      AWS_SECRET_ACCESS_KEY: DUMMY.awsSecret,
    }),
    model: (path) => /^\/model\/\w+\.anthropic\.(.+)\/invoke-with-response-stream$/.exec(path)?.[1],
    allows: ({ authorization = '' }) =>
      authorization === `Bearer ${DUMMY.bedrockToken}` ||
      authorization.startsWith(`AWS4-HMAC-SHA256 Credential=${DUMMY.awsKeyId}/`),
  },
  vertex: {
    env: (url) => ({
      ANTHROPIC_VERTEX_BASE_URL: `${url}/v1`,
      CLOUD_ML_REGION: 'global',
      ANTHROPIC_VERTEX_PROJECT_ID: 'dummy-project',
      GOOGLE_APPLICATION_CREDENTIALS: googleCredentials(url),
    }),
    model: (path) =>
      /^\/v1\/projects\/dummy-project\/locations\/[\w-]+\/publishers\/anthropic\/models\/(.+):streamRawPredict$/.exec(
        path,
      )?.[1],
    allows: ({ authorization }) => authorization === `Bearer ${DUMMY.googleToken}`,
  },
  foundry: {
    env: (url) => ({ ANTHROPIC_FOUNDRY_BASE_URL: `${url}/anthropic/`, ANTHROPIC_FOUNDRY_API_KEY: DUMMY.foundryKey }),
    model: (path, body) => path === '/anthropic/v1/messages' && body.model,
    allows: (headers) => headers['x-api-key'] === DUMMY.foundryKey,
  },
};

/** `env` holds dummy credentials and loopback addresses, so no SDK looks for credentials of its own. */
export async function startProvider(name, model) {
  const front = FRONTS[name];
  const requests = [];
  const handle = async ({ url, headers }, response, bytes) => {
    if (url === '/token') return sendJson(response, 200, { access_token: DUMMY.googleToken, expires_in: 3600 });
    const path = decodeURIComponent(url);
    const { anthropic_version, anthropic_beta, ...body } = JSON.parse(bytes);
    requests.push({ path, headers, body });
    if (!front.allows(headers)) return sendJson(response, 403, { message: 'The credentials are not valid.' });
    const id = front.model(path, body);
    if (!id) return sendJson(response, 404, { message: 'The provided model identifier is invalid.' });
    if (name === 'bedrock' && body.cache_control) {
      return sendJson(response, 400, { message: 'cache_control: Extra inputs are not permitted' });
    }
    const reply = await fetch(`${model.url}/v1/messages`, {
      method: 'POST',
      headers: { 'x-api-key': model.key, 'anthropic-version': anthropic_version ?? headers['anthropic-version'] },
      body: JSON.stringify({ ...body, model: id, stream: true }),
    });
    const text = await reply.text();
    const framed = name === 'bedrock' && reply.ok;
    const type = framed ? 'application/vnd.amazon.eventstream' : reply.headers.get('content-type');
    response.writeHead(reply.status, { 'content-type': type });
    response.end(framed ? Buffer.concat(text.match(/(?<=^data: ).*/gm).map(frame)) : text);
  };
  const { url, close } = await serve(handle, (crash) => model.violations.push(crash));
  return { env: front.env(url), requests, close };
}

/** A workload identity file, as Google's action writes one. */
function googleCredentials(url) {
  const folder = scratch();
  const [file, credentials] = [join(folder, 'oidc'), join(folder, 'credentials.json')];
  writeFileSync(file, 'dummy-oidc-token');
  const account = {
    type: 'external_account',
    audience: 'dummy-pool',
    subject_token_type: 'urn:ietf:params:oauth:token-type:jwt',
    token_url: `${url}/token`,
    credential_source: { file },
  };
  writeFileSync(credentials, JSON.stringify(account));
  return credentials;
}

/** One message of AWS's event stream: two lengths and their checksum, headers, payload, checksum. */
function frame(event) {
  const word = (value) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex');
  const checked = (...parts) => Buffer.concat([...parts, crc32(Buffer.concat(parts))]);
  const fields = { ':event-type': 'chunk', ':content-type': 'application/json', ':message-type': 'event' };
  const headers = Buffer.from(
    Object.entries(fields)
      .map(
        ([key, value]) => `${String.fromCharCode(key.length)}${key}${String.fromCharCode(7, 0, value.length)}${value}`,
      )
      .join(''),
  );
  const payload = Buffer.from(JSON.stringify({ bytes: Buffer.from(event).toString('base64') }));
  return checked(checked(word(16 + headers.length + payload.length), word(headers.length)), headers, payload);
}

/** Early Node 20 has no `zlib.crc32`, but a gzip file ends with that checksum and a length. */
function crc32(bytes) {
  return gzipSync(bytes).subarray(-8, -4).reverse();
}
