import fc from 'fast-check';
import { expect } from 'vitest';

fc.configureGlobal({ seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 100) });

// With extra certificates, each Node process takes three times as long to start. Only these tests reach a registry.
if (!/real.(?:action|agents|package|runners|with-tree)\./.test(expect.getState().testPath))
  delete process.env.NODE_EXTRA_CA_CERTS;
