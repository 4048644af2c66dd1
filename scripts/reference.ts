// Writes the tables of docs/reference.md from action.yml. With --check, fails if they are stale.
import { readFileSync, writeFileSync } from 'node:fs';
import { parse } from 'yaml';

type Entries = Record<string, { description: string; default?: string }>;

const PAGE = 'docs/reference.md';
const { inputs, outputs }: { inputs: Entries; outputs: Entries } = parse(readFileSync('action.yml', 'utf8'));

const tables: Record<string, string[]> = {
  inputs: [
    '| Input | Default | Meaning |\n|---|---|---|',
    ...Object.entries(inputs).map(
      ([name, input]) => `| \`${name}\` | ${input.default ? `\`${input.default}\`` : ''} | ${input.description} |`,
    ),
  ],
  outputs: [
    '| Output | Meaning |\n|---|---|',
    ...Object.entries(outputs).map(([name, output]) => `| \`${name}\` | ${output.description} |`),
  ],
};

const before = readFileSync(PAGE, 'utf8');
const after = before.replace(
  /(<!-- (\w+), from action.yml -->\n)[\s\S]*?(<!-- end -->)/g,
  (_, start: string, name: string, end: string) => `${start}${tables[name]?.join('\n')}\n${end}`,
);

if (!process.argv.includes('--check')) writeFileSync(PAGE, after);
else if (after !== before) {
  console.error(`${PAGE} does not match action.yml. Run \`npm run reference\`.`);
  process.exitCode = 1;
}
