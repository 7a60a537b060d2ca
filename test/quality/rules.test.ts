import { QualityGate } from 'countersign';
import { describe, expect, test } from 'vitest';
import { BUILT_IN_RULES } from '../../src/quality/built-in.js';
import { doc } from '../support/documents.js';
import { ROOT, read } from '../support/system.js';

const manual = read(ROOT, 'docs/reference.md').split('\n');
const rules = await Promise.all(
  BUILT_IN_RULES.map(async (rule) => ({ ...rule, ...(await import(`../../src/quality/rules/${rule.id}.ts`)) })),
);

describe.each(rules)('$id', ({ id, severity = 'warning', examples: { option, inputs, bad, minor = [], good } }) => {
  const gate = new QualityGate({ passingScore: 0, validators: [{ type: 'only', rules: [{ [id]: option }] }] });
  const check = (text) => gate.check(doc(text), { inputs });
  const row = manual.find((line) => line.startsWith(`| \`${id}\``));
  const costs = row?.split('|').at(-2).match(/\d+/g).map(Number);

  test('has examples of both kinds, and a cost in the manual', () => {
    expect(Math.min(bad.length, good.length, costs?.length ?? 0)).toBeGreaterThan(0);
  });

  const reported = [...bad.map((text) => [text, severity]), ...minor.map((text) => [text, 'warning'])];
  test.each(reported)('reports %j with the severity %s', async (text, expected) => {
    const { findings, score } = await check(text);
    expect(findings[0]).toMatchObject({
      rule: id,
      severity: expected,
      fix: expect.any(String),
      location: { file: 'doc.md', line: expect.any(Number) },
    });
    expect(text ? costs : [100]).toContain(100 - score);
  });

  test.each(good)('accepts %j', async (text) => expect((await check(text)).findings).toEqual([]));
});
