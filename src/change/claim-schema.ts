import { z } from 'zod';
import { asking, optional } from '../agent/lenient.js';

export const claimSchema = asking({
  summary: z.string().describe('What you did, or what stands in your way'),
  commit: optional(
    "A commit message for all of this task's work so far: a first line under 72 characters in the style of the repository's log, a blank line, and a few sentences on what changed and why",
  ),
  breaking: optional('What stops working for those who use the project today, and what they must do about it'),
  decisions: z
    .array(z.object({ what: z.string(), why: z.string() }))
    .describe('Choices that later work should know of'),
  concerns: z.array(z.string()),
  status: z.enum(['complete', 'blocked', 'failed']),
});
