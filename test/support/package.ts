import { execFile } from 'node:child_process';
import { cpSync, readdirSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { ROOT, read, tempDir } from './system.js';

/** The Node programs to try, which NODES lists with commas between them. */
export const NODES = process.env.NODES?.split(',') ?? [process.execPath];
export const manifest = JSON.parse(read(ROOT, 'package.json'));

export function run(cwd, [program, ...args], node = process.execPath) {
  const env = {
    ...process.env,
    NODE_PATH: '',
    NODE_NO_WARNINGS: '1',
    OPENAI_API_KEY: 'dummy',
    PATH: dirname(node) + delimiter + process.env.PATH,
  };
  return promisify(execFile)(program, args, { cwd, env }).then(
    (result) => ({ code: 0, ...result }),
    ({ code, stdout, stderr }) => ({ code, stdout, stderr }),
  );
}

/** Packs a copy, since packing builds, and other tests are using the build. */
export async function pack() {
  const dir = tempDir({ 'package.json': { ...manifest, scripts: {} } });
  for (const path of [...manifest.files, 'README.md', 'LICENSE'])
    cpSync(join(ROOT, path), join(dir, path), { recursive: true });
  await run(dir, ['npm', 'pack']);
  return join(
    dir,
    readdirSync(dir).find((name) => name.endsWith('.tgz')),
  );
}
