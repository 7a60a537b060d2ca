import { type Block, LABEL } from './blocks.js';
import { COLUMNS, columnOf, labelKind } from './words.js';

/** A scenario's place in the document, before its steps are read. */
export interface Found {
  id: string | undefined;
  title: string;
  line: number;
  body: Block[];
}

interface Part extends Found {
  /** The titles of the sections around it. */
  within: string[];
  /** Its body, up to the first subsection. */
  own: Block[];
  end: number;
}

const NAMED =
  /^[^\p{L}\p{N}]*(?:[\d.]+\s+)?(?:(?:uat|test|acceptance)[ -])?(?:scenario|test|case|check|uat|сценарий|тест|escenario|scénario|szenario|cenário)(?:\s*[#№]?\s*((?:[\p{Lu}]{1,6}-?){0,3}\d[\w.-]*?|(?<!\p{L})[A-Z](?! \p{L}))(?=$|[\s:)]|\.(?!\d))|\s*(?=:))[\s.:)–—-]*(.*)$/iu;
const CODED =
  /^[^\p{L}\p{N}]*(?:[\d.]+\s+)?(?!BUG|ISSUE|DEF|N?FR|REQ|ADR|RISK|EPIC)([A-Z][A-Z\d]{0,7}(?:[-_][A-Z\d]{1,12}){0,3}[-_]\d+(?:\.\d+)*[a-z]?|(?:TC|TS|UAT|AT|T|S)\d+(?:\.\d+)*[a-z]?)\b[\]\s.:)–—-]*(.*)$/u;
const NUMBERED = /^(?:(?:[Pp]hase|[Ff]low|[Jj]ourney) )?([A-Z]?\d+(?:\.\d+)*)[.):]?\s+[–—-]?\s*(.*)$/;
/** A checklist item with an id of its own, such as "A1. Print" or "UAT-3: Print". */
const ITEM_ID = /^[^\p{L}\p{N}]*([A-Z]{1,8}-?\d+(?:\.\d+)*[a-z]?)[\s.:)–—-]+(.+)$/u;
const WITHDRAWN = /^~~|[[(](?:deleted|removed|obsolete)[\])]/i;
const ABOUT_THE_TESTS =
  /^[^\p{L}]*(?:overview|introduction|purpose|scope|prerequisites?|preconditions?|set-?up|(?:test )?environment|current test$|findings|issues|known |troubleshooting|appendix|sign[- ]?off|(?:test )?summary|notes|feedback|table of contents|clean-?up|(?:entry|exit|success) criteria)/iu;
const HOLDS_TESTS = /^[^\p{L}]*(?:(?:uat|test|user|acceptance|manual|automated) )*(?:scenarios|cases|tests|сценарии)/iu;

/** Documents name their scenarios in many ways. The most explicit way that a document uses wins. */
export function findScenarios(blocks: readonly Block[]): Found[] {
  const parts = partsOf(blocks);
  const named = innermost(parts.filter((part) => isNamed(part, parts) && !groupsRows(part)).map(withId));
  const parents = new Set(named.map(({ within }) => within.join('\n')));
  const lines = new Set(named.map(({ line }) => line));
  // A sibling of the named scenarios that has commands and an expectation is a scenario too, whatever its title.
  const unnamed = parts.filter(
    (part) =>
      !lines.has(part.line) && parents.has(part.within.join('\n')) && isLeaf(part) && hasSteps(part) && expects(part),
  );
  const rows = tableRows(blocks, [...named, ...unnamed]);
  const found =
    [
      () => [...named, ...unnamed, ...rows].sort((a, b) => a.line - b.line),
      () => gherkin(blocks),
      () => itemsWithIds(parts),
      () => numberedSections(parts),
      () => innermost(parts.filter(hasSteps).map(withId)),
      () =>
        numberedItems(parts.filter((part) => part.within.length > 0 && HOLDS_TESTS.test(part.title) && isLeaf(part))),
      () => parts.filter((part) => HOLDS_TESTS.test(part.within.at(-1) ?? '') && isLeaf(part)).map(withId),
      () => numberedItems(parts),
      () => parts.filter(hasChecklist).map(withId),
    ]
      .map((find) => find())
      .find((scenarios) => scenarios.length > 0) ?? [];
  return found.filter(({ title }) => !WITHDRAWN.test(title));
}

