import { parse } from 'yaml';
import * as z from 'zod';
import { fileOf } from './results.ts';

export interface Prospect {
  workflows: { path: string; text: string }[];
  /** The workflow that Goalpost runs in. */
  ownPath: string;
  head: string;
  base: string;
  baseHasChecks: boolean;
}

const list = z.union([z.coerce.string().array(), z.coerce.string().transform((one) => [one])]).nullish();
const filters = z.object({ branches: list, 'branches-ignore': list, tags: list, 'tags-ignore': list, types: list });
type Filters = z.infer<typeof filters>;
type Answer = 'starts' | 'other base' | 'other head' | 'never';

/**
 * Whether a pull request from `head` into `base` can start any CI.
 * `filtered`: there are workflows for pushes or pull requests, but only for other branches.
 */
export function mayStartCi({ workflows, ownPath, head, base, baseHasChecks }: Prospect): 'yes' | 'no-ci' | 'filtered' {
  const answers = workflows
    .filter(({ path }) => /\.ya?ml$/.test(path) && fileOf(path) !== fileOf(ownPath))
    .flatMap(({ text }) => answersOf(text, { head, base }));
  if (answers.includes('starts')) return 'yes';
  // The base's own checks then come from those workflows, so they promise nothing.
  if (answers.includes('other base')) return 'filtered';
  if (baseHasChecks) return 'yes';
  return answers.includes('other head') ? 'filtered' : 'no-ci';
}

function answersOf(text: string, { head, base }: { head: string; base: string }): Answer[] {
  try {
    const on: unknown = parse(text, { logLevel: 'error' })?.on ?? {};
    const events =
      typeof on === 'string' || Array.isArray(on) ? [on].flat().map((name) => [name]) : Object.entries(on as object);
    return events.map(([name, settings]) => {
      if (name === 'push') return onPush(filters.parse(settings ?? {}), head);
      const isPull = name === 'pull_request' || name === 'pull_request_target';
      return isPull ? onPullRequest(filters.parse(settings ?? {}), base) : 'never';
    });
  } catch {
    // GitHub reports a workflow that it cannot read as a failed run, which is worth waiting for.
    return ['starts'];
  }
}

function onPush(settings: Filters, head: string): Answer {
  const tagsOnly = (settings.tags || settings['tags-ignore']) && !settings.branches && !settings['branches-ignore'];
  if (tagsOnly) return 'never';
  return admits(settings, head) ? 'starts' : 'other head';
}

function onPullRequest(settings: Filters, base: string): Answer {
  if (settings.types && !settings.types.some((type) => type === 'opened' || type === 'synchronize')) return 'never';
  return admits(settings, base) ? 'starts' : 'other base';
}

function admits(settings: Filters, branch: string): boolean {
  if (settings.branches) return matches(settings.branches, branch);
  return !matches(settings['branches-ignore'] ?? [], branch);
}

/** The last pattern that matches decides, and one that starts with `!` says no. */
function matches(patterns: string[], branch: string): boolean {
  const last = patterns.findLast((pattern) => expressionOf(pattern.replace(/^!/, '')).test(branch));
  return last !== undefined && !last.startsWith('!');
}

/** These are not shell globs: `?` and `+` repeat the character before them, as in a regular expression. */
function expressionOf(pattern: string): RegExp {
  const source = pattern.replace(/\\.|\*\*+\/?|[*.^$(){}|]/g, (token) => {
    if (token.startsWith('**')) return token.endsWith('/') ? '(?:.*/)?' : '.*';
    if (token === '*') return '[^/]*';
    return token.length === 1 ? `\\${token}` : token;
  });
  return new RegExp(`^${source}$`);
}
