import { type GitHub, query } from './client.ts';

/** An issue, a pull request, a comment or a review, as REST gives it. */
export interface Written {
  node_id: string;
  user: { login: string } | null;
  author_association?: string;
  created_at?: string;
  updated_at?: string;
  merged_at?: string | null;
}

export type Standing = 'shown' | 'quoted' | 'withheld';

export interface Approval {
  /** Whether the login has write access, or is Goalpost's own. */
  trusted: (login: string) => Promise<boolean>;
  /** ISO 8601. */
  approvedAt: string;
}

/** Past these, a person counts as a stranger. Older text only gains a mark by that, so it gets the smaller share. */
const LOOK_UPS = { all: 16, forOlderText: 6 };
const LIKELY_WRITERS = ['OWNER', 'MEMBER', 'COLLABORATOR'];

const RENAMES =
  'timelineItems(last: 1, itemTypes: [RENAMED_TITLE_EVENT]) { nodes { ... on RenamedTitleEvent { createdAt } } }';
const EDITS = `query($ids: [ID!]!) { nodes(ids: $ids) {
  ... on Comment { lastEditedAt }
  ... on Issue { ${RENAMES} }
  ... on PullRequest { ${RENAMES} }
} }`;

type Edits = { lastEditedAt?: string | null; timelineItems?: { nodes: { createdAt: string }[] } } | null;

/** Decides what a model may read of text that anyone can write. Whatever cannot be learnt counts against the text. */
export class Screen {
  readonly #known = new Map<string, Promise<boolean>>();

  constructor(
    readonly github: GitHub,
    readonly approval: Approval,
  ) {}

  async standings(items: Written[]): Promise<Standing[]> {
    const changed = await this.#changedLate(items);
    const standings: Standing[] = [];
    for (const item of items) standings.push(await this.#standing(item, changed.has(item)));
    return standings;
  }

  /** Commits carry whatever date their maker likes, so only the pull request's own last change can be believed. */
  async codeIsApproved(pull: Written & { fromFork: boolean }): Promise<boolean> {
    if (!pull.fromFork || pull.merged_at || !this.#isLate(pull, pull.updated_at)) return true;
    return this.#trusts(pull, LOOK_UPS.all);
  }

  async #standing(item: Written, late: boolean): Promise<Standing> {
    if (late) return (await this.#trusts(item, LOOK_UPS.all)) ? 'shown' : 'withheld';
    if (item.merged_at) return 'shown';
    const likely = LIKELY_WRITERS.includes(item.author_association ?? '') || item.user?.login.endsWith('[bot]');
    return (await this.#trusts(item, likely ? LOOK_UPS.forOlderText : 0)) ? 'shown' : 'quoted';
  }

  async #trusts({ user }: Written, allowance: number): Promise<boolean> {
    if (!user) return false;
    if (!this.#known.has(user.login) && this.#known.size < allowance) {
      this.#known.set(
        user.login,
        this.approval.trusted(user.login).catch(() => false),
      );
    }
    return this.#known.get(user.login) ?? false;
  }

  /** A merge approves a pull request as it stood then. */
  #isLate(item: Written, time: string | undefined): boolean {
    const cutoff = Math.max(Date.parse(this.approval.approvedAt), item.merged_at ? Date.parse(item.merged_at) : 0);
    return !(Date.parse(time ?? '') <= cutoff);
  }

  /** `updated_at` moves with every comment and label, and a review has none. One query tells real edits apart. */
  async #changedLate(items: Written[]): Promise<Set<Written>> {
    const late = new Set(items.filter((item) => this.#isLate(item, item.created_at)));
    const unsure = items.filter((item) => !late.has(item) && this.#isLate(item, item.updated_at));
    if (unsure.length === 0) return late;
    const ids = unsure.map((item) => item.node_id);
    const { nodes } = await query<{ nodes: Edits[] }>(this.github, EDITS, { ids }).catch(() => ({ nodes: [] }));
    unsure.forEach((item, i) => {
      const times = [nodes[i]?.lastEditedAt, nodes[i]?.timelineItems?.nodes[0]?.createdAt];
      if (!nodes[i] || times.some((time) => time && this.#isLate(item, time))) late.add(item);
    });
    return late;
  }
}
