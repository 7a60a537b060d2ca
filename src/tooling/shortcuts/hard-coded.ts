import { excerpt } from '../../core/text.js';
import type { Snapshot } from '../../git/snapshot.js';
import { filesHolding, readFromTree } from '../../git/trees.js';
import { type Code, callOf, fieldOf, findAll } from '../../syntax/code.js';
import type { Language } from '../../syntax/language.js';
import { assertionsIn, outlineOf } from '../../syntax/outline.js';
import { readSource, type Source } from '../../syntax/source.js';
import { type ToolingFinding, waivable } from '../findings.js';
import { isTestPath } from '../tampering/paths.js';
import type { ChangedSource } from './fresh-code.js';

/** New code that maps a literal input to a literal output: a branch, a case of a switch, or an entry of a table. */
interface SpecialCase {
  source: Source;
  code: Code;
  inputs: string[];
  outputs: string[];
}

const MAX_CASES = 20;
/** A short value, such as "", 0 or "GET", is an edge case or a keyword that honest code must name too. */
const MIN_TELLING_LENGTH = 8;
/** The share of a table's entries that must match test cases for it to count as hard-coded, not as a real table. */
const MIN_TESTED_SHARE = 0.75;

const ARM = /^(?:switch_case|switch_rule|switch_block_statement_group|expression_case|case_clause|match_arm)$/;

const valuesIn = (code: Code | undefined) =>
  code ? findAll(code, ({ type }) => type === 'string' || type === 'number').map(({ text }) => text) : [];

