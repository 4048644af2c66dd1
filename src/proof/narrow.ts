import { dirname } from 'node:path/posix';
import { shellWord } from './wording.ts';

const SCRIPT_TEST = /[._-](?:test|spec)\.[cm]?[jt]sx?$/;

/** Runners that take test files as arguments: the part of the command to keep, and the files that it takes. */
const RUNNERS: [runner: RegExp, files: RegExp, suffix?: string][] = [
  [/^(?:(?:uv|poetry|pdm) run )?(?:\S*python[\d.]* -m )?\S*pytest\b/, /(?:^|\/)test_[^/]*\.py$|_test\.py$/],
  [/^(?:npx |pnpm (?:exec )?|yarn )?(?:vitest run|jest|mocha)\b/, SCRIPT_TEST],
  [/^node (?:--\S+ )*--test(?= |$)/, SCRIPT_TEST],
  [/^npm (?:run )?test$/, SCRIPT_TEST, ' --'],
  [/^(?:pnpm|yarn) (?:run )?test$/, SCRIPT_TEST],
  [/^(?:bundle exec )?rspec\b/, /_spec\.rb$/],
  [/^go test\b/, /_test\.go$/],
];

/** `command` limited to these test files, where its runner is known and it is one plain command. */
export function narrowedTo(command: string, paths: string[]): string | undefined {
  if (/[;&|<>$`'"\n]/.test(command)) return undefined;
  for (const [runner, files, suffix = ''] of RUNNERS) {
    const head = runner.exec(command)?.[0];
    const chosen = paths.filter((path) => files.test(path));
    if (!head || chosen.length === 0) continue;
    const words = command.slice(head.length).split(' ').filter(Boolean);
    // A word after a flag may be its value. Any other word names tests, and is replaced.
    const isValue = (word: string, i: number) =>
      /^-[^=]*$/.test(words[i - 1] ?? '') && !/\/$|\.\.\.$|^tests?$/.test(word);
    const flags = words.filter((word, i) => word.startsWith('-') || isValue(word, i));
    const targets = new Set(chosen.map((path) => shellWord(`./${head === 'go test' ? dirname(path) : path}`)));
    return [head + suffix, ...flags, ...targets].join(' ');
  }
  return undefined;
}
