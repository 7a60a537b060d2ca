import { isUtf8 } from 'node:buffer';
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import type { Node } from 'jsonc-parser';
import { invalid, messageOf } from '../../core/errors.js';
import { writeText } from '../../core/files.js';
import { repositoryOf } from '../../git/repository.js';
import { commandLine, launcherFor } from './command-line.js';
import type { Host } from './host.js';
import { hostIn } from './hosts.js';
import { JsonSource } from './json-source.js';

/** A host lets the agent stop when its hook times out. An hour covers four commands and a retry at their timeouts. */
const TIMEOUT_SECONDS = 3600;

export interface Installation {
  file: string;
  /** The events that got a hook. Those in `kept` already had a Countersign hook. */
  added: string[];
  kept: string[];
  warnings: string[];
}

export async function installHooks(host: Host, dir: string): Promise<Installation> {
  const { events, entry, version, isAtRoot, offSwitch } = host.settings;
  const { root, prefix } = await repositoryOf(dir);
  if (isAtRoot && prefix)
    throw invalid(`${host.title} reads hooks only in ${root}. Install them there, and add --dir ${prefix} to both.`);
  const file = resolve(dir, host.settings.file);
  const launcher = await launcherFor(dir);
  const result: Installation = { file, added: [], kept: [], warnings: [] };

  let source = await readSettings(file, host);
  const stated = source.find(['version']);
  if (version && stated && stated.value !== version)
    throw source.errorAt(stated.offset, `Only version ${version} of these settings is known.`);
  if (version && !stated) source = source.append(source.root, version, 'version');

  for (const command of ['baseline', 'verify'] as const) {
    const event = events[command];
    const ours = stringsIn(source.find(['hooks', event])).filter(({ value }) =>
      new RegExp(`(?:countersign|cli\\.js)\\S* (?:\\S+ )*${command}\\b.*--hook\\b`).test(String(value)),
    );
    const foreign = ours.find(({ value }) => hostIn(String(value)) !== host);
    if (foreign) throw source.errorAt(foreign.offset, `This hook answers another host. Give it --hook ${host.name}.`);
    if (ours.length === 0)
      source = withEntry(source, event, entry(commandLine(host, command, launcher), TIMEOUT_SECONDS, command));
    result[ours.length === 0 ? 'added' : 'kept'].push(event);
  }

  if (result.added.length > 0)
    await writeText(file, source.text).catch((cause) => {
      throw invalid(`${file} cannot be written: ${messageOf(cause)}`, { cause });
    });
  if (result.added.length > 0 && !launcher.isPortable)
    result.warnings.push("Countersign is not among the project's packages, so the hooks name a path on this machine.");
  if (offSwitch && source.find(offSwitch.path)?.value === offSwitch.value)
    result.warnings.push(`No hook runs while ${offSwitch.path.join('.')} is ${offSwitch.value} in ${file}.`);
  return result;
}

async function readSettings(file: string, { settings }: Host): Promise<JsonSource> {
  const bytes = !existsSync(file)
    ? Buffer.of()
    : await readFile(file).catch((cause) => {
        throw invalid(`${file} cannot be read: ${messageOf(cause)}`, { cause });
      });
  // Any other encoding would be damaged when it is written back.
  if (!isUtf8(bytes) || bytes.includes(0)) throw invalid(`${file} is not in UTF-8. The file was left as it is.`);
  const text = bytes.toString();
  const source = new JsonSource(text.trim() ? text : '{}\n', { file, allowsComments: settings.allowsComments });
  expectKind(source, [], 'object');
  expectKind(source, ['hooks'], 'object');
  for (const event of Object.values(settings.events)) expectKind(source, ['hooks', event], 'array');
  return source;
}

function expectKind(source: JsonSource, path: string[], kind: Node['type']): void {
  const node = source.find(path);
  if (node && node.type !== kind)
    throw source.errorAt(node.offset, `${path.join('.') || 'The file'} must be an ${kind}.`);
}

function stringsIn(node: Node | undefined): Node[] {
  return typeof node?.value === 'string' ? [node] : (node?.children?.flatMap(stringsIn) ?? []);
}

function withEntry(source: JsonSource, event: string, entry: object): JsonSource {
  const [hooks, entries] = [source.find(['hooks']), source.find(['hooks', event])];
  if (entries) return source.append(entries, entry);
  return hooks ? source.append(hooks, [entry], event) : source.append(source.root, { [event]: [entry] }, 'hooks');
}
