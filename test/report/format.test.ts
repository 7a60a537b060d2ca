import { formatReport, parseDocument } from 'countersign';
import fc from 'fast-check';
import { visit } from 'unist-util-visit';
import { expect, test } from 'vitest';
import { formatFeedback } from '../../src/report/markdown.js';

const finding = {
  rule: 'r',
  severity: 'error',
  message: '50% [wrong]\n::stop\x1b[2J',
  fix: 'Fix it.',
  location: { file: 'my docs/a,b.md', line: 3, column: 2 },
};
const report = (...findings) => ({ name: 'a.md', verdict: { status: 'failed', findings } });

test('a terminal gets the place, the rule and the fix, and no control character from the message', () => {
  expect(formatReport(report(finding), 'terminal')).toBe(
    'my docs/a,b.md:3:2  error  r  50% [wrong]\n    ::stop[2J\n    Fix it.\nFAILED  a.md  1 error, 0 warnings\n',
  );
  expect(formatReport(report(finding), 'terminal', { color: true })).toContain('\x1b[31merror');
});

test('a GitHub annotation stays one command', () => {
  expect(formatReport(report(finding), 'github')).toBe(
    '::error file=my docs/a%2Cb.md,line=3,col=2,title=r::50%25 [wrong]%0A::stop[2J%0AFix it.\n',
  );
});

test('SARIF gives every result a rule and a place', () => {
  const [run] = JSON.parse(
    formatReport([report(finding, { rule: 'n', severity: 'info', message: 'Note' })], 'sarif'),
  ).runs;
  expect(run.tool.driver.rules).toEqual([{ id: 'r' }, { id: 'n' }]);
  expect(
    run.results.map(({ level, ruleIndex, locations: [{ physicalLocation: place }] }) => [
      level,
      ruleIndex,
      place.artifactLocation.uri,
      place.region.startLine,
    ]),
  ).toEqual([
    ['error', 0, 'my%20docs/a%2Cb.md', 3],
    ['note', 1, 'a.md', 1],
  ]);
});

test('JSON is the verdict alone for one report, and a list for a list', () => {
  expect(JSON.parse(formatReport(report(), 'json'))).toEqual(report().verdict);
  expect(JSON.parse(formatReport([report()], 'json'))).toEqual([report()]);
});

test('no message can add a heading, a link, an image or a tag to a markdown report', async () => {
  const hostile = fc
    .array(fc.constantFrom('\n', '# ', '```', '![x](y)', '[a](b)', '<b>', '\\', '*', '> ', '\r', 'x', '|'))
    .map((parts) => parts.join(''));
  await fc.assert(
    fc.asyncProperty(hostile, hostile, async (message, fix) => {
      const types = [];
      visit(
        (await parseDocument(formatReport(report({ ...finding, message, fix }), 'markdown'))).tree,
        ({ type }) => void types.push(type),
      );
      expect(types.filter((type) => /heading|link|image|html|blockquote/.test(type))).toEqual(['heading', 'heading']);
    }),
  );
});

test('feedback keeps errors when it cannot keep everything', () => {
  const text = formatFeedback(
    report(...Array.from({ length: 2000 }, (_, n) => ({ ...finding, severity: 'warning', message: `Warning ${n}` })), {
      ...finding,
      message: 'The one that blocks',
    }),
  );
  expect(text).toMatch(/The one that blocks[\s\S]*more findings did not fit/);
  expect(text.length).toBeLessThan(30_000);
});
