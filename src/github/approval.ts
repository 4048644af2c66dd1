import type { GoalState, Request } from '../goal/state.ts';
import { clean } from '../text/clean.ts';
import type { Access } from './access.ts';
import { allPages, type GitHub, type Patience, query } from './client.ts';
import type { Thread } from './thread.ts';
import { sameLabel, type User } from './trigger.ts';

export interface ThreadEvent {
  id: number;
  event?: string;
  actor?: User | null;
  created_at: string;
  label?: { name?: string | null };
}

export function listEvents({ api, repo }: GitHub, number: number, patience?: Patience): Promise<ThreadEvent[]> {
  return allPages((page) => api.issues.listEvents({ ...repo, issue_number: number, ...page, ...patience }));
}

export function labelEvents(events: ThreadEvent[], kind: 'labeled' | 'unlabeled', label: string): ThreadEvent[] {
  return events.filter((event) => event.event === kind && sameLabel(event.label?.name ?? undefined, label));
}

export function lastLabelling(events: ThreadEvent[], label: string): ThreadEvent | undefined {
  return labelEvents(events, 'labeled', label).at(-1);
}

export function issueRequest({ title, body }: Thread): Request {
  return { kind: 'issue', title: clean(title), text: clean(body), amendments: [] };
}

export function isOutdated(request: Request, thread: Thread): boolean {
  const { title, text } = issueRequest(thread);
  return request.title !== title || request.text !== text;
}

/** Outsiders' text from this time on is withheld. That is all of it, until a writer has set or resumed the goal. */
export function approvedUntil({ unattended, setAt, approvedAt }: GoalState): string {
  return unattended && approvedAt === setAt ? new Date(0).toISOString() : approvedAt;
}

type Editor = { login: string; __typename: string } | null;

interface Inspected {
  repository: {
    issue: {
      lastEditedAt: string | null;
      editor: Editor;
      userContentEdits: { nodes: ({ editedAt: string; editor: Editor } | null)[] | null } | null;
      closedByPullRequestsReferences: { nodes: ({ number: number; state: string } | null)[] | null } | null;
    };
  };
}

const INSPECT = `query ($owner: String!, $repo: String!, $number: Int!) {
  repository(owner: $owner, name: $repo) {
    issue(number: $number) {
      lastEditedAt
      editor { login __typename }
      userContentEdits(first: 100) { nodes { editedAt editor { login __typename } } }
      closedByPullRequestsReferences(first: 10) { nodes { number state } }
    }
  }
}`;

/**
 * Whether an outsider has changed an issue's text since a writer approved it, and which open pull request it is linked
 * to. Call it after reading the text, so that no edit can slip in between.
 */
export async function inspect(
  { github, access }: { github: GitHub; access: Access },
  issue: { number: number; events: ThreadEvent[]; approvedAt: string },
): Promise<{ editedByOutsider: boolean; openPull?: number }> {
  const {
    lastEditedAt,
    editor,
    userContentEdits: history,
    closedByPullRequestsReferences: pulls,
  } = (await query<Inspected>(github, INSPECT, { number: issue.number })).repository.issue;
  const rename = issue.events.findLast(({ event }) => event === 'renamed');
  const userOf = (who?: Editor) => who && { login: who.login, type: who.__typename };
  const edits = [
    { at: lastEditedAt, by: userOf(editor) },
    // A writer who ticks a box edits the body too, and has not thereby approved the edit before theirs.
    ...(history?.nodes ?? []).map((edit) => ({ at: edit?.editedAt, by: userOf(edit?.editor) })),
    { at: rename?.created_at, by: rename?.actor },
  ];
  // Times have a grain of one second, so a tie counts as later.
  const later = edits.filter(({ at }) => at && Date.parse(at) >= Date.parse(issue.approvedAt));
  const trusted = await Promise.all(later.map(({ by }) => access.trusts(by)));
  return {
    editedByOutsider: trusted.includes(false),
    openPull: pulls?.nodes?.find((pull) => pull?.state === 'OPEN')?.number,
  };
}
