import { iso } from '../clock.js';
import { userJson } from '../json.js';

const STATUSES = { A: 'added', D: 'removed', R: 'renamed' };
const FORMAT = '--format=%H%x01%T%x01%P%x01%an%x01%ae%x01%aI%x01%cn%x01%ce%x01%cI%x01%B';

/** The commits that `git log` lists for `args`, as the Git Data API shows them. */
export function gitCommits(site, args) {
  return site.repo.list(['log', '-z', FORMAT, ...args]).map((record) => {
    const [sha, tree, parents, ...rest] = record.split('\x01');
    const person = ([name, email, date]) => ({ name, email, date: iso(Date.parse(date)) });
    const verified = site.verified.has(sha);
    return {
      sha,
      html_url: `${site.webUrl}/commit/${sha}`,
      tree: { sha: tree },
      parents: parents ? parents.split(' ').map((parent) => ({ sha: parent })) : [],
      author: person(rest),
      committer: person(rest.slice(3)),
      message: rest[6].trimEnd(),
      verification: { verified, reason: verified ? 'valid' : 'unsigned' },
    };
  });
}

export function commitJson(site, commit) {
  const account = ({ name }) => (site.users.has(name.toLowerCase()) ? userJson(site, site.user(name)) : null);
  return { ...commit, commit, author: account(commit.author), committer: account(commit.committer) };
}

export function changedFiles({ repo }, range, page = (files) => files.slice(0, 300)) {
  const fields = repo.list(['diff', '-z', '-M', '--name-status', ...range]);
  const files = [];
  while (fields.length > 0) {
    const status = STATUSES[fields.shift()[0]] ?? 'modified';
    const previous_filename = status === 'renamed' ? fields.shift() : undefined;
    files.push({ status, previous_filename, filename: fields.shift() });
  }
  return page(files.slice(0, 3000)).map((file) => {
    const paths = [file.previous_filename ?? [], file.filename].flat();
    const diff = repo.git(['--literal-pathspecs', 'diff', '-M', ...range, '--', ...paths]);
    const patch = /^@@[\s\S]*/m.exec(diff)?.[0];
    const [additions, deletions] = [/^\+/gm, /^-/gm].map((sign) => patch?.match(sign)?.length ?? 0);
    return { ...file, patch, additions, deletions, changes: additions + deletions };
  });
}

/** The reply under the diff media type, if the call asks for it. */
export function diffReply(site, call, range) {
  if (!/\.diff\b/.test(call.accept ?? '')) return undefined;
  const headers = { 'content-type': 'application/vnd.github.diff; charset=utf-8' };
  return call.reply(200, { text: site.repo.bytes(['diff', '-M', ...range]), headers });
}
