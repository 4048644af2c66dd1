import { parseArgs } from 'node:util';
import { MAX_CONDITION } from '../text/clip.ts';

export const HELP = `Goalpost works on your working tree until it can prove that a condition holds.

Usage
  goalpost run "<condition>"      Work until it is met. The change lands uncommitted.
  goalpost plan "<condition>"     Print the contract and the baseline, and stop.
  goalpost resume ["<amendment>"] Go on from the saved work, with the same counters.
  goalpost extend ["<amendment>"] Resume with one more allowance of each limit.
  goalpost status                 Show this working tree's goal.
  goalpost init --uses OWNER/REPO@REF
                                  Write .github/workflows/goalpost.yml.

The contract (each may be repeated)
  --checks <command>         Must exit 0
  --setup <command>          Installs dependencies
  --build <command>          Builds this repository's code before the checks
  --protected <pattern>      Must not change (gitignore style)

Limits, over all runs of one goal
  --max-turns <n>            Default 20
  --max-minutes <n>          Default 60
  --max-cost <usd>           Default 10

Models (the key is read from ANTHROPIC_API_KEY)
  --model <id>               Plans and works
  --evaluator-model <id>     Judges
  --provider <name>          anthropic (default), bedrock, vertex or foundry
  --anthropic-api-key <key>  Other users can see arguments: prefer the variable

The sandbox
  --allowed-hosts <host>     Reachable beside the package registries (repeatable)
  --pass-env <name>          A variable that commands may see (repeatable)
  --sandbox off              Work in place. Needed on macOS and Windows

Output
  --json                     JSON lines only. The last one has "outcome"
  --verbose                  Also print the output of commands
  -h, --help   -v, --version

Exit codes: 0 met or already met, 1 not met or failed, 2 bad usage,
3 needs input, 130 stopped by Ctrl+C.
`;

export const CONTRACT_OPTIONS = ['checks', 'setup', 'build', 'protected'];
const LISTS = [...CONTRACT_OPTIONS, 'allowed-hosts', 'pass-env'];
const SINGLES = [
  ...['max-turns', 'max-minutes', 'max-cost', 'sandbox'],
  ...['model', 'evaluator-model', 'provider', 'anthropic-api-key'],
];
const GOAL_OPTIONS = [...LISTS, ...SINGLES];

const COMMANDS = {
  run: GOAL_OPTIONS,
  plan: GOAL_OPTIONS,
  resume: GOAL_OPTIONS,
  extend: GOAL_OPTIONS,
  status: [],
  init: ['uses'],
} satisfies Record<string, string[]>;

/** Option values as the action's inputs have them: by name, with a list's items one a line. */
export type Options = Record<string, string>;

export interface Invocation {
  command: keyof typeof COMMANDS;
  /** The condition or the amendment. */
  text: string;
  options: Options;
  json: boolean;
  verbose: boolean;
}

export type CommandLine =
  Invocation | { command: 'help' } | { command: 'version' } | { command: 'bad-usage'; problem: string; json: boolean };

export function parseCommandLine(args: string[]): CommandLine {
  try {
    return parse(args);
  } catch (error) {
    const problem = (error as Error).message.replace(/ To specify a positional.*/s, '').replaceAll('\n', ' ');
    return { command: 'bad-usage', problem: problem.replace(/(?<![.?])$/, '.'), json: args.includes('--json') };
  }
}

function parse(args: string[]): CommandLine {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      ...Object.fromEntries(LISTS.map((name) => [name, { type: 'string', multiple: true }] as const)),
      ...Object.fromEntries([...SINGLES, 'uses'].map((name) => [name, { type: 'string' }] as const)),
      json: { type: 'boolean' },
      verbose: { type: 'boolean' },
      help: { type: 'boolean', short: 'h' },
      version: { type: 'boolean', short: 'v' },
    },
  });
  const { json = false, verbose = false, help, version, ...given } = values;
  const [first, ...words] = positionals;
  const name = first?.trim().toLowerCase();
  if (help || name === 'help') return { command: 'help' };
  if (version) return { command: 'version' };
  if (!name) throw new Error('Give a command, such as `goalpost run "all tests pass"`.');
  if (!Object.hasOwn(COMMANDS, name)) {
    throw new Error(`${JSON.stringify(first)} is not a command. The commands are ${Object.keys(COMMANDS).join(', ')}.`);
  }
  const command = name as Invocation['command'];
  const foreign = Object.keys(given).find((option) => !(COMMANDS[command] as string[]).includes(option));
  if (foreign) throw new Error(`\`${command}\` has no option \`--${foreign}\`.`);
  const options = Object.fromEntries(Object.entries(given).map(([key, value]) => [key, [value].flat().join('\n')]));
  if (command === 'init' && !/^[\w.-]+\/[\w./-]+@[\w./+-]+$/.test(options.uses?.trim() ?? '')) {
    throw new Error('`init` needs `--uses OWNER/REPO@REF`: the repository that holds Goalpost, and a tag or commit.');
  }
  return { command, text: textOf(command, words), options, json, verbose };
}

function textOf(command: Invocation['command'], words: string[]): string {
  if (words.length > 0 && (command === 'status' || command === 'init')) {
    throw new Error(`\`${command}\` takes no text, but got ${JSON.stringify(words[0])}.`);
  }
  // Joining them would turn the rest of an unquoted `--checks npm test` into part of the condition.
  if (words.length > 1) {
    throw new Error(`\`${command}\` takes one text, but got ${words.length}. Put quotes around text with spaces.`);
  }
  const text = (words[0] ?? '').replace(/\r\n?/g, '\n').trim();
  if (!text && (command === 'run' || command === 'plan')) {
    throw new Error(`Say what must be true at the end, such as \`goalpost ${command} "all tests pass"\`.`);
  }
  const { length } = [...text];
  if (length > MAX_CONDITION) {
    throw new Error(
      `The text has ${length} characters, and the limit is ${MAX_CONDITION}. Put the details in a file and name that.`,
    );
  }
  return text;
}
