import { copyFile, mkdir, readdir, writeFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'tsup';
import { EMBEDDED, embed } from './scripts/embedded.js';

// tsconfig.types.json lists them too, for the declarations.
export const entries = {
  index: 'src/index.ts',
  'agent-cli': 'src/adapters/agent-cli.ts',
  'ai-sdk': 'src/adapters/ai-sdk.ts',
  anthropic: 'src/adapters/anthropic.ts',
  dashboard: 'src/dashboard/index.ts',
  delivery: 'src/delivery/index.ts',
  mcp: 'src/adapters/mcp.ts',
  openai: 'src/adapters/openai.ts',
  otel: 'src/adapters/otel.ts',
  postgres: 'src/adapters/postgres.ts',
  temporal: 'src/adapters/temporal.ts',
  'temporal/workflows': 'src/adapters/temporal/workflows.ts',
  sqlite: 'src/adapters/sqlite.ts',
  testing: 'src/testing/index.ts',
};

/** The build of yaml for Node is CommonJS, whose `require('process')` fails in an ES module. This one is ESM. */
export const YAML = fileURLToPath(new URL('node_modules/yaml/browser/index.js', import.meta.url));

/** Copies the licence of each package that one of these files is from. */
async function copyLicences(files: string[]): Promise<void> {
  await mkdir('dist/licences', { recursive: true });
  for (const folder of new Set(files.flatMap((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? []))) {
    // A package without a licence file names its licence and its source in its manifest.
    const licence = (await readdir(folder)).find((name) => /^licen[cs]e/i.test(name)) ?? 'package.json';
    const name = folder.replace(/^.*node_modules\/@?/, '').replace('/', '-');
    await copyFile(`${folder}/${licence}`, `dist/licences/${name}.txt`);
  }
  await copyFile('node_modules/@vscode/tree-sitter-wasm/cgmanifest.json', 'dist/licences/vscode-tree-sitter-wasm.json');
}

export default defineConfig({
  entry: { ...entries, cli: 'src/cli/main.ts' },
  format: 'esm',
  target: 'node20',
  clean: true,
  // Development dependencies are bundled: the small ones that would slow the import, and those that would break a
  // user's bundle. These two are small too, and are installed only for their types.
  noExternal: [/^(?:eventemitter3|p-limit)$/],
  external: ['./otel-api.cjs'],
  esbuildOptions(options) {
    // The main file of jsonc-parser is UMD, which cannot be bundled.
    options.alias = { yaml: YAML, 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' };
  },
  esbuildPlugins: [
    {
      name: 'embedded',
      setup(build) {
        build.onResolve({ filter: /^embedded:/ }, ({ path }) => ({ path, namespace: 'embedded' }));
        build.onLoad({ filter: /^/, namespace: 'embedded' }, ({ path }) => ({ contents: embed(path) }));
      },
    },
    {
      name: 'licences',
      setup: (build) =>
        build.onEnd(({ metafile }) =>
          copyLicences([...Object.keys(metafile?.inputs ?? {}), ...Object.values(EMBEDDED).flat()]),
        ),
    },
  ],
  plugins: [
    {
      // A user's CommonJS bundle has an empty `import.meta`, and `createRequire` takes a path as well as a URL.
      name: 'own-location',
      renderChunk: (code) => ({ code: code.replaceAll('import.meta.url', '(import.meta.url ?? __filename)') }),
    },
  ],
  async onSuccess() {
    await copyFile('src/adapters/otel-api.cjs', 'dist/otel-api.cjs');
    // `require` gets the same modules as `import`, through files that match the declarations for CommonJS.
    for (const name of Object.keys(entries))
      await writeFile(`dist/${name}.cjs`, `module.exports = require('./${basename(name)}.js');\n`);
  },
  // `node:sqlite` has no unprefixed name.
  removeNodeProtocol: false,
});
