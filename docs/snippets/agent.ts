import { Agent } from 'countersign';
import { fromOpenAI } from 'countersign/openai';
import OpenAI from 'openai';
import { z } from 'zod';

const llm = fromOpenAI(new OpenAI(), { model: 'gpt-4.1' });
const { severity } = await new Agent({ name: 'triage', llm }).ask({
  task: 'How severe is this error?',
  inputs: [{ name: 'error.log', content: 'TypeError: score is null' }],
  schema: z.object({ severity: z.enum(['low', 'high']) }),
});
console.log(severity);
