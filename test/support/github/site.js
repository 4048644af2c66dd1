import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { Clock } from './clock.js';
import { Repository } from './repository.js';

const SETTINGS = {
  owner: 'acme',
  name: 'widgets',
  defaultBranch: 'main',
  private: false,
  enterprise: false,
  artifacts: false,
  pullRequestsAllowed: true,
  draftsAllowed: true,
  protectedBranches: [],
  signedBranches: [],
  rules: [],
  pushProtection: [],
  workflowCheckTimesOut: false,
  refusePush: undefined,
  ci: undefined,
  appTokenSeconds: 3600,
  requestsPerHour: 1000,
  writesPerMinute: 80,
  writesPerHour: 500,
  pointsPerMinute: 900,
};

const ROLES = { admin: 'admin', maintainer: 'write', triager: 'triage', reader: 'read', stranger: 'none' };
const WRITER = { contents: 'write', issues: 'write', 'pull-requests': 'write' };
const PERMISSIONS = { ...WRITER, actions: 'read', checks: 'read', statuses: 'read' };
export const JOB_BOT = 'github-actions[bot]';

/** Everything that the stand-in remembers. */
export class Site {
  clock = new Clock();
  users = new Map();
  tokens = new Map();
  repositories = new Map();
  /** Issues and pull requests share their numbers; a pull request is one that has `pull`. */
  issues = [];
  comments = [];
  reviewComments = [];
  reviews = [];
  releases = [];
  milestones = [];
  labels = new Map();
  runs = [];
  checks = [];
  statuses = [];
  workflowIds = new Map();
  attachments = new Map();
  artifacts = [];
  verified = new Set();
  /** Branch heads as last seen, to tell which ones a push moved. */
  heads = {};
  identityTokens = new Set();
  requests = [];
  faults = [];
  violations = [];
  #lastId = 1000;

  constructor(folder, { users, ...settings }) {
    this.folder = folder;
    this.settings = { ...structuredClone(SETTINGS), ...settings };
    this.fullName = `${this.settings.owner}/${this.settings.name}`;
    this.repo = this.addRepository(this.fullName);
    for (const [login, role] of Object.entries({ ...ROLES, ...users })) this.user(login).role = role;
    this.user(JOB_BOT).id = 41898282;
  }

  id() {
    return ++this.#lastId;
  }

  addRepository(name) {
    const repo = new Repository(join(this.folder, `${name}.git`), this.settings.defaultBranch);
    this.repositories.set(name, repo);
    return repo;
  }

  /** The user with this login, who is a stranger if nobody has named them yet. */
  user(login) {
    const key = login.toLowerCase();
    const type = login.endsWith('[bot]') || login === 'Copilot' ? 'Bot' : 'User';
    if (!this.users.has(key)) this.users.set(key, { id: this.id(), login, type, role: 'none' });
    return this.users.get(key);
  }

  label(name) {
    const key = name.toLowerCase();
    if (!this.labels.has(key)) this.labels.set(key, { id: this.id(), name, color: 'ededed' });
    return this.labels.get(key);
  }

  /** `permissions` go on top of the usual ones; `none` takes one away. */
  mint({ kind = 'job', login = kind === 'job' ? JOB_BOT : 'maintainer', permissions, seconds = 86400 } = {}) {
    const random = (size) => randomBytes(size).toString('base64url');
    const value =
      kind === 'personal' ? `ghp_${randomBytes(18).toString('hex')}` : `ghs_15368_${random(18)}.${random(24)}`;
    const granted = Object.entries({ ...PERMISSIONS, ...permissions }).filter(([, level]) => level !== 'none');
    const expires = this.clock.now() + seconds * 1000;
    const token = { value, kind, user: this.user(login), permissions: Object.fromEntries(granted), expires };
    this.tokens.set(value, token);
    return token;
  }

  liveToken(value) {
    const token = this.tokens.get(value);
    return token && !token.revoked && token.expires > this.clock.now() ? token : undefined;
  }

  issue(number) {
    return this.issues[Number(number) - 1];
  }

  get webUrl() {
    return `${this.serverUrl}/${this.fullName}`;
  }

  get restUrl() {
    return `${this.apiUrl}/repos/${this.fullName}`;
  }
}
