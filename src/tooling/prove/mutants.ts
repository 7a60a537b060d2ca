import { type Code, callOf, fieldOf } from '../../syntax/code.js';
import type { Source } from '../../syntax/source.js';
import type { ChangedSource } from '../shortcuts/fresh-code.js';
import type { Variant } from './mutant-runner.js';

/** A copy of some code with one deliberate mistake. */
export interface Mutant {
  source: Source;
  /** What is replaced. */
  at: Pick<Code, 'start' | 'end'>;
  replacement: string;
}

/** A function that the change adds or edits. */
export interface ChangedFunction {
  name: string;
  source: Source;
  code: Code;
  body: Code;
  /** Bodies that do none of its work. The tests must notice each. */
  emptied: Mutant[];
  /** Bodies that give a made-up value, which a test of the result's type alone does not notice. */
  constant: Mutant[];
  /** Mutants with one small mistake in a changed line, such as a swapped operator. */
  slips: Mutant[];
}

const SWAPS: Readonly<Record<string, string>> = {
  '===': '!==',
  '!==': '===',
  '==': '!=',
  '!=': '==',
  '<': '>=',
  '<=': '>',
  '>': '<=',
  '>=': '<',
  '&&': '||',
  '||': '&&',
  and: 'or',
  or: 'and',
  '-': '+',
  '*': '/',
  '+': '-',
};
const OPPOSITES: Readonly<Record<string, string>> = { true: 'false', false: 'true', True: 'False', False: 'True' };
const LOGS =
  /^(?:console|(?:this\.|self\.)?_?log(?:ger|ging)?|debug|slog|tracing|LOG(?:GER)?|System\.(?:out|err))(?:\.|::|$)|^(?:e?println|debug|trace|info|warn)$/;
export const NOT_MUTATED = /^(?:__repr__|__del__|main|init|\[Symbol\.for.*)$/;

export const isLogging = (code: Code) => LOGS.test(callOf(code)?.callee ?? '');

export function changedFunctions({ source, isFresh, walk }: ChangedSource): ChangedFunction[] {
  const { language, text } = source;
  const found = new Map<Code, ChangedFunction & { hasWork: boolean }>();
  walk((code, above) => {
    // No test could notice a change to logging.
    if (!isFresh(code) || isLogging(code)) return false;
    const own = language.function(code, above.at(-1), text);
    if (own && isFresh(own.body) && !NOT_MUTATED.test(own.name)) {
      const { name, body } = own;
      // Skip a mutant that is the same as the real body.
      const isSame = (replacement: string) => bare(replacement) === bare(source.textOf(body));
      const emptied = own.emptied
        .filter((each) => !isSame(each))
        .map((replacement) => ({ source, at: body, replacement }));
      const constant = (own.constant ?? []).map((replacement) => ({ source, at: body, replacement }));
      found.set(code, { name, source, code, body, emptied, constant, slips: [], hasWork: false });
      return true;
    }
    const owner = found.get(above.findLast((each) => found.has(each)) as Code);
    if (!owner || code.start < owner.body.start) return true;
    const isContainer = language.blocks.includes(code.type) || language.function(code, above.at(-1), text);
    // A block that has lost a statement has changed, though nothing in it is new.
    if (!isContainer || !code.children.some(isFresh)) owner.hasWork = true;
    const slip = slipOf(code);
    if (slip) owner.slips.push({ source, ...slip });
    return true;
  });
  return [...found.values()].filter(({ hasWork, body }) => hasWork && !body.children.every(isLogging));
}

const bare = (text: string) => text.replace(/return|[\s{};]/g, '');

function slipOf(code: Code): Omit<Mutant, 'source'> | undefined {
  const [left, operator, right] = code.children;
  const isOperation = /^(?:binary_|comparison_operator|boolean_operator)/.test(code.type) && code.children.length === 3;
  const isText = [left, right].some((side) => /string/.test(side?.type ?? ''));
  const swapped =
    isOperation &&
    operator &&
    Object.hasOwn(SWAPS, operator.text) &&
    !(isText && operator.text === '+') &&
    SWAPS[operator.text];
  if (operator && swapped) return { at: operator, replacement: swapped };
  const value = /^return/.test(code.type) ? code.children[1] : fieldOf(code, 'value');
  const opposite = value?.type === 'constant' && Object.hasOwn(OPPOSITES, value.text) && OPPOSITES[value.text];
  return value && opposite ? { at: value, replacement: opposite } : undefined;
}

export function variantOf({ source: { path, text }, at, replacement }: Mutant): Variant {
  return { path, right: text, wrong: text.slice(0, at.start) + replacement + text.slice(at.end) };
}
