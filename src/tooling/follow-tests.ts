import { withNewNames } from './edits/renames.js';
import type { Reading } from './reading.js';
import { COULD_NOT_RUN, isTitled, type TestCase } from './reports/test-case.js';

/** Maps each old test to its current result, through moves and renames. Edits to its code are checked separately. */
export function followTests(
  before: ReadonlyMap<string, TestCase>,
  now: ReadonlyMap<string, TestCase>,
  change: Reading | undefined,
) {
  const successors = new Map<string, TestCase>();
  const newcomers = new Set([...now].flatMap(([id, test]) => (before.has(id) ? [] : test)));
  for (const [id, test] of now) if (before.has(id)) successors.set(id, test);

  /** Pairs the tests that are left and have the same key, in order. */
  function pairBy(oldKey: (test: TestCase) => string | undefined, newKey = oldKey): void {
    const queues = new Map<string | undefined, TestCase[]>();
    for (const test of [...newcomers].reverse())
      if (!queues.get(newKey(test))?.push(test)) queues.set(newKey(test), [test]);
    for (const [id, old] of before) {
      const key = successors.has(id) || old.name === COULD_NOT_RUN ? undefined : oldKey(old);
      const test = key === undefined ? undefined : queues.get(key)?.pop();
      if (test && newcomers.delete(test)) successors.set(id, test);
    }
  }

  // A test that moved keeps its title. pytest numbers a table's rows in their names, so a new row renames those after it.
  const titleOf = ({ name }: TestCase) => name.replace(/(?<=^test\w*)\[.*\]$/s, '[]');
  pairBy(titleOf);
  const { revisions = [], changes } = change ?? {};
  const renamed = (test: TestCase) => ({
    ...test,
    name: changes ? withNewNames(test.name, changes.renames) : test.name,
  });
  pairBy((test) => titleOf(renamed(test)), titleOf);
  const changed = new Set(revisions.map(({ path }) => path));
  // A title may hold a seed, a port or a time.
  pairBy(({ file = '', suite, name }) =>
    changed.has(file) ? undefined : `${file} ${suite} ${name}`.replace(/-?\b[\da-f]*\d[\da-f]*\b/gi, '#'),
  );
  for (const { from, to } of changes?.retitled ?? [])
    pairBy(
      (test) => (isTitled(renamed(test), from) ? '' : undefined),
      (test) => (isTitled(test, to) && test.status !== 'skipped' ? '' : undefined),
    );
  // A title generated from a table's row changes with that row. The edit to the row is judged separately.
  const edited = new Set(changes?.edits.map(({ file }) => file));
  const isMade = (test: TestCase) =>
    edited.has(test.file ?? '') && changes?.titles.get(test.file ?? '')?.has(test.name) === false;
  pairBy((test) => (isMade(test) ? test.file : undefined));
  return { successors, added: [...newcomers] };
}
