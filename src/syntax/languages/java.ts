import { matching } from '../assertion.js';
import { type Code, callOf, fieldOf, findAll, firstCall, makeCode, nameOf } from '../code.js';
import type { Language } from '../language.js';
import { withoutPunctuation } from '../parser.js';

const annotationsOf = (code: Code) =>
  (code.children.find(({ type }) => type === 'modifiers')?.children ?? []).map((each) =>
    nameOf(fieldOf(each, 'name')).replace(/.*\./, ''),
  );
const ZEROS: Readonly<Record<string, string[]>> = {
  void: [''],
  boolean: ['false', 'true'],
  int: ['0'],
  long: ['0'],
  short: ['0'],
  byte: ['0'],
  char: ['0'],
  float: ['0'],
  double: ['0'],
};

function normalise(code: Code): Code | undefined {
  const children = withoutPunctuation(code.children);
  switch (code.type) {
    case 'type_arguments':
    case 'throws':
    case 'final':
      return undefined;
    case 'modifiers':
      return children.length > 0 ? code : undefined;
    case 'argument_list':
      return { ...code, type: 'arguments' };
    case 'method_invocation':
      return {
        ...code,
        type: 'call',
        children: [
          makeCode({ ...code, type: 'method', field: 'function', children: children.slice(0, -1) }),
          ...children.slice(-1),
        ],
      };
    case 'expression_statement':
    case 'parenthesized_expression':
      return children[0] && { ...children[0], field: undefined, start: code.start, end: code.end };
    default:
      return code;
  }
}

export const java: Language = {
  grammars: { java: 'java' },
  literals: {
    string_literal: 'string',
    character_literal: 'string',
    decimal_integer_literal: 'number',
    decimal_floating_point_literal: 'number',
    true: 'constant',
    false: 'constant',
    null_literal: 'constant',
  },
  normalise,
  blocks: ['block', 'program', 'class_body'],
  lists: ['array_initializer', 'element_value_array_initializer', 'arguments'],
  records: [],

  testTitle: (code) =>
    code.type === 'method_declaration' && annotationsOf(code).some((each) => /^(?:\w*Test|TestFactory)$/.test(each))
      ? nameOf(fieldOf(code, 'name'))
      : undefined,
  suite(code) {
    const body = code.type === 'class_declaration' ? fieldOf(code, 'body') : undefined;
    return body && { title: nameOf(fieldOf(code, 'name')), body };
  },
  isSkipped: (code) => annotationsOf(code).some((each) => /^(?:Disabled|Enabled|Ignore)/.test(each)),
  isTeardown: (code) => annotationsOf(code).some((each) => each.startsWith('After')),
  assertion(code) {
    const { callee = '', args = [] } = callOf(code) ?? {};
    const name = callee.replace(/^(?:[\w.]+\.)?Assert(?:ions)?\./, '');
    const [, fluent] = /^(?:assertThat\w*|verify)\(\)\.(.+)/.exec(name) ?? [];
    if (fluent) return matching(code, fluent, callOf(firstCall(code))?.args[0], args[0]);
    if (!/^(?:assert|check|verify|expect)[A-Z]\w*$/.test(name) || name === 'assertAll') return undefined;
    // JUnit takes the expected value first.
    return /Equals|Same|Throws/.test(name)
      ? matching(code, name, args[1], args[0])
      : matching(code, name, args[0], args[1]);
  },
  declares: (code) =>
    /_declaration$/.test(code.type) ? nameOf(fieldOf(fieldOf(code, 'declarator') ?? code, 'name')) : undefined,
  imports: (code) => (/^(?:import|package)_declaration$/.test(code.type) ? [] : undefined),
  replaces: (code) =>
    /^(?:Mockito\.)?mock(?:Static|Construction)$/.test(callOf(code)?.callee ?? '')
      ? nameOf(callOf(code)?.args[0]).replace(/\.class$/, '')
      : undefined,

  suppression: /^(@SuppressWarnings)|^\/\/\s*(NOPMD|NOSONAR|CHECKSTYLE:\s*OFF)/,
  testDetection: /^(?:org\.(?:junit|testng)|surefire\.|org\.gradle\.test)|\bCOUNTERSIGN_\w+/,
  probe: (path) => `new java.io.File(${JSON.stringify(path)}).mkdirs()`,
  function(code) {
    const body = code.type === 'method_declaration' ? fieldOf(code, 'body') : undefined;
    if (!body || findAll(body, Boolean).length === 1) return undefined;
    const values = ZEROS[nameOf(fieldOf(code, 'type'))] ?? ['null'];
    return { name: nameOf(fieldOf(code, 'name')), body, emptied: values.map((value) => `{ return ${value}; }`) };
  },
};
