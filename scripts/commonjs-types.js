// Gives each import path declarations for `require`. They are a copy, so that a peer's types are those that the user's
// CommonJS gets. What they import of ours stays shared with ESM.
import { readFileSync, writeFileSync } from 'node:fs';

const HEADER = '// @ts-nocheck: `module: node16` does not know that Node can require the ES modules named here.\n';

for (const { types, require } of Object.values(JSON.parse(readFileSync('package.json', 'utf8')).exports))
  if (require) writeFileSync(require.types, HEADER + readFileSync(types, 'utf8'));
