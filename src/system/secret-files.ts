import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import { findPasswords, findSecrets, secretsAmong, secretsIn, UNGUESSABLE } from './secrets.js';

export const ENV_FILE = /(?:^|\/)\.env(?!\.(?:example|sample|template)$)(?:\..*)?$/;
/** Whatever is in it, a file with such a name is a credential. */
export const KEY_FILE = /(?:^|\/)(?:id_(?:rsa|ecdsa|ed25519)|credentials\.json|\.netrc)$|\.(?:pem|key|p12|pfx)$/;
const ALSO_PRIVATE =
  /(?:^|\/)(?:\.?(?:secrets?|credentials?)(?:\/|$|\.(?:ya?ml|json|toml|txt|ini)$)|\.(?:pgpass|git-credentials|ssh\/|aws\/)|kubeconfig)|\.(?:jks|keystore|p8|ppk|kdbx|tfvars|tfstate(?:\.backup)?)$/i;
/** Paths of settings files. Only these are searched by key name, since in code a name such as `token` proves little. */
const SETTINGS =
  /(?:^|\/)(?:\.[^/]*|[^/.]*|[^/]*(?:settings|config|secret|local)[^/]*)$|\.(?:env|ya?ml|json|toml|ini|properties|conf|cfg|txt)$/i;
const SETTING = /([\w.-]{1,80})["']?[ \t]{0,20}[:=][ \t]{0,20}["']?([^\s"',;{[$<][^\s"',;]*)/g;
const MAX_BYTES = 2 ** 20;
const MAX_FILES = 30;

/** A file of the user's that holds credentials. */
export interface SecretFile {
  path: string;
  /** The names of the settings in it that are secret. */
  names: string[];
  values: string[];
}

/** Absent for a file that holds no credential. `path` is relative to `dir`. */
export function readSecretFile(dir: string, path: string): SecretFile | undefined {
  const text = textOf(join(dir, path));
  const settings =
    ENV_FILE.test(path) || path.endsWith('.env')
      ? Object.entries(parseEnv(text) as Record<string, string>)
      : Array.from(
          SETTINGS.test(path) ? text.matchAll(SETTING) : [],
          ([, name = '', value = '']) => [name, value] as const,
        );
  const secret = settings.filter(([name, value]) => secretsIn(snakeCase(name), value).length > 0);
  const values = [
    ...secret.flatMap(([name, value]) => secretsIn(snakeCase(name), value)),
    ...findSecrets(text),
    ...findPasswords(text),
  ];
  const isSecret = values.length > 0 || KEY_FILE.test(path) || ALSO_PRIVATE.test(path);
  return isSecret ? { path, names: secret.map(([name]) => name), values } : undefined;
}

const snakeCase = (name: string) => name.replace(/(?<=[a-z])(?=[A-Z])/g, '_');

function textOf(file: string): string {
  try {
    const stats = statSync(file);
    return stats.isFile() && stats.size <= MAX_BYTES ? readFileSync(file, 'utf8') : '';
  } catch {
    return '';
  }
}

/** The secrets of our environment, of `extra`, and of the `.env` files in `dir`. */
export function knownSecrets(dir: string, extra: Readonly<Record<string, string>> = {}): string[] {
  const files = statSync(dir, { throwIfNoEntry: false }) ? readdirSync(dir).filter((name) => ENV_FILE.test(name)) : [];
  return [process.env, extra]
    .flatMap(secretsAmong)
    .concat(files.flatMap((name) => readSecretFile(dir, name)?.values ?? []));
}

/** The secrets in some files, and in the first files at the top of some folders. */
export function secretsInPaths(paths: readonly string[]): string[] {
  const files = paths.flatMap((path) =>
    statSync(path, { throwIfNoEntry: false })?.isDirectory()
      ? readdirSync(path)
          .slice(0, MAX_FILES)
          .map((name) => join(path, name))
      : path,
  );
  return files.flatMap((file) => readSecretFile('/', file)?.values ?? []);
}

/** Placeholder text for a withheld file: an `.env` file with its secrets made up, or `{}` for any other file. */
export function standInFor(dir: string, { path, names }: SecretFile): string {
  const settings = ENV_FILE.test(path)
    ? Object.entries(parseEnv(textOf(join(dir, path))) as Record<string, string>)
    : [];
  const lines = settings.map(
    ([name, value]) =>
      `${name}=${names.includes(name) || UNGUESSABLE.test(value) || value.includes('\n') ? madeUp(name) : value}\n`,
  );
  return lines.join('') || '{}';
}

export const madeUp = (name: string) => (/UR[LI]$|DSN$/.test(name) ? 'http://withheld.invalid/' : 'withheld');

/** A tool's settings without its logins. */
export function withoutSecretLines(text: string): string {
  const holdsSecret = (line: string) =>
    /auth|token|passw|passphrase|secret|credential(?!")|<privateKey|api.?key/i.test(
      line.replace(/^\s*\[.*\]\s*$/, ''),
    ) ||
    findSecrets(line).length + findPasswords(line).length > 0 ||
    // Bundler stores a login under the host's name, and a git URL may have a token as its user name.
    /^BUNDLE_\w+__\w+: *"?[^\s/]+:|:\/\/[\w-]{20,}@/.test(line);
  return text
    .replace(/<servers>.*<\/servers>/s, '')
    .split('\n')
    .filter((line) => !holdsSecret(line))
    .join('\n');
}
