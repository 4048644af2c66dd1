import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export const ZERO = '0'.repeat(40);
export const GIT_ENV = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1', GIT_CONFIG_GLOBAL: '/dev/null' };

const CONFIG = `[http]
receivepack = true
[uploadpack]
allowAnySHA1InWant = true
allowFilter = true
[transfer]
hideRefs = refs/forks
[receive]
hideRefs = refs/pull
procReceiveRefs = refs
autogc = false
`;

// Only proc-receive can give each ref a reason of its own. It asks the server, over descriptors that it inherits.
const HOOK = '#!/bin/sh\necho >&3\ncat <&4 >&2\ncat <&3\ncat >/dev/null\n';

/** A bare repository on the server's side. Every call is local and synchronous. */
export class Repository {
  lfs = new Map();

  constructor(path, defaultBranch) {
    this.path = path;
    mkdirSync(join(path, 'hooks'), { recursive: true });
    this.git(['init', '--bare', '--template=', `--initial-branch=${defaultBranch}`]);
    appendFileSync(join(path, 'config'), CONFIG);
    writeFileSync(join(path, 'hooks/proc-receive'), HOOK, { mode: 0o755 });
  }

  bytes(args, { input, env } = {}) {
    const options = { input, env: { ...GIT_ENV, GIT_DIR: this.path, ...env }, stdio: 'pipe', maxBuffer: 2 ** 30 };
    return execFileSync('git', args, options);
  }

  git(args, options) {
    return this.bytes(args, options).toString().replace(/\n$/, '');
  }

  /** Like `git`, but undefined where git fails. */
  attempt(args, options) {
    try {
      return this.git(args, options);
    } catch {
      return undefined;
    }
  }

  list(args) {
    return this.git(args)
      .split(args.includes('-z') ? '\0' : '\n')
      .filter(Boolean);
  }

  sha(ref) {
    return this.attempt(['rev-parse', '--verify', '--end-of-options', `${ref}^{commit}`]);
  }

  /** Full ref names, each with its object. */
  refs(prefix = 'refs/') {
    const pairs = this.list(['for-each-ref', '--format=%(refname) %(objectname)']).map((line) => line.split(' '));
    return Object.fromEntries(pairs.filter(([name]) => name.startsWith(prefix)));
  }

  read(ref, path) {
    if (this.attempt(['cat-file', '-t', `${ref}:${path}`]) !== 'blob') return undefined;
    return this.bytes(['cat-file', 'blob', `${ref}:${path}`]).toString();
  }

  paths(ref) {
    return this.list(['ls-tree', '-r', '-z', '--name-only', ref]);
  }

  isAncestor(older, newer) {
    return this.attempt(['merge-base', '--is-ancestor', older, newer]) !== undefined;
  }

  /** Commits `files` on `parent` and points `ref` at the result. The README lists the forms that a file takes. */
  commit({ ref, parent, files, message, login, at }) {
    const data = (content) => [`data ${Buffer.byteLength(content)}\n`, content, '\n'];
    const who = `${login} <${login}@example.com> ${Date.parse(at) / 1000} +0000`;
    const parts = [`commit ${ref}\ncommitter ${who}\n`, ...data(`${message}\n`), parent ? `from ${parent}\n` : ''];
    for (const [name, file] of Object.entries(files)) {
      const path = `"${name.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
      if (file === null) parts.push(`D ${path}\n`);
      else if (file.gitlink) parts.push(`M 160000 ${file.gitlink} ${path}\n`);
      else if (file.symlink) parts.push(`M 120000 inline ${path}\n`, ...data(file.symlink));
      else if (file.executable) parts.push(`M 100755 inline ${path}\n`, ...data(file.executable));
      else parts.push(`M 100644 inline ${path}\n`, ...data(file.lfs ? this.#pointer(file.lfs) : file));
    }
    this.git(['fast-import', '--quiet', '--force'], { input: Buffer.concat(parts.map((part) => Buffer.from(part))) });
    return this.sha(ref);
  }

  /** A merge commit that no ref points at, or undefined on a conflict. */
  merge(base, head, message) {
    const tree = this.attempt(['merge-tree', '--write-tree', base, head]);
    const identity = ['-c', 'user.name=GitHub', '-c', 'user.email=noreply@github.com'];
    return tree && this.git([...identity, 'commit-tree', tree, '-p', base, '-p', head, '-m', message]);
  }

  #pointer(content) {
    const oid = createHash('sha256').update(content).digest('hex');
    this.lfs.set(oid, Buffer.from(content));
    return `version https://git-lfs.github.com/spec/v1\noid sha256:${oid}\nsize ${Buffer.byteLength(content)}\n`;
  }
}
