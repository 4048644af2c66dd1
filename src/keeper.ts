import type { Store } from './goal/ports.ts';
import type { GoalState } from './goal/state.ts';
import { savable } from './proof/forbidden.ts';
import type { Redactor } from './text/redact.ts';
import type { Git } from './workspace/git.ts';

export interface KeeperOptions {
  state: GoalState;
  git: Git;
  redactor: Redactor;
  /** Stores `state`, and the commit that `state.work` names. */
  persist(): Promise<void>;
  /** Told of a write that failed with nobody waiting for it. */
  fail(error: unknown): void;
}

/** Turns trees into the state's work, and has the state stored, one write at a time. */
export class Keeper implements Store {
  #kept = '';
  #writing: Promise<unknown> = Promise.resolve();

  constructor(private readonly options: KeeperOptions) {}

  async save(tree?: string): Promise<void> {
    await this.#keep(tree);
    await this.#write();
  }

  async saveSoon(tree?: string): Promise<void> {
    await this.#keep(tree);
    this.#write().catch(this.options.fail);
  }

  /** Takes the last tree. The caller stores it, with the ending. */
  async finish(tree: string | undefined): Promise<void> {
    await this.#keep(tree);
    await this.#writing;
  }

  #write(): Promise<void> {
    const written = this.#writing.then(this.options.persist);
    this.#writing = written.catch(() => {});
    return written;
  }

  /** The work is the tree less what may not be pushed. */
  async #keep(tree: string | undefined): Promise<void> {
    const { state, git, redactor } = this.options;
    const { base, contract } = state;
    if (!tree || !base || this.#kept === base.commit + tree) return;
    const allowed = await savable(tree, { git, base, contract, holdsSecret: redactor.holds });
    const changed = base.merge || allowed !== (await git.treeOf(base.commit));
    state.work = changed ? await git.commit(allowed, [base.commit], 'Saved work, not proven') : undefined;
    this.#kept = base.commit + tree;
  }
}
