import { Agent, tool } from 'countersign';
import { callTool, ScriptedLlm } from 'countersign/testing';
import { z } from 'zod';

const freePlaces = tool({
  name: 'free_places',
  description: 'How many places a class has left.',
  input: z.object({ name: z.string() }),
  run: ({ name }) => ({ name, free: 3 }),
});
const llm = new ScriptedLlm({ clerk: [callTool('free_places', { name: 'yoga' }), 'Three places are left.'] });
console.log(await new Agent({ name: 'clerk', llm, tools: [freePlaces] }).ask({ task: 'Is there room in yoga?' }));
