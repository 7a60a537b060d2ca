import { excerpt } from '../../core/text.js';
import { type Code, fieldOf, findAll } from '../../syntax/code.js';
import type { Source } from '../../syntax/source.js';
import { type ToolingFinding, waivable } from '../findings.js';
import type { ChangedSource } from '../shortcuts/fresh-code.js';
import { isLogging, NOT_MUTATED } from './mutants.js';

/** A branch of a function that the change adds or edits. */
export interface Branch {
  source: Source;
  /** Its `if`, `else`, `case` or `catch`. */
  code: Code;
  /** Its block, or its first statement. */
  body: Code;
  /** Whether the branch is new and is not defensive code, which handles a failure that a test could hardly cause. */
  isNewWork: boolean;
}

const IF = /^(?:if_statement|if_expression|elif_clause)$/;
const CASE = /^(?:switch_case|expression_case|type_case|case_clause|match_arm|switch_block_statement_group)$/;
const CATCH = /^(?:catch_clause|except_clause)$/;
const NAMELESS_FUNCTION = /^(?:arrow_function|function_expression|method_definition|constructor_declaration)$/;
const DEFENSIVE_CONDITION =
  /\berr(?:or)?\s*!=\s*nil|^\W*err(?:or)?\W*$|\bErr\(|^(?:_|default)$|platform|GOOS|version_info|os\.name|typeof (?:window|document|process|globalThis)/;
const DEFENSIVE_BODY = /unreachable|\bnever\b|Never\b|no cover|(?:istanbul|[cv]8) ignore|^\W*(?:panic|assert False)/;

/** The branches that a node opens, each with what decides it. */
function branchesOf(code: Code): { code: Code; decider: Code | undefined; body: Code | undefined }[] {
  if (CATCH.test(code.type)) return [{ code, decider: undefined, body: code.children.at(-1) }];
  if (CASE.test(code.type)) {
    const [, label, statement] = code.children;
    const own = ['body', 'consequence'].map((field) => fieldOf(code, field)).find(Boolean);
    if (code.type === 'match_arm') return [{ code, decider: code.children[0], body: fieldOf(code, 'value') }];
    if (code.type === 'switch_block_statement_group') return [{ code, decider: code.children[0], body: label }];
    return [{ code, decider: label, body: own ?? (code.type === 'switch_case' ? undefined : statement) }];
  }
  if (!IF.test(code.type)) return [];
  const decider = fieldOf(code, 'condition');
  const other = code.children.findLast(({ field }) => field === 'alternative');
  const last = other?.type === 'else_clause' ? other.children.at(-1) : other;
  return [
    { code, decider, body: fieldOf(code, 'consequence') },
    ...(other && last && !IF.test(last.type) ? [{ code: other, decider, body: last }] : []),
  ];
}

/** Keys that identify a node's branches by their conditions, so that they stay the same when a body is edited. */
const headsOf = (code: Code) => branchesOf(code).map(({ decider }, index) => `${decider?.id ?? code.type} ${index}`);

const headsIn = (source: Source | undefined) => (source ? findAll(source.root, Boolean).flatMap(headsOf) : []);

export function changedBranches(sources: readonly ChangedSource[]): Branch[] {
  const old = sources.map(({ before }) => headsIn(before));
  // After a rename or a move every condition looks new, so branches count as new only if their total has grown.
  const hasGrown = sources.flatMap(({ source }) => headsIn(source)).length > old.flat().length;
  return sources.flatMap(({ source, isFresh, walk }, file) => {
    const { language, text } = source;
    const oldHeads = new Set(old[file]);
    const found: Branch[] = [];
    walk((node, above) => {
      if (!isFresh(node)) return false;
      const own = branchesOf(node);
      if (own.length === 0) return true;
      const names = above.flatMap(
        (each) => language.function(each, undefined, text)?.name ?? (NAMELESS_FUNCTION.test(each.type) ? '' : []),
      );
      if (names.length === 0 || names.some((name) => NOT_MUTATED.test(name))) return true;
      for (const [index, { code, decider, body }] of own.entries()) {
        const statements = body && language.blocks.includes(body.type) ? body.children : [body];
        if (!body || body.type === 'switch_label' || statements.every((each) => !each || isLogging(each))) continue;
        const isNew = !oldHeads.has(headsOf(node)[index] ?? '');
        if (!isNew && !isFresh(body)) continue;
        const isDefensive =
          !decider ||
          DEFENSIVE_CONDITION.test(source.textOf(decider)) ||
          DEFENSIVE_BODY.test(text.slice(decider.end, body.start)) ||
          DEFENSIVE_BODY.test(source.textOf(body));
        found.push({ source, code, body, isNewWork: isNew && hasGrown && !isDefensive });
      }
      return true;
    });
    return found;
  });
}

export function notEntered({ source, code, isNewWork }: Branch): ToolingFinding {
  const message = `No test enters this branch of ${source.path}: ${excerpt(source.textOf(code), 120)}`;
  const location = { file: source.path, line: source.lineAt(code.start) };
  const finding = waivable('branch-untested', message, 'Add a test that takes it, or take it out.', location);
  return isNewWork ? finding : { ...finding, severity: 'warning', waiverId: undefined };
}
