import { generateKeyPairSync, verify } from 'node:crypto';
import { iso } from '../clock.js';
import { userJson } from '../json.js';
import { found, Refusal } from '../refusal.js';

const GRANTED = {
  contents: 'write',
  issues: 'write',
  pull_requests: 'write',
  actions: 'write',
  checks: 'read',
  statuses: 'read',
  metadata: 'read',
};

export function addApp(site, { slug = 'goal-app', permissions, installed = true } = {}) {
  const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const granted = Object.entries({ ...GRANTED, ...permissions }).filter(([, level]) => level !== 'none');
  site.app = {
    ...{ slug, publicKey, installed },
    id: site.id(),
    installationId: site.id(),
    clientId: 'Iv23liStandIn',
    login: site.user(`${slug}[bot]`).login,
    permissions: Object.fromEntries(granted),
    privateKey: privateKey.export({ type: 'pkcs1', format: 'pem' }),
  };
  return site.app;
}

export function verifyAppJwt({ app }, jwt = '') {
  const [header, claims, signature = ''] = jwt.split('.');
  if (
    !app ||
    !verify('sha256', Buffer.from(`${header}.${claims}`), app.publicKey, Buffer.from(signature, 'base64url'))
  ) {
    throw new Refusal(401, 'A JSON web token could not be decoded');
  }
  const { iss, exp } = JSON.parse(Buffer.from(claims, 'base64url'));
  if (![app.clientId, String(app.id)].includes(String(iss))) throw new Refusal(404, 'Integration not found');
  const left = exp - Date.now() / 1000;
  if (!(left > 0 && left <= 600)) throw new Refusal(401, "'Expiration time' claim ('exp') is out of range");
}

function getApp(site) {
  const { id, slug, clientId, permissions } = site.app;
  return {
    id,
    slug,
    name: slug,
    client_id: clientId,
    permissions,
    owner: userJson(site, site.user(site.settings.owner)),
  };
}

function installation({ app }) {
  if (!app.installed) found();
  return {
    id: app.installationId,
    app_id: app.id,
    app_slug: app.slug,
    client_id: app.clientId,
    permissions: app.permissions,
  };
}

function createToken(site, { params, body }) {
  const { app, settings } = site;
  if (!app.installed || Number(params.installation_id) !== app.installationId) found();
  const permissions = body.permissions ?? app.permissions;
  if (Object.entries(permissions).some(([scope, level]) => ![level, 'write'].includes(app.permissions[scope]))) {
    throw new Refusal(422, 'The permissions requested are not granted to this installation.');
  }
  const token = site.mint({ kind: 'app', login: app.login, seconds: settings.appTokenSeconds });
  token.permissions = Object.fromEntries(
    Object.entries(permissions).map(([scope, level]) => [scope.replace('_', '-'), level]),
  );
  return { token: token.value, expires_at: iso(token.expires), permissions, repository_selection: 'selected' };
}

function revokeToken(_site, call) {
  call.token.revoked = true;
  return call.reply(204);
}

export const appRoutes = {
  'GET /app': ['jwt', getApp],
  'GET ~/installation': ['jwt', installation],
  'POST /app/installations/{installation_id}/access_tokens': ['jwt', createToken],
  'DELETE /installation/token': [null, revokeToken],
};
