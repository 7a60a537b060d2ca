import { bullets, paragraphs } from '../agent/prompt.js';
import { duration, excerpt, listed, plural } from '../core/text.js';
import { addUsage, describeUsage, NO_USAGE } from '../core/usage.js';
import { inline, section, table } from '../report/escape.js';
import { type ItemResult, labelOf, type PlanResult, UNCONFINED } from './result.js';

/** The tests that are named for one criterion. */
const MAX_TESTS = 5;

/** On a forge, `@name` would notify someone and "fixes #1" would close an issue. Code is safe, and reads better unescaped. */
const forForge = (markdown: string) =>
  markdown.replace(/\\\\|\\`((?:[^\\\n]|\\[^`])+)\\`(?!\\`)|@(?=\w)|(?<!&)#(?=\d)/g, (found, code?: string) => {
    if (code) return `\`${code.replace(/\\([^|])/g, '$1')}\``;
    return found === '\\\\' ? found : `${found}&#8203;`;
  });
const lines = (texts: readonly string[]) => bullets(texts.map(inline));

/** What a reviewer needs to know about a branch: what was proved, what was caught, and what nobody has checked. */
export function describePullRequest(result: PlanResult, goal: string | undefined) {
  const { name, items, together, unproved = [], warnings } = result;
  const all = together ? [...items, together] : items;
  const total = all.reduce((sum, item) => addUsage(sum, item.usage), NO_USAGE);
  const taken = items.filter(({ status }) => status !== 'skipped');
  const landed = taken.filter(({ status }) => status === 'landed');
  const left = all.filter(({ status, reason }) => status !== 'landed' && !reason?.endsWith('as done.'));
  const body = paragraphs(
    ...(goal?.split(/\n\s*\n/, 2) ?? []).map((part) => inline(excerpt(part.replaceAll('**', ''), 600))),
    `${landed.length} of ${plural(taken.length, 'item')} landed, for ${describeUsage(total)}.`,
    taken.length > 1 && table(['Item', 'Outcome', 'Criteria with a test', 'Caught', 'Cost', 'Time'], taken.map(rowOf)),
    ...all.filter(({ status }) => status === 'landed').map(describeItem),
    section('## Not proved', lines(unproved)),
    section('## Not in this branch', lines(left.map((item) => `${labelOf(item)}. ${item.reason}`))),
    section('## Warnings', lines(items.some(({ unconfined }) => unconfined) ? [...warnings, UNCONFINED] : warnings)),
    landed.some(({ proofs }) => proofs.length > 0) &&
      'Each test named here ran and passed. A hidden test was written from the criteria by a call that saw neither the code nor its tests. Any other was matched to its criterion by a model, in a call of its own.',
  );
  return { title: name, body: `${forForge(body)}\n` };
}

function rowOf({ id, title, status, proofs, caught, usage, seconds }: ItemResult): (string | number)[] {
  const proved =
    proofs.length > 0 ? `${proofs.filter(({ tests }) => tests.length > 0).length} of ${proofs.length}` : '';
  return [labelOf({ id, title }), status, proved, caught.length, describeUsage(usage), duration(seconds * 1000)];
}

function describeItem(item: ItemResult): string {
  const { commit = '', proofs, checks, caught, waivers, unverified, concerns, filesChanged, testsAdded } = item;
  const rows = proofs.map(({ criterion, tests, hidden }) => [
    criterion,
    `${hidden ? 'Hidden: ' : ''}${listed(tests, MAX_TESTS) || 'No test'}`,
  ]);
  const facts = [plural(filesChanged.length, 'file'), plural(testsAdded, 'new test'), describeUsage(item.usage)];
  return paragraphs(
    `## ${inline(labelOf(item))}`,
    `${commit ? `Commit ${commit.slice(0, 10)}` : 'No commit'}${checks.length > 0 ? `: ${facts.join(', ')}` : ''}.`,
    rows.length > 0 && table(['Criterion', 'Tests that prove it'], rows),
    section('**Checks**', lines(checks)),
    section('**Caught before it landed**', lines(caught.map(({ gate, message }) => `${gate}: ${message}`))),
    section(
      '**Waived**',
      lines(
        waivers.map(
          ({ id, message, by, reason }) =>
            `${message} Waived by ${by}: ${reason} To confirm it in CI, say in a review: /waive ${id} REASON`,
        ),
      ),
    ),
    section('**Not verified**', lines(unverified)),
    section("**The reviewer's concerns**", lines(item.reviewerConcerns ?? [])),
    section("**The author's concerns**", lines(concerns)),
  );
}
