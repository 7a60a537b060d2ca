import type { Finding } from '../core/gate.js';
import { excerpt } from '../core/text.js';
import type { Candidate, Landing } from './landing.js';

const BROKEN_BY_MERGE: Finding = {
  rule: 'behaviour-wrong',
  severity: 'error',
  message: 'The work met its criteria alone, and does not once it is merged with what has landed since.',
};

/** Lands work with its hidden tests. If only the test files are at fault, lands it without them, and says why. */
export async function landWithTests(
  candidate: Candidate,
  landAs: (candidate: Candidate) => Promise<Landing>,
): Promise<Landing> {
  const { tests = [], records } = candidate;
  if (tests.length === 0) return landAs(candidate);
  const { addTests } = await import('../hidden-tests/test-files.js');
  let names: string[] = [];
  async function write(dir: string): Promise<void> {
    names = (await addTests(dir, tests)).map(({ name }) => name);
    await records?.write(dir);
  }
  const first = await landAs({ ...candidate, records: { ...records, write } });
  let why = 'refusal' in first ? first.refusal : undefined;
  if ('mergeFailure' in first) {
    const { mergeFailure } = first;
    const own = mergeFailure.findings.filter(({ location, message }) =>
      names.some((name) => name === location?.file || message.includes(name)),
    );
    if (own.length === 0) return first;
    // The real report would reveal the hidden tests to the author.
    if (own.some(({ rule }) => rule === 'test-failed'))
      return { mergeFailure: { ...mergeFailure, findings: [BROKEN_BY_MERGE], report: BROKEN_BY_MERGE.message } };
    why = excerpt(own[0]?.message ?? '', 300);
  }
  if (why === undefined) return first;
  const second = await landAs(candidate);
  return 'refusal' in second || 'mergeFailure' in second ? second : { ...second, testsLeftOut: why };
}
