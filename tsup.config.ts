import { defineConfig } from 'tsup';

// tsconfig.types.json lists them too, for the declarations.
export const entries = {
  index: 'src/index.ts',
  'agent-cli': 'src/adapters/agent-cli.ts',
  'ai-sdk': 'src/adapters/ai-sdk.ts',
  anthropic: 'src/adapters/anthropic.ts',
  dashboard: 'src/dashboard/index.ts',
  delivery: 'src/delivery/index.ts',
  openai: 'src/adapters/openai.ts',
  otel: 'src/adapters/otel.ts',
  postgres: 'src/adapters/postgres.ts',
  temporal: 'src/adapters/temporal.ts',
  'temporal/workflows': 'src/adapters/temporal/workflows.ts',
  sqlite: 'src/adapters/sqlite.ts',
  testing: 'src/testing/index.ts',
};

export default defineConfig({
  entry: { ...entries, cli: 'src/cli/main.ts' },
  format: 'esm',
  target: 'node20',
  clean: true,
  // `node:sqlite` has no unprefixed name.
  removeNodeProtocol: false,
});
