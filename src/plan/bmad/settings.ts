import { join } from 'node:path';
import { readTextIfPresent } from '../../core/files.js';

/** BMad's configuration files, highest precedence first. */
const FILES = [
  '_bmad/custom/config.user.toml',
  '_bmad/custom/config.toml',
  '_bmad/config.user.toml',
  '_bmad/config.toml',
  '_bmad/bmm/config.yaml',
  '.bmad/bmm/config.yaml',
  '.bmad-core/core-config.yaml',
];

/** Reads BMad's settings, and returns a function that lists every value set for the given keys. */
export async function readSettings(dir: string): Promise<(...names: string[]) => string[]> {
  const text = (await Promise.all(FILES.map((file) => readTextIfPresent(join(dir, file))))).join('\n');
  const valuesOf = (names: readonly string[]) =>
    Array.from(
      text.matchAll(new RegExp(`^(?:${names.join('|')}) *[:=] *["']?([^"'#\\r\\n]+)`, 'gm')),
      ([, value = '']) => value.trim(),
    );
  const [output = '_bmad-output'] = valuesOf(['output_folder']);
  return (...names) =>
    valuesOf(names).map((value) => value.replace(/^(?:\{project-root\}\/)?\{output_folder\}/, () => output));
}
