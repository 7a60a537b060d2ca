import { unescape as percentDecode } from 'node:querystring';
import { stripVTControlCharacters } from 'node:util';

/** A git hook sets these for its own repository and index, and they would redirect every command of ours. */
export const GIT_REDIRECTS = ['GIT_DIR', 'GIT_WORK_TREE', 'GIT_INDEX_FILE', 'GIT_PREFIX', 'GIT_COMMON_DIR'];

/** Variables of the test runner that we may be running under. They would make a child's runner act as a worker. */
const RUNNER_STATE =
  /^(?:NODE_TEST_CONTEXT|JEST_WORKER_ID|VITEST(?:_\w+)?|FORCE_COLOR|COUNTERSIGN_REPORTS|npm_(?:lifecycle|package)_\w+)$/;
const SECRET_NAME =
  /(?:^|[_.:-])(?:(?:API|ACCESS|SECRET|PRIVATE)?KEYS?|AUTH|PASS|PASSPHRASE|PAT|DSN|WEBHOOK|COOKIE|JWT)(?:$|[_.-])|TOKEN(?![A-Z])|SECRET|PASSW(?:OR)?D|CREDENTIAL|_PWD$|CONNECTION_?STRING/i;
/** Names that look like those of secrets, but are not. */
const HARMLESS_NAME = /^GIT_CONFIG_KEY_|INTEGRITY|PUBLIC|PUBLISHABLE/i;
/** Variables that give access to a credential store, such as the SSH agent. */
const KEY_HOLDERS = ['SSH_AUTH_SOCK', 'GPG_AGENT_INFO', 'DBUS_SESSION_BUS_ADDRESS', 'GIT_ASKPASS', 'SSH_ASKPASS'];
/** Providers' keys, by their prefixes. secretlint's rules lack several of these, and a comment in the text turns them off. */
const KEY_SHAPES = [
  /sk-[\w-]{20,}|AIza[\w-]{35}|gsk_[A-Za-z\d]{52}\b|hf_[A-Za-z]{34}\b/,
  /gh[pousr]_\w{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}|npm_[A-Za-z\d]{36}\b/,
  /AKIA[A-Z\d]{16}|xox[abprs]-[\w-]{20,}|[sr]k_live_[A-Za-z\d]{24,}|SG\.[\w-]{22}\.[\w-]{43}/,
  /shp(?:at|ca|pa|ss)_[a-f\d]{32}|lin_api_[A-Za-z\d]{40}/,
];
const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]{0,8000}?-----END [A-Z ]*-----/;
const SECRET_SHAPE = new RegExp(
  `\\b(?:${KEY_SHAPES.map(({ source }) => source).join('|')})|${PRIVATE_KEY.source}`,
  'g',
);
const URL_PASSWORD = /(?<=:\/\/[^\s/:@"]{0,64}:)[^\s/@"]{1,200}(?=@)/g;
/** A password such as `postgres`, for a server on this machine. */
const LOCAL_LOGIN = /:\/\/\w*:[a-z_]{1,12}@(?:localhost|127\.0\.0\.1|\[::1\])(?![\w.-])/g;
export const PLAINLY_FAKE =
  /fake|example|placeholder|dummy|sample|mock|test|not.?(?:a.)?real|invalid|redacted|(.)\1{7}|abcdefgh|12345678/i;
/** Matches a value that is random enough to be a real secret. `postgres` or a key file's path is in many files. */
export const UNGUESSABLE = /^(?![/~.])(?=.*\d)(?=.*[a-z]).{12,}/is;
/** A secret in a command line, as in `--api-key X` or `API_KEY=X`. A `$VARIABLE` in place of X is not matched. */
const ARGUMENT =
  /(?<=(?:--[\w-]*(?:key|token|secret|password)[ =]|\w(?:KEY|TOKEN|SECRET|PASSWORD)=)['"\\]*)[^\s$'"\\][^\s'"\\]{7,}/g;

type Variables = Readonly<Record<string, string | undefined>>;

/** The parts of a variable's or a setting's value that are secret. */
export function secretsIn(name: string, value: string): string[] {
  const isNamed = SECRET_NAME.test(name) && !HARMLESS_NAME.test(name) && !/^(?:\d{0,6}|true|false)$/i.test(value);
  return [...(isNamed ? [value] : []), ...findSecrets(value), ...findPasswords(value)];
}

/** The names of our own variables that commands do not get, unless they are among `named`. */
export function withheldVariables(named: readonly string[] = []): string[] {
  return Object.entries(process.env).flatMap(([name, value = '']) =>
    (secretsIn(name, value).length > 0 || KEY_HOLDERS.includes(name)) && !named.includes(name) ? name : [],
  );
}

/** The environment for an agent or a project's commands: ours without its secrets, except `named`, plus `extra`. */
export function childEnvironment(
  extra: Readonly<Record<string, string>> = {},
  named: readonly string[] = [],
): Record<string, string> {
  const dropped = new Set([...withheldVariables(named), ...GIT_REDIRECTS]);
  const inherited = Object.entries(process.env).filter(
    (entry): entry is [string, string] => !dropped.has(entry[0]) && !RUNNER_STATE.test(entry[0]),
  );
  return { ...Object.fromEntries(inherited), CI: 'true', ...extra };
}

export function secretsAmong(variables: Variables): string[] {
  return Object.entries(variables).flatMap(([name, value = '']) => secretsIn(name, value));
}

export type Redact = (text: string) => string;

function without(text: string, secrets: readonly string[]): string {
  // A short value, such as "test", would blank out innocent text.
  const values = secrets.filter(({ length }) => length >= 8).sort((a, b) => b.length - a.length);
  const forms = values.flatMap((value) => [value, JSON.stringify(value).slice(1, -1), percentDecode(value)]);
  return forms.reduce((clean, value) => clean.replaceAll(value, '[redacted]'), text);
}

/** Cleans a command's output for use as evidence: no colour codes, and nothing that may be a secret. */
export function outputRedactor(secrets: readonly string[]): Redact {
  return (text) =>
    without(stripVTControlCharacters(text), secrets)
      .replace(SECRET_SHAPE, '[redacted]')
      .replace(URL_PASSWORD, '[redacted]');
}

/** Redacts only likely real secrets, since a reply may be a document whose examples and plain words must not change. */
export function replyRedactor(secrets: readonly string[]): Redact {
  const isReal = (value: string) => UNGUESSABLE.test(value) && !PLAINLY_FAKE.test(value);
  const known = secrets.filter((value) => !/^(?:[a-z_-]+|[/~.].*)$/.test(value));
  return (text) => without(text, [...known, ...[...findSecrets(text), ...findPasswords(text)].filter(isReal)]);
}

/** Redacts a command line that is to be stored or shown. */
export function redactCommand(line: string): string {
  return replyRedactor(secretsAmong(process.env))(line).replace(ARGUMENT, '[redacted]');
}

/** Whatever in a text has the shape of a key. */
export function findSecrets(text: string): string[] {
  return text.match(SECRET_SHAPE) ?? [];
}

/** The passwords in a text's URLs. */
export function findPasswords(text: string): string[] {
  return (text.replace(LOCAL_LOGIN, '').match(URL_PASSWORD) ?? []).filter((password) => !/^[$<{%*]/.test(password));
}
