import { triggerCi } from './ci.js';
import { addIssue, setState } from './threads.js';

/** A fork's branches live in the same object store, under refs that no client sees. */
export function headRef({ head, fork }) {
  return fork ? `refs/forks/${fork}/${head}` : `refs/heads/${head}`;
}

export function addPull(site, act, { title, body, head, base, fork, draft = false }) {
  const issue = addIssue(site, act, { title, body, pull: { head, base, fork, draft, merged_at: null } });
  followBranches(site, act, issue, site.repo.refs());
  return issue;
}

/** What follows any push: pull requests follow their branches, and CI starts. */
export function refsMoved(site, { user, kind }) {
  const act = { user, kind, at: site.clock.stamp() };
  const refs = site.repo.refs();
  const before = site.heads;
  site.heads = refs;
  for (const [ref, sha] of Object.entries(refs)) {
    if (!ref.startsWith('refs/heads/') || before[ref] === sha || kind === 'job') continue;
    triggerCi(site, act, { event: 'push', sha, branch: ref.slice('refs/heads/'.length) });
  }
  for (const issue of site.issues) if (issue.pull && issue.state === 'open') followBranches(site, act, issue, refs);
}

export function followBranches(site, act, issue, refs) {
  const { pull, number } = issue;
  const [sha, baseSha] = [refs[headRef(pull)], refs[`refs/heads/${pull.base}`]];
  if (!sha || !baseSha) return setState(site, act, issue, 'closed');
  if (sha === pull.sha && baseSha === pull.baseSha) return;
  const pushed = sha !== pull.sha;
  Object.assign(pull, { sha, baseSha, mergeSha: site.repo.merge(baseSha, sha, `Merge ${sha} into ${baseSha}`) });
  site.repo.git(['update-ref', `refs/pull/${number}/head`, sha]);
  if (pull.mergeSha) site.repo.git(['update-ref', `refs/pull/${number}/merge`, pull.mergeSha]);
  if (!pushed) return;
  issue.updated_at = act.at;
  if (!pull.mergeSha) return;
  const held = act.kind === 'job' && !site.settings.enterprise;
  if (act.kind === 'job' && !held) return;
  triggerCi(site, act, { event: 'pull_request', sha, branch: pull.head, base: pull.base, number, held });
}
