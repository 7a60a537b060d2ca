import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { brotliCompressSync, constants } from 'node:zlib';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
/** The package that has these is 22 MB, and users need a quarter of it. */
const GRAMMARS = ['javascript', 'typescript', 'tsx', 'python', 'go', 'rust', 'java'];

const filesIn = (folder: string) => readdirSync(join(ROOT, folder)).map((name) => `${folder}/${name}`);

/** The files that travel inside the code, since a user's bundle has no package folder to read them from. */
export const EMBEDDED: Record<string, string[]> = {
  'embedded:assets': filesIn('src/dashboard/assets'),
  'embedded:reporters': filesIn('src/tooling/reporters'),
  'embedded:wasm': [
    'node_modules/web-tree-sitter/web-tree-sitter.wasm',
    ...GRAMMARS.map((name) => `node_modules/@vscode/tree-sitter-wasm/wasm/tree-sitter-${name}.wasm`),
  ],
};

/** The source of an `embedded:` module, for the build and for the tests. `src/core/embedded.ts` reads it. */
export function embed(id: string): string | undefined {
  // The best quality takes twenty times as long, and every test run starts with a build.
  const params = { [constants.BROTLI_PARAM_QUALITY]: 9 };
  const files = EMBEDDED[id]?.map((path) => [
    basename(path),
    brotliCompressSync(readFileSync(join(ROOT, path)), { params }).toString('base64'),
  ]);
  return files && `export default ${JSON.stringify(Object.fromEntries(files))};`;
}
