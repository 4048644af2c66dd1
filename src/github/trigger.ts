import { type Command, parseCommand } from './command.ts';

export interface User {
  login: string;
  type?: string;
}

/** An issue or pull request, as a webhook or the REST API gives it. */
export interface RawThread {
  number: number;
  title: string;
  body?: string | null;
  user?: User | null;
  state?: string;
  labels?: (string | { name?: string })[];
  updated_at: string;
  comments?: number;
  pull_request?: unknown;
  head?: { repo?: { id: number } | null };
}

export interface RawComment {
  id: number;
  body?: string;
  user: User | null;
  author_association?: string;
  created_at: string;
  updated_at: string;
  path?: string;
  line?: number | null;
  start_line?: number | null;
  diff_hunk?: string;
}

export interface Payload {
  action?: string;
  sender?: User;
  ref?: string;
  repository?: { id: number; default_branch?: string };
  label?: { name: string };
  issue?: RawThread;
  pull_request?: RawThread;
  comment?: RawComment;
  workflow_run?: { id: number; path?: string; head_repository?: { id: number } | null };
}

export type Trigger =
  | { kind: 'label'; thread: RawThread; sender: User }
  | { kind: 'comment'; thread: RawThread; sender: User; comment: RawComment; command: Command; inline: boolean }
  /** `sender` is set where the event is one that an outsider could fire, and `thread` is what they acted on. */
  | { kind: 'input'; sender?: User; thread?: RawThread; linkedRun?: number }
  | { kind: 'sweep'; sender?: User };

/** `advice` belongs in the job summary. */
export type Skip = { kind: 'skip'; reason: string; advice?: boolean };

export const DEFAULT_LABEL = 'ai-fix-me';

/** These act on code that writers have already put on a branch. */
const TRUSTED_EVENTS = ['schedule', 'push', 'workflow_run', 'merge_group'];

export function sameLabel(a: string | undefined, b: string): boolean {
  return a?.normalize().toLowerCase() === b.normalize().toLowerCase();
}

/** Decides whether an event is for Goalpost. It loads no library, so that one that is not costs next to nothing. */
export function triggerOf(name: string, payload: Payload, input: (name: string) => string): Trigger | Skip {
  const { action, sender, repository, issue, comment, pull_request: pull, workflow_run: run } = payload;
  const skip = (reason: string): Skip => ({ kind: 'skip', reason });
  const inline = name === 'pull_request_review_comment';
  const thread = inline ? pull : issue;
  const command = (inline || name === 'issue_comment') && action === 'created' && parseCommand(comment?.body ?? '');
  const fromFork = pull?.head
    ? pull.head.repo?.id !== repository?.id
    : run && run.head_repository?.id !== repository?.id;

  if (command && inline && fromFork) {
    const reason =
      'A review comment on a pull request from a fork runs with no secrets. Write the same `/goal` as an ordinary comment in the conversation.';
    return { kind: 'skip', reason, advice: true };
  }
  if (command && thread && comment?.user)
    return { kind: 'comment', thread, sender: comment.user, comment, command, inline };
  // A bot's own branch holds code that no writer has seen. What a bot merges, such as a queue, a writer has.
  const botsBranch =
    name === 'push' && sender?.type === 'Bot' && payload.ref !== `refs/heads/${repository?.default_branch}`;
  const asker = TRUSTED_EVENTS.includes(name) && !botsBranch ? undefined : sender;
  if (input('goal') || input('issue')) {
    if (fromFork) return skip('The event comes from a fork.');
    return { kind: 'input', sender: asker, thread: asker && (issue ?? pull), linkedRun: run?.id };
  }
  if (name === 'schedule' || name === 'workflow_dispatch') return { kind: 'sweep', sender: asker };
  if (name === 'issues' && action === 'labeled' && issue && sender) {
    if (!sameLabel(payload.label?.name, input('label') || DEFAULT_LABEL)) return skip('Another label was applied.');
    return issue.state === 'closed' ? skip('The issue is closed.') : { kind: 'label', thread: issue, sender };
  }
  return skip('The event holds no goal.');
}
