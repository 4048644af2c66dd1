import type { TreeChange } from '../workspace/git.ts';
import { exists } from './blobs.ts';
import { shellWord } from './wording.ts';

const SOURCE = /^((?:.*\/)?)src\/(.+)\.[cm]?[jt]sx?$/;

/** Builds such as tsc's leave the output of a deleted source, where an import still finds it. This command removes it. */
export function staleOutputRemoval(changes: TreeChange[]): string | undefined {
  const outputs = changes.flatMap(({ path, after }) => {
    const [, project, name] = (exists(after) ? null : SOURCE.exec(path)) ?? [];
    return name ? `${shellWord(`./${project}`)}{dist,build,lib,out}/${shellWord(name)}.{js,mjs,cjs,d.ts}` : [];
  });
  if (outputs.length === 0) return undefined;
  return `git --literal-pathspecs ls-files -z --others -- ${outputs.join(' ')} | xargs -0 rm -f --`;
}
