import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { z } from 'zod';
import { definitionSchema } from '../../src/definition/schema.js';
import { fixture, ROOT, read } from '../support/system.js';

const schema = z.toJSONSchema(definitionSchema, {
  io: 'input',
  target: 'draft-7',
  // The loader tells a step's type from its keys when it is left out.
  override({ jsonSchema }) {
    if (jsonSchema.properties?.type?.const) jsonSchema.required = jsonSchema.required?.filter((key) => key !== 'type');
  },
});
// Without `type`, a step may fit more than one of the forms.
const text = `${JSON.stringify(schema, null, 2).replaceAll('"oneOf"', '"anyOf"')}\n`;

// After a change to the loader's schema: npm test -- schema --update
test("the JSON Schema for editors is the loader's own", async () => {
  await expect(text).toMatchFileSnapshot('../../workflow.schema.json');
});

test('it accepts the documented workflows, and refuses a misspelt key', () => {
  const editor = z.fromJSONSchema(JSON.parse(text));
  const documented = Array.from(
    read(ROOT, 'docs/workflows.md').matchAll(/^```yaml\n([\s\S]*?)^```$/gm),
    ([, code]) => code,
  );
  for (const source of [...documented, read(fixture('planning.yaml'))])
    expect(editor.safeParse(parse(source)).error).toBeUndefined();
  expect(editor.safeParse({ workflow: [{ agent: 'pm', task: 'Write.', outptu: 'a.md' }] }).success).toBe(false);
});

test.each([
  ['90s', 90_000],
  ['1h30m', 5_400_000],
  ['2 Hours 1 min', 7_260_000],
  ['1.5d', 129_600_000],
  ['500ms', 500],
  ['1M', undefined],
  ['99999w', undefined],
])('a sleep for %s lasts %s ms', (given, ms) => {
  expect(definitionSchema.safeParse({ workflow: [{ type: 'sleep', for: given }] }).data?.workflow[0].for).toBe(ms);
});
