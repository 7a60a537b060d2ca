import { Mastra } from '@mastra/core';
import { createStep, createWorkflow } from '@mastra/core/workflows';
import { LibSQLStore } from '@mastra/libsql';
import { z } from 'zod';

const schemas = { inputSchema: z.any(), outputSchema: z.any() };

async function prepare(file, work, build) {
  // It sets WAL and `synchronous = NORMAL` itself.
  const storage = new LibSQLStore({ id: 'bench', url: `file:${file}` });
  await storage.init();
  const step = (id) =>
    createStep({
      id,
      ...schemas,
      execute: async ({ inputData: { index } }) => ({ index: index + 1, result: work(index) }),
    });
  const bench = build(
    createWorkflow({ id: 'bench', ...schemas, options: { validateInputs: false, emitStepEvents: false } }),
    step,
  ).commit();
  const workflow = new Mastra({ workflows: { bench }, storage, logger: false }).getWorkflow('bench');
  return {
    run: async () => (await workflow.createRun()).start({ inputData: { index: 0 } }),
    close: () => storage.close(),
  };
}

export const forms = {
  dountil: (file, count, work) =>
    prepare(file, work, (workflow, step) =>
      workflow.dountil(step('step'), async ({ inputData }) => inputData.index >= count),
    ),
  chain: (file, count, work) =>
    prepare(file, work, (workflow, step) =>
      Array.from({ length: count }, (_, index) => step(`step ${index}`)).reduce(
        (chain, next) => chain.then(next),
        workflow,
      ),
    ),
};
