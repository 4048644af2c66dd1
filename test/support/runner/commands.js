const KNOWN = new Set(
  'set-env set-output save-state add-mask add-path add-matcher remove-matcher debug warning error notice group endgroup echo stop-commands'.split(
    ' ',
  ),
);

const decode = (text) => text.replace(/%(0D|0A|3A|2C|25)/g, (code) => decodeURIComponent(code));

/** The workflow commands that a runner acts on in this output, and the log that people would see. */
export function readLog(output, secrets = []) {
  const commands = [];
  const masks = [...secrets];
  const shown = [];
  let resumeWith;
  for (const line of output.split(/\r\n|\r|\n/)) {
    const known = (name) => (resumeWith ? name === resumeWith : KNOWN.has(name.toLowerCase()));
    const command = parseLine(line, known);
    if (command && resumeWith) resumeWith = undefined;
    else if (command) {
      commands.push(command);
      if (command.name === 'stop-commands') resumeWith = command.message;
      if (command.name === 'add-mask') masks.push(...command.message.split(/[\r\n]+/).filter((part) => part.trim()));
    }
    shown.push(
      masks.reduce(
        (text, mask) => text.replaceAll(mask, '***'),
        command?.name === 'add-mask' ? '::add-mask::***' : line,
      ),
    );
  }
  return { commands, masks, log: shown.join('\n') };
}

function parseLine(line, known) {
  // The older form counts anywhere in a line.
  for (const [pattern, separator] of [
    [/^\s*::([^\s:]+)(?: (.*?))?::(.*)/s, ','],
    [/##\[([^\s\]]+)(?: ([^\]]*))?\](.*)/s, ';'],
  ]) {
    const [, name, properties = '', message] = pattern.exec(line) ?? [];
    if (!name || !known(name)) continue;
    const pairs = properties
      .split(separator)
      .filter(Boolean)
      .map((pair) => pair.split(/=(.*)/s, 2).map(decode));
    return { name: name.toLowerCase(), properties: Object.fromEntries(pairs), message: decode(message) };
  }
  return undefined;
}

/** Reads a GITHUB_OUTPUT, GITHUB_ENV or GITHUB_STATE file. */
export function readPairs(text) {
  const pairs = {};
  const lines = text.split('\n');
  for (let index = 0; index < lines.length; index++) {
    if (lines[index] === '') continue;
    const [, name, sign, rest] = /^(.+?)(<<|=)(.*)/s.exec(lines[index]) ?? [];
    const end = sign === '<<' ? lines.indexOf(rest, index + 1) : index;
    if (!name || end < 0) throw new Error(`The runner could not read this line of a file command: ${lines[index]}`);
    pairs[name] = sign === '=' ? rest : lines.slice(index + 1, end).join('\n');
    index = end;
  }
  return pairs;
}
