import type { Store } from './goal/ports.ts';
import type { GoalState } from './goal/state.ts';
import { savable } from './proof/forbidden.ts';
import type { Redactor } from './text/redact.ts';
import type { Git } from './workspace/git.ts';

export interface KeeperOptions {
  state: GoalState;
  git: Git;
  redactor: Redactor;
  /** Stores `state`, and the commit that `state.work` names. Writes take effect in the order of their calls. */
  persist(): Promise<void>;
  /** Told of a write that failed with nobody waiting for it. */
  fail(error: unknown): void;
}

/** Turns trees into the state's work, and has the state stored. */
export class Keeper implements Store {
  #kept = '';

  constructor(private readonly options: KeeperOptions) {}

  async save(tree?: string): Promise<void> {
    await this.keep(tree);
    await this.options.persist();
  }

  async saveSoon(tree?: string): Promise<void> {
    // With no tree the write starts at once, before the next turn is counted.
    if (tree) await this.keep(tree);
    this.options.persist().catch(this.options.fail);
  }

  /** Makes the tree the state's work, less what may not be pushed, and stores nothing. */
  async keep(tree: string | undefined): Promise<void> {
    const { state, git, redactor } = this.options;
    const { base, contract } = state;
    if (!tree || !base || this.#kept === base.commit + tree) return;
    const allowed = await savable(tree, { git, base, contract, holdsSecret: redactor.holds });
    const changed = base.merge || allowed !== (await git.treeOf(base.commit));
    state.work = changed ? await git.commit(allowed, [base.commit], 'Saved work, not proven') : undefined;
    this.#kept = base.commit + tree;
  }
}
