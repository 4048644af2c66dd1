import type { Check } from '../goal/contract.ts';
import { shellWord } from './wording.ts';

/**
 * An exit code cannot tell "found nothing" from "could not look" once it has gone through a pipe, `!`, `|| true` or
 * `xargs`. So each tool of a search runs behind this stand-in, which notes how it really ended.
 */
const STAND_IN = `#!/bin/sh
tool=\${0##*/} notes=\${0%/*}/../notes
if [ $tool = find ]; then
  # With -exec it fails whenever the command does, so only a complaint of its own counts.
  "$(PATH=$GOALPOST_PATH; command -v find)" "$@" 2>"$notes.$$"
  code=$? ended=$?
  if [ -s "$notes.$$" ]; then PATH=$GOALPOST_PATH cat "$notes.$$" >&2; else code=0; fi
else
  PATH=$GOALPOST_PATH "$tool" "$@"
  code=$? ended=$?
fi
case $tool in
  *grep | rg | ag | ack) search=1 ;;
  git) case " $* " in *" grep "*) search=1 ;; *) search= ;; esac ;;
  *) search= ;;
esac
if [ $code = 141 ]; then echo "cut-short" >>"$notes"
elif [ -z "$search" ]; then
  if [ $code = 0 ]; then echo listed; else echo "error: $tool exited with $code"; fi >>"$notes"
elif [ $code = 0 ]; then
  echo matched >>"$notes"
  [ /dev/stdout -ef /dev/null ] && echo silent >>"$notes"
  for word; do
    case $word in --quiet | --silent) echo silent ;; --*) ;; -*[!a-zA-Z]*) ;; -*q*) echo silent ;; esac
  done >>"$notes"
elif [ $code = 1 ]; then
  echo empty >>"$notes"
  paths=
  [ $tool = git ] && for word; do
    case $paths$word in
      --) paths=/ ;;
      /:* | /*[*?[]*) ;;
      /*) [ -z "$paths" ] || [ -e "$word" ] || echo "error: there is no path $word" ;;
    esac
  done >>"$notes"
else echo "error: $tool exited with $code" >>"$notes"
fi
exit $ended
`;

const TOOLS = 'grep egrep fgrep zgrep rg ag ack git find cat ls sed awk';

const watched = (command: string) => `
dir=$(mktemp -d) && mkdir "$dir/bin" && : >"$dir/notes" || exit 2
trap 'rm -rf "$dir"' EXIT
printf %s ${shellWord(STAND_IN)} >"$dir/stand-in" && chmod +x "$dir/stand-in" || exit 2
for tool in ${TOOLS}; do command -v $tool >/dev/null && ln -s ../stand-in "$dir/bin/$tool"; done
(
  command_not_found_handle() { echo "error: $1: command not found" >>"$dir/notes"; return 127; }
  export GOALPOST_PATH=$PATH PATH=$dir/bin:$PATH
  eval ${shellWord(command)}
) >"$dir/out" 2>"$dir/err"
code=$?
cat "$dir/out" "$dir/err"
noted() { grep -qx "$1" "$dir/notes"; }
grep -a '^error: ' "$dir/notes" | sort -u | grep -a . && exit 2
`;

/** Ends as grep does: 0 if something was found, 1 if nothing was, 2 if the search could not run. */
const VERDICT = `
grep -aqi 'binary file.* matches' "$dir/err" && exit 0
grep -aqvi 'warning' "$dir/err" && exit 2
case $code in 0 | 1 | 123 | 141) ;; *) exit 2 ;; esac
noted silent && exit 0
if [ -s "$dir/out" ]; then
  # Counts that are all zero, from grep -c or wc -l.
  if ! noted matched && ! grep -aqvE '^([^:]*:)? *0$' "$dir/out"; then exit 1; fi
  exit 0
fi
noted empty && exit 1
if [ $code = 0 ]; then [ -s "$dir/notes" ] && exit 1; exit 0; fi
noted matched && exit 0
[ $code = 1 ] && exit 1
exit 2
`;

/** A search turned into a `success` check passes when the search breaks, so it is watched too. */
const INVERTED = /^\s*(?:!|(?:test|\[\[?) -z "?\$\()\s*(?:git|[ef]?grep|rg|find|cat)\b/;

/** The script that runs a check which is a search. It exits with 2 when the search could not run. */
export function searchScript(command: string, expect: Check['expect']): string | undefined {
  if (expect === 'no-matches') return watched(command) + VERDICT;
  return expect === 'success' && INVERTED.test(command) ? `${watched(command)}exit $code` : undefined;
}
