import { z } from 'zod';

export const claimSchema = z.object({
  summary: z.string().describe('What you did, or what stands in your way'),
  decisions: z
    .array(z.object({ what: z.string(), why: z.string() }))
    .describe('Choices that later work should know of'),
  concerns: z.array(z.string()),
  status: z.enum(['complete', 'blocked', 'failed']),
});
