/** The lines that one file's patch adds and removes, without their signs. */
export function changedLines(patch: string): { added: string[]; removed: string[] } {
  const start = patch.indexOf('\n@@ ');
  const lines = start < 0 ? [] : patch.slice(start).split('\n');
  const signed = (sign: string) => lines.filter((line) => line[0] === sign).map((line) => line.slice(1));
  return { added: signed('+'), removed: signed('-') };
}
