import { randomUUID } from 'node:crypto';
import { isVariableName } from './environment.ts';
import type { Errands } from './errands.ts';
import type { Env } from './git.ts';
import { quote } from './session.ts';

const SHELL_OWN = /^(_|PWD|OLDPWD|SHLVL|SHELLOPTS|BASHOPTS|PS1|GITHUB_ENV|GITHUB_PATH)$/;
const FILE_BYTES = 1 << 20;

/** The variables in a `$GITHUB_ENV` file: `NAME=value` lines, and `NAME<<END` blocks. */
export function parseEnvFile(text: string): Env {
  const lines = text.split(/\r?\n/);
  const entries: [string, string][] = [];
  for (let i = 0; i < lines.length; i++) {
    const [, name, sign, rest = ''] = /^(\w+)(=|<<)(.*)$/s.exec(lines[i] as string) ?? [];
    if (!name) continue;
    const end = sign === '=' ? i : lines.indexOf(rest, i + 1);
    if (end < 0) break;
    entries.push([name, sign === '=' ? rest : lines.slice(i + 1, end).join('\n')]);
    i = end;
  }
  return Object.fromEntries(entries);
}

/** Wraps a command so that the variables it leaves behind, in its shell or the way a workflow step does, can be read. */
export function capturingExports(command: string, temp: string) {
  const stem = `${temp}/.goalpost-${randomUUID()}`;
  const [dump, envFile, pathFile] = ['vars', 'env', 'path'].map((kind) => quote(`${stem}.${kind}`));
  const each = `while IFS= read -r __name; do printf '%s=%s\\0' "$__name" "\${!__name}"; done`;
  return {
    // Saved on exit and at the end: the command may call `exit`, or set a trap of its own.
    command: [
      `__save() { { set +ex; } 2>/dev/null; compgen -e | ${each} >|${dump}; }; trap __save EXIT`,
      `export GITHUB_ENV=${envFile} GITHUB_PATH=${pathFile}`,
      `eval -- ${quote(command)}`,
      '__status=$?; __save; exit $__status',
    ].join('; '),

    async read(errands: Errands, before: Env): Promise<Env> {
      const text = async (kind: string) => {
        const found = await errands.read(`${stem}.${kind}`, FILE_BYTES).catch(() => undefined);
        return found?.kind === 'file' ? found.bytes.toString() : '';
      };
      const dumped = (await text('vars')).split('\0').slice(0, -1);
      const pairs = dumped.map((pair) => [pair.slice(0, pair.indexOf('=')), pair.slice(pair.indexOf('=') + 1)]);
      const env: Env = {
        ...(pairs.length > 0 ? Object.fromEntries(pairs) : before),
        ...parseEnvFile(await text('env')),
      };
      env.PATH = [...(await text('path')).split(/\r?\n/).reverse(), env.PATH].filter(Boolean).join(':');
      return Object.fromEntries(Object.entries(env).filter(([name]) => isVariableName(name) && !SHELL_OWN.test(name)));
    },
  };
}
