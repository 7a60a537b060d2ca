import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';
import { EMBEDDED, embed } from './scripts/embedded.js';
import { entries, YAML } from './tsup.config.js';

/** What `npm test` leaves to `test:slow` and `test:real`. `.ci/run` runs all three. */
const TIERS: Record<string, string[]> = {
  // Each of these runs a project's tools, or kills processes, dozens of times.
  slow: [
    'test/{change,delivery}/*.test.ts',
    'test/cli/{hooks,verify,workflows}.test.ts',
    'test/faults/{commits,kills,plan-stops,power-cuts}.test.ts',
    'test/tooling/{account,cheats,proof,tooling-gate,verdict}.test.ts',
    'test/{sandbox/sandbox,tasks/work,uat/uat-gate,workflow/processes}.test.ts',
  ],
  // These need other toolchains, a browser and servers.
  real: ['test/real/**/*.test.ts'],
};

TIERS.long = Object.values(TIERS).flat();

export default defineConfig(({ mode }) => ({
  // Tests import the package by name, as users do, and get its source. The processes that they start get the build.
  resolve: {
    alias: [
      ...Object.entries(entries).map(([name, path]) => ({
        find: new RegExp(name === 'index' ? '^countersign$' : `^countersign/${name}$`),
        replacement: fileURLToPath(new URL(path, import.meta.url)),
      })),
      { find: /^yaml$/, replacement: YAML },
    ],
  },
  plugins: [{ name: 'embedded', resolveId: (id) => (id in EMBEDDED ? id : undefined), load: embed }],
  test: {
    include: TIERS[mode] ?? ['test/**/*.test.ts'],
    exclude: ['**/node_modules/**', ...(TIERS[mode] ? [] : Object.values(TIERS).flat())],
    setupFiles: ['test/support/setup.ts'],
    maxWorkers: '100%',
    // The limit only stops a hang, and measures nothing. In a new sandbox, Go first compiles its own library.
    testTimeout: ['real', 'long'].includes(mode) ? 400_000 : 120_000,
    hookTimeout: 120_000,
  },
}));
