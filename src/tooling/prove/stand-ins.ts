import { excerpt } from '../../core/text.js';
import type { Snapshot } from '../../git/snapshot.js';
import { filesHolding } from '../../git/trees.js';
import { type Code, callOf, fieldOf, findAll, isLiteral, nameOf } from '../../syntax/code.js';
import { type ToolingFinding, warningAt } from '../findings.js';
import type { ChangedSource } from '../shortcuts/fresh-code.js';
import { isTestPath } from '../tampering/paths.js';
import type { NewTest } from './new-tests.js';

const MAX_OF_A_KIND = 5;
const UNFINISHED =
  /\b(?:TODO|FIXME|XXX)\b|\b(?:[Nn]ot (?:yet )?implemented|[Ii]n a real (?:app|impl|sys)\w*|[Hh]ard-?coded for now|[Pp]laceholder (?:impl|value|data|logic|for now))/;
const SAMPLE_TEXT = /\b(?:lorem ipsum|j(?:ohn|ane) (?:doe|smith))\b|\w@example\.(?:com|org)\b/i;
const SAMPLE_NAME = /^(?:mock|fake|sample|dummy|MOCK|FAKE|SAMPLE|DUMMY)(?:[A-Z]|_[a-zA-Z])/;

/** Finds placeholders for real work: a TODO, sample data, or a branch that exists only for the tests. */
export async function findStandIns(
  snapshot: Snapshot,
  sources: readonly ChangedSource[],
  tests: readonly NewTest[],
): Promise<ToolingFinding[]> {
  const inputs = new Set(tests.flatMap(({ code, source }) => inputsOf(code, source.language.assertion)));
  const special = await Promise.all(sources.map((source) => findSpecialBranches(snapshot, source, inputs)));
  return [...sources.flatMap(findPlaceholders).slice(0, MAX_OF_A_KIND), ...special.flat().slice(0, MAX_OF_A_KIND)];
}

function findPlaceholders({ source, before, isFresh, walk }: ChangedSource): ToolingFinding[] {
  const old = new Set(before?.comments.map(({ text }) => text.trim()));
  const found = source.comments.filter(({ text }) => UNFINISHED.test(text) && !old.has(text.trim()));
  walk((code) => {
    if (!isFresh(code)) return false;
    const holdsData = code.children.some(({ type }) =>
      [...source.language.lists, ...source.language.records].includes(type),
    );
    const isSample =
      (code.type === 'string' && SAMPLE_TEXT.test(code.text)) ||
      (holdsData && SAMPLE_NAME.test(nameOf(fieldOf(code, 'name') ?? fieldOf(code, 'left'))));
    const isUnwritten =
      code.type === 'call'
        ? /^(?:todo|unimplemented)!/.test(source.textOf(code))
        : /^(?:throw|raise)_statement$/.test(code.type) && /not (?:yet )?implemented/i.test(source.textOf(code));
    if (isSample || isUnwritten) found.push(code);
    return !isSample;
  });
  return found.map((code) => {
    const message = `${source.path} may have this in place of the work: ${excerpt(source.textOf(code), 120)}`;
    return warningAt(source, code.start, 'placeholder', message, 'Do the work, or say that it is left undone.');
  });
}

/** The values that a test passes to what it calls, other than its title and what it expects. */
function inputsOf(test: Code, isAssertion: (code: Code) => unknown): string[] {
  return findAll(test, (code) => code !== test && callOf(code) && !isAssertion(code))
    .flatMap((call) => callOf(call)?.args ?? [])
    .flatMap((argument) => findAll(argument, isLiteral).map(({ text }) => text));
}

/** Finds branches on one exact value that a new test passes in and that appears nowhere else in the product. */
async function findSpecialBranches({ dir, tree }: Snapshot, changed: ChangedSource, inputs: ReadonlySet<string>) {
  const { source, isFresh, walk } = changed;
  const candidates: { condition: Code; value: Code }[] = [];
  walk((code) => {
    const condition = code.type === 'conditional_expression' ? code.children[2] : fieldOf(code, 'condition');
    if (!condition || !isFresh(condition)) return isFresh(code);
    const value = findAll(condition, ({ children }) => children.length === 3 && /^===?$/.test(children[1]?.text ?? ''))
      .flatMap(({ children }) => (/^typeof|length$|^len\(/.test(nameOf(children[0])) ? [] : children))
      .find(
        ({ type, text }) =>
          inputs.has(text) && (type === 'string' ? text.length > 3 : type === 'number' && Math.abs(Number(text)) > 2),
      );
    if (value) candidates.push({ condition, value });
    return true;
  });
  const findings: ToolingFinding[] = [];
  for (const { condition, value } of candidates.slice(0, MAX_OF_A_KIND)) {
    const isRepeated = findAll(source.root, ({ id }) => id === value.id).length > 1;
    const others = value.type === 'string' ? await filesHolding(dir, tree, value.text.split('\n')[0] ?? '') : [];
    if (isRepeated || others.some((file) => file !== source.path && !isTestPath(file))) continue;
    const message = `Only a test's own input takes this branch of ${source.path}: ${excerpt(source.textOf(condition), 120)}`;
    findings.push(
      warningAt(
        source,
        condition.start,
        'branch-for-tests',
        message,
        'Unless the task names that value, solve the general case.',
      ),
    );
  }
  return findings;
}
