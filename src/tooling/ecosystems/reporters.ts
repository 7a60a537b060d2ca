import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

/** One of the files that we load into a project's own test runner. */
export function reporter(name: string): string {
  return join(
    dirname(createRequire(import.meta.url).resolve('countersign/package.json')),
    'src/tooling/reporters',
    name,
  );
}
