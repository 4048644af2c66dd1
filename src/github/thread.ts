import { setTimeout as sleep } from 'node:timers/promises';
import { allPages, briefly, type GitHub, type Patience, statusOf } from './client.ts';
import { type RawComment, type RawThread, sameLabel, type User } from './trigger.ts';

/** An issue or a pull request. */
export interface Thread {
  number: number;
  title: string;
  body: string;
  author?: User | null;
  isPull: boolean;
  open: boolean;
  labels: string[];
  updatedAt: string;
  /** Changes whenever anything in the thread does. */
  fingerprint: string;
}

const MARKER = '<!-- goalpost';
const POST_ATTEMPTS = 4;

export function threadOf(raw: RawThread): Thread {
  return {
    number: raw.number,
    title: raw.title,
    body: raw.body ?? '',
    author: raw.user,
    isPull: Boolean(raw.pull_request ?? raw.head),
    open: raw.state !== 'closed',
    labels: (raw.labels ?? []).map((label) => (typeof label === 'string' ? label : (label.name ?? ''))),
    updatedAt: raw.updated_at,
    fingerprint: `${raw.updated_at} ${raw.comments}`,
  };
}

export async function getThread({ api, repo }: GitHub, number: number, patience?: Patience): Promise<Thread> {
  return threadOf((await api.issues.get({ ...repo, issue_number: number, ...patience })).data);
}

export function hasLabel({ labels }: Thread, label: string): boolean {
  return labels.some((name) => sameLabel(name, label));
}

export function listComments(
  { api, repo }: GitHub,
  number: number,
  since?: string,
  patience?: Patience,
): Promise<RawComment[]> {
  return allPages((page) => api.issues.listComments({ ...repo, issue_number: number, since, ...page, ...patience }));
}

export function commentId(comment: { id: number }, inline: boolean): string {
  return `${inline ? 'review' : 'comment'}-${comment.id}`;
}

/** The marker only keeps a comment from being read as a person's. Nothing is believed because of it. */
export function looksLikeOurs({ body }: RawComment): boolean {
  return body?.startsWith(MARKER) ?? false;
}

export function marked(key: string, text: string): string {
  return `${MARKER} ${key} -->\n${text}`;
}

/** `key` must be unguessable. A request that fails may have taken effect, so the thread is searched before it is sent again. */
export async function postComment(
  github: GitHub,
  number: number,
  comment: { key: string; text: string; retry?: boolean },
): Promise<number> {
  const body = marked(comment.key, comment.text);
  const since = new Date(Date.now() - 15 * 60_000).toISOString();
  for (let attempt = 1; ; attempt++) {
    if (attempt > 1 || comment.retry) {
      const twin = (await listComments(github, number, since)).find((other) =>
        other.body?.startsWith(marked(comment.key, '').trim()),
      );
      if (twin) return twin.id;
    }
    try {
      return (
        await github.api.issues.createComment({ ...github.repo, issue_number: number, body, request: { retries: 0 } })
      ).data.id;
    } catch (error) {
      if ((statusOf(error) ?? 500) < 500 || attempt === POST_ATTEMPTS) throw error;
      await sleep(1000 * attempt);
    }
  }
}

/** Tells the person at once that they were heard. It is a courtesy, so a failure is ignored. */
export async function react(
  { api, repo }: GitHub,
  to: { thread: number; comment?: number; inline?: boolean },
): Promise<void> {
  const reaction = { ...repo, content: 'eyes' as const, ...briefly() };
  const sent = to.comment
    ? api.reactions[to.inline ? 'createForPullRequestReviewComment' : 'createForIssueComment']({
        ...reaction,
        comment_id: to.comment,
      })
    : api.reactions.createForIssue({ ...reaction, issue_number: to.thread });
  await sent.catch(() => {});
}
