/** A shorter value would be found in honest text by chance. */
const MIN_LENGTH = 8;
const WINDOW = 1 << 20;
const LINE_BREAKS = /[\r\n]/g;

/** Knows secret values, in the spellings that they take in logs, headers and files, also when wrapped over lines. */
export class Redactor {
  readonly #forms = new Set<string>();

  add = (secret: string | undefined): void => {
    const value = secret?.trim().toWellFormed() ?? '';
    if (value.length < MIN_LENGTH) return;
    for (const form of [...spellings(value), ...base64Forms(value), ...keyLines(value)]) {
      const unwrapped = form.replace(LINE_BREAKS, '');
      if (unwrapped.length >= MIN_LENGTH) this.#forms.add(unwrapped);
    }
  };

  redact = (text: string): string => {
    const unwrapped = text.replace(LINE_BREAKS, '');
    const found = [...this.#forms].filter((form) => unwrapped.includes(form));
    if (found.length === 0) return text;
    // Marked first and replaced after, so that overlapping secrets leave no piece of each other.
    const secret = new Uint8Array(unwrapped.length);
    for (const form of found) {
      for (let at = unwrapped.indexOf(form); at >= 0; at = unwrapped.indexOf(form, at + 1)) {
        secret.fill(1, at, at + form.length);
      }
    }
    let offset = 0;
    return text.replace(/[^\r\n]+/g, (line) => {
      offset += line.length;
      return masked(line, secret.subarray(offset - line.length, offset));
    });
  };

  holds = (content: string | Buffer): boolean => {
    const forms = [...this.#forms];
    const overlap = 4 * Math.max(0, ...forms.map((form) => form.length));
    for (let at = 0; at < content.length; at += WINDOW) {
      const end = at + WINDOW + overlap;
      const text = typeof content === 'string' ? content.slice(at, end) : content.toString('utf8', at, end);
      const unwrapped = text.replace(LINE_BREAKS, '');
      if (forms.some((form) => unwrapped.includes(form))) return true;
    }
    return false;
  };
}

function masked(line: string, secret: Uint8Array): string {
  let result = '';
  let at = 0;
  for (let start = secret.indexOf(1); start >= 0; start = secret.indexOf(1, at)) {
    result += `${line.slice(at, start)}***`;
    const end = secret.indexOf(0, start);
    at = end < 0 ? line.length : end;
  }
  return result + line.slice(at);
}

function spellings(value: string): string[] {
  const url = encodeURIComponent(value);
  const json = JSON.stringify(value).slice(1, -1);
  return [
    value,
    url,
    url.replace(/%../g, (code) => code.toLowerCase()),
    url.replaceAll('%2F', '/'),
    new URLSearchParams({ '': value }).toString().slice(1),
    json,
    json.replaceAll('/', '\\/'),
    Buffer.from(value).toString('hex'),
  ];
}

/** At each of the three alignments, the characters that depend on the value alone. */
function base64Forms(value: string): string[] {
  return [0, 1, 2].flatMap((shift) => {
    const bytes = Buffer.from(' '.repeat(shift) + value);
    const [start, end] = [Math.ceil((shift * 4) / 3), Math.floor((bytes.length * 4) / 3)];
    return [bytes.toString('base64').slice(start, end), bytes.toString('base64url').slice(start, end)];
  });
}

function keyLines(value: string): string[] {
  if (!value.includes('PRIVATE KEY-----')) return [];
  const lines = value.replace(/\\[rn]/g, '\n').match(/[A-Za-z\d+/=]{20,}/g) ?? [];
  // Every OpenSSH key starts with the same line.
  return lines.filter((line) => !line.startsWith('b3BlbnNzaC1rZXkt'));
}

/** What the job signs in with: secret however it looks. */
const SIGN_IN =
  /^(?:(?:INPUT|ANTHROPIC|ACTIONS)_.*(?:KEY|TOKEN)|(?:GITHUB|GH)_TOKEN|AWS_(?:SECRET_ACCESS_KEY|SESSION_TOKEN|BEARER_TOKEN_BEDROCK))$/;
const SECRET_NAME =
  /(?:TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|(?:API|ACCESS|PRIVATE|SECRET|SIGNING|ENCRYPTION|DEPLOY|MASTER|SSH)_?KEY|SECRET_KEY_BASE|_(?:PASS|PWD|PAT|AUTH))$/;
const PATH = /^(?:[.~]{0,2}(?:\/[\w.@ -]+)+\/?|[a-z]:\\.*|[\w./-]+\.(?:json|pem|key|txt))$/i;
/** Such as `postgres` or `test-password1`: a service's stand-in password, which honest code holds too. */
const WORDS = /^(?=.{0,19}$)(?:[A-Z]?[a-z_ .-]*|[A-Z_]*)\d{0,8}$/;

/** The values of the variables that are secrets by name, and the passwords in addresses. */
export function secretsIn(env: Record<string, string | undefined>): string[] {
  const secrets = Object.entries(env).flatMap(([key, raw]) => {
    const name = key.toUpperCase().replaceAll('-', '_');
    const value = raw?.trim() ?? '';
    if (SIGN_IN.test(name) || (SECRET_NAME.test(name) && !PATH.test(value) && !WORDS.test(value))) return [value];
    if (name === 'ANTHROPIC_CUSTOM_HEADERS') {
      return [...value.matchAll(/^[\w-]*(?:key|token|auth|secret)[\w-]*:.*?(\S+)\s*$/gim)].map(
        (match) => match[1] as string,
      );
    }
    return passwordsIn(value, { proxy: name.endsWith('PROXY') });
  });
  return [...new Set(secrets)].filter((value) => value.length >= MIN_LENGTH);
}

function passwordsIn(value: string, { proxy }: { proxy: boolean }): string[] {
  const address = proxy && !value.includes('://') ? `//${value}` : value;
  const [, user, password] = /\/\/([^\s/:@]*):([^\s/]+)@/.exec(address) ?? [];
  if (password === undefined) return [];
  const decoded = new URLSearchParams(`p=${password.replace(/[+&]/g, encodeURIComponent)}`).get('p') as string;
  if (!WORDS.test(decoded) && decoded.length >= MIN_LENGTH) return [password, decoded];
  // A proxy's password is real even when it is a word, and together with its user it is no ordinary text.
  return proxy ? [`${user}:${password}`] : [];
}