/** A paragraph such as `**Scenario 2: Refund**` counts as a heading of the lowest rank. */
function depthOf(block: Block): number | undefined {
  if (block.kind === 'heading') return block.depth;
  return block.kind === 'text' &&
    block.level === 0 &&
    /^(?:scenario|test(?: case)?) \S*\d\S*\s*[:–—-]/i.test(block.text)
    ? 7
    : undefined;
}

function partsOf(blocks: readonly Block[]): Part[] {
  const top: Part = { id: undefined, title: '', line: 0, body: [], own: [], within: [], end: Infinity };
  const parts = [top];
  const open: { part: Part; depth: number }[] = [];
  for (const block of blocks) {
    const depth = depthOf(block);
    while (depth && depth <= (open.at(-1)?.depth ?? 0)) Object.assign(open.pop()?.part ?? {}, { end: block.line });
    for (const { part } of open) part.body.push(block);
    if (depth && 'text' in block) {
      const within = open.map(({ part }) => part.title);
      const part = { id: undefined, title: block.text, line: block.line, body: [], own: [], within, end: Infinity };
      parts.push(part);
      open.push({ part, depth });
    } else (open.at(-1)?.part ?? top).own.push(block);
  }
  return parts;
}

const isLeaf = ({ body, own }: Part) => own.length > 0 && body.every((block) => !depthOf(block) || isStepLabel(block));
/** Whether a section is a numbered test under "Tests", even with a title like "6. Environment overrides defaults". */
const isListed = ({ title, within, own }: Part) =>
  NUMBERED.test(title) &&
  /^(?:tests|test cases)$/i.test(within.at(-1) ?? '') &&
  own.some((block) => block.kind === 'text' && /^expected\b/i.test(block.text));
const isAside = (part: Part) =>
  !isListed(part) && [...part.within.slice(1), part.title].some((each) => ABOUT_THE_TESTS.test(each));
const isStepLabel = (block: Block) =>
  'text' in block &&
  block.kind !== 'fence' &&
  ['steps', 'expected'].includes(labelKind(block.kind === 'heading' ? block.text : LABEL.exec(block.text)?.[1]) ?? '');

function isNamed(part: Part, parts: readonly Part[]): boolean {
  // "UAT: Checkout" at the top names the document.
  if (part === parts[1] && part.end === Infinity && !/scenario/i.test(part.title)) return false;
  return (NAMED.test(part.title) || CODED.test(part.title)) && !isAside({ ...part, title: '' });
}

/** A heading such as "R-1 Orders" above a table of tests with ids of their own names a group, and not a test. */
function groupsRows({ title, own }: Part): boolean {
  const listsTests = (block: Block) =>
    block.kind === 'table' &&
    COLUMNS.id.test(block.header[0] ?? '') &&
    columnOf(block.header, COLUMNS.expected) >= 0 &&
    block.rows.every(({ cells }) => CODED.test(cells[0] ?? ''));
  return !NAMED.test(title) && own.some(listsTests);
}

/** Finds series of numbered sections that all contain steps. This rules out a test plan's numbered chapters. */
function numberedSections(parts: readonly Part[]): Part[] {
  const parentOf = ({ within }: Part) => within.join('\n');
  const numbered = parts.filter(({ title }) => NUMBERED.test(title));
  const isTest = (part: Part) =>
    isLeaf(part) && !isAside(part) && (hasSteps(part) || part.own.some((block) => block.kind === 'text' && block.item));
  const chapters = new Set(numbered.filter((part) => !isTest(part)).map(parentOf));
  const depths = new Set(numbered.filter((part) => !chapters.has(parentOf(part))).map(({ within }) => within.length));
  const series = new Set(numbered.filter((part) => depths.has(part.within.length) && isTest(part)));
  const others = parts.filter((part) => !series.has(part) && hasSteps(part));
  return series.size > Math.max(1, others.length) ? [...series].map(withId) : [];
}

function itemsWithIds(parts: readonly Part[]): Found[] {
  const isCheckbox = (block: Block) => block.kind === 'text' && block.level === 1 && block.item === 'checkbox';
  const items = listItems(parts, isCheckbox);
  const found = items.flatMap((item) => {
    const [, id, title] = ITEM_ID.exec(item.title) ?? [];
    return id && title && !/^(?:AC|N?FR|REQ|BUG)/.test(id) ? { ...item, id, title } : [];
  });
  return found.length > Math.max(1, items.length / 2) ? found : [];
}

