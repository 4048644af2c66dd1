import { join } from 'node:path';
import { refsMoved } from '../pulls.js';
import { refuseUpdate } from '../push-rules.js';
import { found, Refusal } from '../refusal.js';
import { ZERO } from '../repository.js';
import { gitCommits } from './commits.js';

const typeOf = (site, name) => site.repo.attempt(['cat-file', '-t', name]);
const store = (site, input) => site.repo.git(['hash-object', '-w', '--stdin'], { input });
const refJson = (ref, sha) => ({ ref, object: { type: 'commit', sha } });

function createBlob(site, { body }) {
  const content = Buffer.from(body.content, body.encoding === 'base64' ? 'base64' : 'utf8');
  if (content.length > 40 * 2 ** 20) throw new Refusal(422, 'Sorry, your input was too large to process.');
  return { sha: store(site, content) };
}

function getBlob(site, { params: { file_sha: sha } }) {
  if (typeOf(site, sha) !== 'blob') found();
  const content = site.repo.bytes(['cat-file', 'blob', sha]);
  return { sha, size: content.length, encoding: 'base64', content: content.toString('base64') };
}

function createTree(site, { body: { base_tree: base, tree } }) {
  const env = { GIT_INDEX_FILE: join(site.folder, `index-${site.id()}`) };
  if (base && site.repo.attempt(['read-tree', base], { env }) === undefined) {
    throw new Refusal(422, 'base_tree is not a valid tree oid');
  }
  const lines = tree.map(({ path, mode, type = 'blob', sha, content }) => {
    if (sha === null) {
      if (!base || !site.repo.attempt(['rev-parse', '--verify', `${base}:${path}`]))
        throw new Refusal(422, 'GitRPC::BadObjectState');
      return `0 ${ZERO}\t${path}\0`;
    }
    if (sha && type !== 'commit' && typeOf(site, sha) !== type)
      throw new Refusal(422, `tree.sha ${sha} is not a valid ${type}`);
    return `${mode} ${sha ?? store(site, content)}\t${path}\0`;
  });
  site.repo.git(['update-index', '-z', '--index-info'], { env, input: lines.join('') });
  return treeJson(site, site.repo.git(['write-tree'], { env }));
}

function treeJson(site, name, recursive) {
  const sha = found(site.repo.attempt(['rev-parse', '--verify', `${name}^{tree}`]));
  const tree = site.repo.list(['ls-tree', '-z', ...(recursive ? ['-r', '-t'] : []), sha]).map((line) => {
    const [, mode, type, object, path] = /^(\S+) (\S+) (\S+)\t(.*)/s.exec(line);
    return { mode, type, sha: object, path };
  });
  return { sha, tree, truncated: false };
}

function createCommit(site, { body, token }) {
  const { message, tree, parents = [], author, committer = author, signature } = body;
  if (typeOf(site, tree) !== 'tree') throw new Refusal(422, 'Tree SHA does not exist');
  if (parents.some((sha) => typeOf(site, sha) !== 'commit')) {
    throw new Refusal(422, 'Parent SHA does not exist or is not a commit object');
  }
  const { id, login } = token.user;
  const env = {
    GIT_AUTHOR_NAME: author?.name ?? login,
    GIT_AUTHOR_EMAIL: author?.email ?? `${id}+${login}@users.noreply.github.com`,
    GIT_COMMITTER_NAME: committer?.name ?? 'GitHub',
    GIT_COMMITTER_EMAIL: committer?.email ?? 'noreply@github.com',
  };
  const sha = site.repo.git(['commit-tree', tree, ...parents.flatMap((parent) => ['-p', parent])], {
    env,
    input: message,
  });
  if (token.kind !== 'personal' && !committer && !signature) site.verified.add(sha);
  return gitCommits(site, ['-1', sha])[0];
}

function moveRef(site, token, { ref, old, sha }) {
  if (sha !== ZERO && !typeOf(site, sha)) throw new Refusal(422, 'Object does not exist');
  if (ref.startsWith('refs/pull/')) throw new Refusal(422, 'refs/pull/* is read-only.');
  const refused = refuseUpdate(site, token, { ref, old, sha });
  if (refused?.lines.length === 0) throw new Refusal(403, 'Resource not accessible by integration');
  if (refused) throw new Refusal(422, refused.lines.join('\n').replace(/^error: GH\d+: |^- /gm, ''));
  if (site.repo.attempt(['update-ref', ref, sha, old]) === undefined) throw new Refusal(422, 'Reference update failed');
  refsMoved(site, token);
  return refJson(ref, sha);
}

function existing(site, call) {
  const ref = `refs/${call.params.ref}`;
  const old = site.repo.refs()[ref];
  if (!old) throw new Refusal(422, 'Reference does not exist');
  return { ref, old };
}

function createRef(site, { token, body: { ref, sha } }) {
  if (!/^refs\/.+\/./.test(ref)) throw new Refusal(422, 'Reference name must start with refs/ and have two slashes.');
  if (site.repo.refs()[ref]) throw new Refusal(422, 'Reference already exists');
  return moveRef(site, token, { ref, sha, old: ZERO });
}

function updateRef(site, call) {
  const { ref, old } = existing(site, call);
  const { sha, force } = call.body;
  if (!force && !site.repo.isAncestor(old, sha)) throw new Refusal(422, 'Update is not a fast forward');
  return moveRef(site, call.token, { ref, old, sha });
}

function deleteRef(site, call) {
  moveRef(site, call.token, { ...existing(site, call), sha: ZERO });
  return call.reply(204);
}

const handlers = {
  'POST ~/git/blobs': createBlob,
  'GET ~/git/blobs/{file_sha}': getBlob,
  'POST ~/git/trees': createTree,
  'GET ~/git/trees/{tree_sha}': (site, { params, query }) => treeJson(site, params.tree_sha, query.recursive),
  'POST ~/git/commits': createCommit,
  'GET ~/git/commits/{commit_sha}': (site, { params }) =>
    gitCommits(site, ['-1', found(site.repo.sha(params.commit_sha))])[0],
  'GET ~/git/ref/{ref}': (site, { params: { ref } }) => refJson(`refs/${ref}`, found(site.repo.refs()[`refs/${ref}`])),
  'GET ~/git/matching-refs/{ref}': (site, { params }) =>
    Object.entries(site.repo.refs(`refs/${params.ref}`)).map(([ref, sha]) => refJson(ref, sha)),
  'POST ~/git/refs': createRef,
  'PATCH ~/git/refs/{ref}': updateRef,
  'DELETE ~/git/refs/{ref}': deleteRef,
};

export const gitDataRoutes = Object.fromEntries(
  Object.entries(handlers).map(([key, handler]) => [key, ['contents', handler]]),
);
