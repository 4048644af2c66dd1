import { type GitHub, statusOf } from './client.ts';
import type { User } from './trigger.ts';

function botName(login: string): string {
  return login.toLowerCase().replace(/^@|\[bot\]$/g, '');
}

function isBot({ login, type }: User): boolean {
  return type === 'Bot' || login.endsWith('[bot]');
}

/** Who may do what. `author_association` is no permission, so the real one is looked up, once a person. */
export class Access {
  readonly #known = new Map<string, Promise<boolean>>();
  /** A look-up failed, so a "no" from this run may be wrong later. */
  unsure = false;

  constructor(
    private readonly github: GitHub,
    readonly allowedBots: string[],
  ) {}

  /** A person with write access, or a bot named in `allowed-bots`. */
  trusts(user: User | null | undefined): Promise<boolean> {
    if (!user) return Promise.resolve(false);
    const { login } = user;
    if (isBot(user)) return Promise.resolve(this.allowedBots.map(botName).includes(botName(login)));
    const answer = this.#known.get(login) ?? this.#lookUp(login);
    this.#known.set(login, answer);
    return answer;
  }

  /** Asking about this user costs no request. */
  knows(user: User): boolean {
    return isBot(user) || this.#known.has(user.login);
  }

  async #lookUp(username: string): Promise<boolean> {
    try {
      const { data } = await this.github.api.repos.getCollaboratorPermissionLevel({ ...this.github.repo, username });
      return data.permission === 'admin' || data.permission === 'write';
    } catch (error) {
      if (statusOf(error) === 404) return false;
      this.unsure = true;
      this.#known.delete(username);
      return false;
    }
  }

  refusal(user: User): string {
    const { login } = user;
    if (isBot(user)) return `The bot \`${login}\` is not named in \`allowed-bots\`.`;
    if (this.unsure)
      return `GitHub would not say whether \`${login}\` has write access. Check \`github-token\`, and try again.`;
    return `\`${login}\` has no write access to this repository.`;
  }
}