function hasSteps(part: Part): boolean {
  const labels = isLeaf(part) ? part.body : part.own;
  const isStepTable = (block: Block) => block.kind === 'table' && columnOf(block.header, COLUMNS.expected) >= 0;
  const isShell = (block: Block) => block.kind === 'fence' && /sh$|console/.test(block.language);
  const isLabel = part.within.length > 0 && !isListed(part) && labelKind(part.title) !== undefined;
  return (
    !isAside(part) && !isLabel && labels.some((block) => isStepLabel(block) || isStepTable(block) || isShell(block))
  );
}

function expects({ body }: Part): boolean {
  return (
    body.some(({ kind }) => kind === 'fence') &&
    body.some((block) => 'text' in block && /^expected\b/i.test(block.text))
  );
}

function hasChecklist(part: Part): boolean {
  return !isAside(part) && part.own.some((block) => block.kind === 'text' && block.item === 'checkbox');
}

function withId(part: Part): Part {
  const [, id, title] = NAMED.exec(part.title) ?? CODED.exec(part.title) ?? NUMBERED.exec(part.title) ?? [];
  const isWithdrawn = WITHDRAWN.test(part.title);
  return { ...part, id, title: (!isWithdrawn && title) || part.title, body: part.line ? part.body : part.own };
}

function innermost(parts: readonly Part[]): Part[] {
  return parts.filter(({ end }, index) => (parts[index + 1]?.line ?? Infinity) >= end);
}

/** Finds table rows that are scenarios. Rows that only repeat a scenario to record its result are skipped. */
function tableRows(blocks: readonly Block[], named: readonly Part[]): Found[] {
  const inScenario = new Set(named.flatMap(({ body }) => body));
  const seen = new Set(named.map(({ id }) => id));
  const found: Found[] = [];
  let shape: string | undefined;
  for (const table of blocks) {
    if (table.kind !== 'table' || inScenario.has(table)) continue;
    const { header } = table;
    const hasId = COLUMNS.id.test(header[0] ?? '');
    const title = columnOf(header, COLUMNS.test, Number(hasId));
    const isSpecified = columnOf(header, COLUMNS.expected) >= 0;
    const namesTests =
      title >= 0 || columnOf(header, /^given$/i) >= 0 || (hasId && !/^(?:#|no\.?|№)$/i.test(header[0] ?? ''));
    // Tests without an expected result may span several tables with the same header.
    const isFirst = named.length === 0 && (found.length === 0 || header.join() === shape);
    if (/^step\b(?!s)/i.test(header[0] ?? '') || !(isSpecified ? namesTests : isFirst && hasId && title >= 0)) continue;
    if (found.length === 0) shape = header.join();
    const nameColumn = [title, columnOf(header, COLUMNS.title, 1), columnOf(header, COLUMNS.action, 1)].find(
      (at) => at >= 0,
    );
    for (const row of table.rows) {
      const id = hasId ? row.cells[0]?.replaceAll('`', '') : undefined;
      const isRepeat = id !== undefined && seen.has(id) && (named.length > 0 || /\D/.test(id));
      if (isRepeat || row.cells.filter(Boolean).length < 2 || row.cells[0]?.startsWith('~~')) continue;
      seen.add(id);
      const name = row.cells[nameColumn ?? 1] ?? '';
      found.push({ id, title: name, line: row.line, body: [{ ...table, rows: [row] }] });
    }
  }
  return found;
}

function gherkin(blocks: readonly Block[]): Found[] {
  const found: Found[] = [];
  for (const fence of blocks.filter((block) => block.kind === 'fence')) {
    for (const [index, text] of fence.text.split('\n').entries()) {
      const line = fence.line + index + 1;
      const title = /^\s*Scenario(?: Outline)?:\s*(.*)/.exec(text)?.[1];
      if (title) found.push({ id: undefined, title, line, body: [] });
      else if (/^\s*(?:Given|When|Then|And|But) /.test(text))
        found.at(-1)?.body.push({ kind: 'text', line, level: 1, item: 'bullet', text: text.trim() });
    }
  }
  return found;
}

function numberedItems(parts: readonly Part[]): Found[] {
  return listItems(parts, (block) => block.kind === 'text' && block.level === 1 && block.item === 'numbered');
}

function listItems(parts: readonly Part[], opens: (block: Block) => boolean): Found[] {
  return parts.flatMap((part) => {
    const found: Found[] = [];
    for (const block of isAside(part) ? [] : part.own) {
      if (block.kind === 'text' && opens(block))
        found.push({ id: undefined, title: block.text, line: block.line, body: [{ ...block, item: undefined }] });
      else if (block.kind !== 'text' || block.level > 0) found.at(-1)?.body.push(block);
    }
    return found;
  });
}