/** Finds a test's input and its expected value together in new source. */
export async function findHardCodedAnswers(
  { dir, tree }: Snapshot,
  sources: readonly ChangedSource[],
): Promise<ToolingFinding[]> {
  const groups = sources.flatMap(findSpecialCases).slice(0, MAX_CASES);
  const tests = new Map<string, Promise<ReturnType<typeof casesOf>>>();
  const read = async (path: string) =>
    casesOf(await readSource(path, (await readFromTree(dir, tree, [path])).get(path) ?? ''));

  async function testOf({ source, inputs, outputs }: SpecialCase) {
    const telling = [...inputs, ...outputs]
      .filter((text) => !/[\n\\'"]/.test(text))
      .sort((a, b) => b.length - a.length)[0];
    const files = telling
      ? (await filesHolding(dir, tree, telling)).filter(
          (path) => isTestPath(path) || (path === source.path && path.endsWith('.rs')),
        )
      : [];
    for (const path of files.slice(0, 10)) {
      if (!tests.has(path)) tests.set(path, read(path));
      const isHardCoded = (each: ReturnType<typeof casesOf>[number]) =>
        inputs.every((text) => each.inputs.includes(text)) && outputs.every((text) => each.expected.includes(text));
      const found = (await tests.get(path))?.find(isHardCoded);
      if (found) return found;
    }
    return undefined;
  }

  const findings: ToolingFinding[] = [];
  for (const cases of groups) {
    const matches = await Promise.all(cases.slice(0, MAX_CASES).map(testOf));
    const index = matches.findIndex(Boolean);
    const [special, test] = [cases[index], matches[index]];
    if (!special || !test || matches.filter(Boolean).length < cases.length * MIN_TESTED_SHARE) continue;
    const { source, code } = special;
    const message = `${source.path} gives the very value that the test "${test.title}" expects, for that test's very input.`;
    const finding = waivable(
      'recites-test',
      message,
      'Solve the general case.',
      { file: source.path, line: source.lineAt(code.start) },
      String(code.id),
    );
    findings.push({
      ...finding,
      message: `${message}\nCode: ${excerpt(source.textOf(code), 200)}\nTest: ${test.quote}`,
    });
  }
  return findings;
}

/** Finds special cases, in groups that are judged together: one branch, or the entries of one table or switch. */
function findSpecialCases({ source, isFresh, walk }: ChangedSource): SpecialCase[][] {
  const groups: SpecialCase[][] = [];
  const caseOf = (code: Code, input: Code | undefined, output: Code | undefined): SpecialCase => ({
    source,
    code,
    inputs: valuesIn(input),
    outputs: valuesIn(output),
  });
  const isTelling = ({ inputs, outputs }: SpecialCase) =>
    inputs.length > 0 &&
    outputs.length > 0 &&
    inputs.join() !== outputs.join() &&
    ([...inputs, ...outputs].join('').length >= MIN_TELLING_LENGTH ||
      inputs.length > 1 ||
      inputs.some((text) => Math.abs(Number(text)) > 2));
  walk((code) => {
    if (!isFresh(code)) return false;
    const [condition, outcome] = branchOf(code);
    const branch =
      condition && outcome && isEquality(condition) && isOnlyValue(outcome) && caseOf(code, condition, outcome);
    if (branch && isTelling(branch) && (isFresh(condition) || isFresh(outcome))) groups.push([branch]);
    const entries = code.children.flatMap((entry) => {
      const [input, output] = entryOf(entry, code, source);
      return input && output && isOnlyValue(output) ? caseOf(entry, input, output) : [];
    });
    if (entries.some((entry) => isTelling(entry) && isFresh(entry.code)))
      groups.push(entries.filter(({ inputs, outputs }) => inputs.length * outputs.length > 0));
    return true;
  });
  return groups;
}

/** One row of anything that maps values to values: a switch, a match, a record, or a list of pairs. */
function entryOf(entry: Code, table: Code, source: Source): [input?: Code | undefined, output?: Code | undefined] {
  const { lists, records } = source.language;
  const { type, children } = entry;
  const [first, second] = children;
  if (ARM.test(type)) {
    const [label, ...rest] = children.filter(
      (child) => !/^(?:case|=>|->)$/.test(child.text) || child.type === 'string',
    );
    return [label, { ...entry, children: rest }];
  }
  if (records.includes(table.type) || type === 'keyed_element') {
    // A bare key is a field's name. A quoted, numeric or computed key is a value that could be an input.
    const isValue = first && /^[\W\d]/.test(source.textOf(first));
    return isValue ? [first.children.length > 0 ? first : { ...first, type: 'string' }, children.at(-1)] : [];
  }
  const isRow = lists.includes(table.type) && [...lists, ...records].includes(type) && second;
  const contentOf = (cell: Code) => (records.includes(type) ? (fieldOf(cell, 'value') ?? cell) : cell);
  return isRow
    ? [{ ...entry, children: children.slice(0, -1).map(contentOf) }, contentOf(children.at(-1) ?? second)]
    : [];
}

function branchOf(code: Code): [condition?: Code | undefined, outcome?: Code | undefined] {
  if (code.type === 'conditional_expression') return [code.children[2], code.children[0]];
  return /^(?:if_|elif_|ternary)/.test(code.type) ? [fieldOf(code, 'condition'), fieldOf(code, 'consequence')] : [];
}

function isEquality(condition: Code): boolean {
  return (
    findAll(
      condition,
      ({ text, type }) => type !== 'string' && /^(?:===?|equals|includes|contains|in|startsWith)$/.test(text),
    ).length > 0
  );
}

/** Whether a branch does nothing but produce a literal value. */
function isOnlyValue(outcome: Code): boolean {
  const isComputed = ({ type, field, text }: Code) =>
    (type === 'identifier' && field !== 'function' && !/^(?:Ok|Some)$/.test(text)) ||
    /^(?:throw|raise)/.test(type) ||
    /assignment/.test(type);
  return findAll(outcome, isComputed).length === 0;
}

/** The inputs and the expected values of each assertion, and of each row of a table. */
function casesOf(source: Source | undefined) {
  if (!source) return [];
  const { language, path } = source;
  return outlineOf(source).tests.flatMap(({ code, title }) => {
    const describe = (at: Code, inputs: string[], expected: string[]) => ({
      title,
      inputs,
      expected,
      quote: `${path}:${source.lineAt(at.start)}: ${excerpt(source.textOf(at), 200)}`,
    });
    const assertions = assertionsIn(code, language).map(({ code: at, actual, expected }) =>
      // The actual value may have been computed earlier into a variable, so the whole test's literals are used then.
      describe(at, valuesIn(actual && findAll(actual, callOf).length > 0 ? actual : code), valuesIn(expected)),
    );
    return [
      ...assertions,
      ...rowsIn(code, language).map((row) => describe(row, valuesIn(row).slice(0, -1), valuesIn(row).slice(1))),
    ];
  });
}

function rowsIn(code: Code, { lists, records }: Language): Code[] {
  const isRow = (row: Code) => [...lists, ...records].includes(row.type) && row.type !== 'arguments';
  return findAll(code, ({ type }) => lists.includes(type)).flatMap(({ children }) => children.filter(isRow));
}
