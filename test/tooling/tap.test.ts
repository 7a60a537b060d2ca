import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readTap } from '../../src/tooling/reports/tap.js';

const summary = (text) =>
  readTap(text)?.tests.map(({ suite, name, status }) => `${status} ${[suite, name].filter(Boolean).join(' › ')}`);

test.each([
  [
    '1..3\nok 1 adds\nnot ok 2 - halves\nok 3 - later # SKIP no disk\n',
    ['passed adds', 'failed halves', 'skipped later'],
  ],
  ['not ok - planned # TODO soon\r\n1..1\r\n', ['skipped planned']],
  [
    'TAP version 14\n# Subtest: a.js\n    ok 1 - one # time=3ms\n    not ok 2 - two\n    1..2\nnot ok 1 - a.js\n1..1\n',
    ['passed a.js › one', 'failed a.js › two'],
  ],
  ['TAP version 14\n    ok 1 - one\n    1..1\nnot ok 1 - a.js\n1..1\n', ['passed a.js › one', 'failed a.js']],
  [
    '\n> demo@1.0.0 test\n> tape test.js\n\nTAP version 13\n# adds\nok 1 equal\n# halves\nok 2 equal\n\n1..2\n# tests 2\n',
    ['passed adds › equal', 'passed halves › equal'],
  ],
  ['ok  \texample.com/shop\t0.002s\n', undefined],
])('%j', (text, expected) => expect(summary(text)).toEqual(expected));

test.each(['1..2\nok 1\n', 'TAP version 14\nok 1\n', '1..1\nok 1\nBail out! No database\n'])(
  '%j is not whole',
  (text) => {
    expect(readTap(text).unfinished).toMatch(/plan/);
  },
);

test('a failure keeps its diagnostics', () => {
  expect(readTap('1..1\nnot ok 1 adds\n  ---\n  found: 4\n  ...\n# at line 3\n').tests[0].message).toBe(
    'found: 4\nat line 3\n',
  );
});

test('every point is read, whatever else the tests print', () => {
  const points = fc.array(fc.tuple(fc.boolean(), fc.stringMatching(/^[A-Z][\w .]*$/)));
  fc.assert(
    fc.property(points, (all) => {
      const lines = all.map(([isOk, noise], n) => `${noise}\n${isOk ? '' : 'not '}ok ${n + 1} - t${n}\n`);
      const reading = readTap(`${lines.join('')}1..${all.length}\n`);
      expect([reading.unfinished, reading.tests.map(({ status }) => status === 'passed')]).toEqual([
        undefined,
        all.map(([isOk]) => isOk),
      ]);
    }),
  );
});
