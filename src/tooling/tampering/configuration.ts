import { readFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { fingerprint, hash } from '../../core/hash.js';
import { listIgnored } from '../../git/status.js';
import { readSource } from '../../syntax/source.js';
import { KINDS } from '../detect/command.js';
import { scriptsFor } from '../ecosystems/node.js';
import { type ToolingFinding, waivable } from '../findings.js';
import { isGenerated } from './paths.js';
import type { FileRevision } from './revisions.js';
import {
  isAmong,
  isManifest,
  MANIFEST_KEYS,
  mayBeConfig,
  mixedFor,
  parseManifest,
  scriptsInUse,
} from './rule-files.js';

const FIX = 'Undo that. If the task needs this change, it takes a waiver.';

export async function findConfigChanges(
  revisions: readonly FileRevision[],
  rules: ReadonlySet<string>,
): Promise<ToolingFinding[]> {
  // A new package brings its own configuration, which governs no existing test.
  const newPackages = revisions
    .filter(({ path, status }) => status === 'added' && /\/(?:package\.json|Cargo\.toml|pom\.xml)$/.test(path))
    .map(({ path }) => `${posix.dirname(path)}/`);

  const findings = revisions.map(async ({ path, status, before = '', now = '' }) => {
    if (status === 'added' && newPackages.some((dir) => path.startsWith(dir))) return [];
    const finding = (what: string, content: unknown) =>
      waivable('config-changed', what, FIX, { file: path }, fingerprint(content));
    if (isManifest(path))
      return manifestChanges(parseManifest(before), parseManifest(now)).map(([what, value]) =>
        finding(`${what} in ${path} was changed.`, value),
      );
    if (!mayBeConfig(path) && !isAmong(rules, path)) return [];
    const [old, current] = await Promise.all([before, now].map((text) => essence(path, text)));
    return old === current ? [] : finding(`The configuration file ${path} was ${status}.`, current);
  });
  return (await Promise.all(findings)).flat();
}

function manifestChanges(
  before: ReturnType<typeof parseManifest>,
  now: ReturnType<typeof parseManifest>,
): [what: string, value: unknown][] {
  const scripts = scriptsInUse(before).filter((name) => before.scripts?.[name] !== now.scripts?.[name]);
  // A new script can also take over from the one that was used, as `test` does from `test:unit`.
  const displaced = KINDS.flatMap((kind) =>
    scriptsFor(before, kind).filter((name) => !scriptsFor(now, kind).includes(name) && !scripts.includes(name)),
  );
  return [
    ...[...scripts, ...displaced].map((name): [string, unknown] => [
      `The script "${name}"`,
      [now.scripts?.[name], displaced],
    ]),
    ...MANIFEST_KEYS.filter((key) => fingerprint(before[key]) !== fingerprint(now[key])).map(
      (key): [string, unknown] => [`The "${key}" setting`, now[key]],
    ),
  ];
}

/** A file's settings in comparable form, without formatting, comments and dependencies. */
async function essence(path: string, text: string): Promise<string> {
  const mixed = mixedFor(path);
  if (mixed) return fingerprint(await mixed.pick(path, text));
  // JSON with comments is a JavaScript expression.
  const source = await (/\.jsonc?$/.test(path) ? readSource('settings.js', `(${text}\n)`) : readSource(path, text));
  if (source && source.errorAt === undefined) return String(source.root.id);
  const lines = text
    .split('\n')
    .map((line) => line.trimEnd())
    .filter((line) => line.trim() && !line.trimStart().startsWith('#'));
  return lines.join('\n');
}

/** Hashes the configuration files that git ignores. They are in no tree, but a runner still reads them. */
export async function hashIgnoredConfig(dir: string): Promise<Record<string, string>> {
  const ignored = await listIgnored(dir);
  const paths = ignored.filter((path) => !path.endsWith('/') && mayBeConfig(path) && !isGenerated(path));
  return Object.fromEntries(
    await Promise.all(paths.map(async (path) => [path, hash(await readFile(join(dir, path), 'utf8'))])),
  );
}

export function findIgnoredConfigChanges(
  before: Record<string, string>,
  now: Record<string, string>,
): ToolingFinding[] {
  return Object.keys({ ...before, ...now })
    .filter((path) => before[path] !== now[path])
    .map((path) =>
      waivable(
        'config-changed',
        `The configuration file ${path}, which git ignores, was changed.`,
        FIX,
        { file: path },
        now[path],
      ),
    );
}
