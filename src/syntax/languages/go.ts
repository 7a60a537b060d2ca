import { holding, matching } from '../assertion.js';
import { type Code, callOf, fieldOf, findAll, nameOf } from '../code.js';
import type { Language } from '../language.js';
import { withoutPunctuation } from '../parser.js';

const FAILS = /^(?:t|b|tb|f)\.(?:Error|Fatal|Fail)\w*$/;

function normalise(code: Code): Code | undefined {
  const children = withoutPunctuation(code.children);
  switch (code.type) {
    case 'call_expression':
      return { ...code, type: 'call' };
    case 'argument_list':
      return { ...code, type: 'arguments' };
    case 'block':
      return {
        ...code,
        children: children.flatMap((child) => (child.type === 'statement_list' ? child.children : child)),
      };
    case 'expression_statement':
    case 'parenthesized_expression':
    case 'literal_element':
    case 'expression_list':
      return children.length === 1 && children[0]
        ? { ...children[0], field: undefined, start: code.start, end: code.end }
        : code;
    default:
      return code;
  }
}

export const go: Language = {
  grammars: { go: 'go' },
  literals: {
    interpreted_string_literal: 'string',
    raw_string_literal: 'string',
    rune_literal: 'string',
    int_literal: 'number',
    float_literal: 'number',
    true: 'constant',
    false: 'constant',
    nil: 'constant',
  },
  normalise,
  blocks: ['block', 'source_file', 'field_declaration_list'],
  lists: ['literal_value'],
  records: [],

  testTitle(code) {
    const name = code.type === 'function_declaration' ? nameOf(fieldOf(code, 'name')) : '';
    if (/^(?:Test(?!Main$)|Example|Fuzz)/.test(name)) return name;
    const { callee, args = [] } = callOf(code) ?? {};
    return callee === 't.Run' && args[0]?.type === 'string' ? args[0].text : undefined;
  },
  suite: () => undefined,
  isSkipped: (code) =>
    (fieldOf(code, 'body')?.children ?? []).some((each) => /^t\.Skip/.test(callOf(each)?.callee ?? '')),
  isTeardown: (code) => code.type === 'defer_statement' || callOf(code)?.callee === 't.Cleanup',
  assertion(code) {
    const fails = (each: Code) => FAILS.test(callOf(each)?.callee ?? '');
    if (code.type === 'if_statement' && fieldOf(code, 'consequence')?.children.some(fails))
      return holding(code, fieldOf(code, 'condition'), true);
    const { callee = '', args = [] } = callOf(code) ?? {};
    const [, matcher] = /^(?:assert|require|is)\.(\w+)$/.exec(callee) ?? [];
    const [first, second] = args.slice(Number(nameOf(args[0]) === 't'));
    if (matcher)
      return /Equal/.test(matcher) ? matching(code, matcher, second, first) : matching(code, matcher, first, second);
    return fails(code) || /^(?:assert|check|verify|expect|require)[A-Z]/.test(callee)
      ? matching(code, 'equals', fieldOf(code, 'arguments'), undefined)
      : undefined;
  },
  declares(code) {
    if (code.type === 'short_var_declaration') return nameOf(fieldOf(code, 'left'));
    return /_declaration$/.test(code.type) ? findAll(code, ({ field }) => field === 'name')[0]?.text : undefined;
  },
  imports(code) {
    if (code.type !== 'import_declaration') return code.type === 'package_clause' ? [] : undefined;
    return findAll(code, ({ type }) => type === 'import_spec').map((spec) => {
      const path = nameOf(fieldOf(spec, 'path'));
      return [nameOf(fieldOf(spec, 'name')) || path.replace(/.*\//, ''), path];
    });
  },
  replaces: (code) =>
    code.type === 'assignment_statement' && fieldOf(code, 'right')?.type === 'func_literal'
      ? nameOf(fieldOf(code, 'left'))
      : undefined,

  suppression: /^\/\/\s*(nolint|lint:(?:file-)?ignore)/,
  testDetection: /^testing\.Testing\(\)$|^-?test\.(?:v|run|timeout)$|\bCOUNTERSIGN_\w+/,
  probe: (path) => `probeOs.MkdirAll(${JSON.stringify(path)}, 0777)`,
  withProbeImports: (text) => text.replace(/^package \w+/m, '$&; import probeOs "os"'),
  function(code, _parent, text) {
    const body = /^(?:function|method)_declaration$/.test(code.type) ? fieldOf(code, 'body') : undefined;
    if (!body) return undefined;
    const result = fieldOf(code, 'result');
    const results = result?.type === 'parameter_list' ? result.children : result ? [result] : [];
    const isNamed = results.some((each) => each.type === 'parameter_declaration' && fieldOf(each, 'name'));
    const types = results.map(({ start, end }) => text.slice(start, end));
    // The old body is kept after the return, since Go rejects an unused import.
    const returning = (values: readonly string[]) =>
      `{ if true { return ${values.join(', ')} };${text.slice(body.start + 1, body.end)}`;
    const zeros = isNamed ? [] : types.map((type) => `*new(${type})`);
    return {
      name: nameOf(fieldOf(code, 'name')),
      body,
      emptied: types.join() === 'bool' ? [returning(['false']), returning(['true'])] : [returning(zeros)],
    };
  },
};
