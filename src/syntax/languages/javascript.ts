import { matching } from '../assertion.js';
import { type Code, callOf, fieldOf, findAll, firstCall, makeCode, nameOf } from '../code.js';
import type { Language } from '../language.js';
import { withoutPunctuation } from '../parser.js';
import { imports, probeScript } from './javascript-modules.js';

const TYPES = new Set([
  'type_annotation',
  'type_arguments',
  'type_parameters',
  'interface_declaration',
  'type_alias_declaration',
  'accessibility_modifier',
  'ambient_declaration',
  'function_signature',
  'type_predicate_annotation',
  'asserts_annotation',
  'implements_clause',
  'empty_statement',
  'hash_bang_line',
]);
const WRAPPERS = new Set([
  'parenthesized_expression',
  'as_expression',
  'satisfies_expression',
  'non_null_expression',
  'type_assertion',
  'expression_statement',
]);
const FUNCTIONS = /^(?:arrow_function|(?:generator_)?function(?:_declaration|_expression)?|method_definition)$/;
const TEST =
  /^(?:t\.)?(?:[xf]?it|x?test|specify)(?:\.(?:skip|only|todo|fails|failing|concurrent|sequential|serial|(?:each|for|skipIf|runIf)\(\)))*$/;
const SUITE = /^(?:test\.)?(?:[xf]?describe|suite|x?context)(?:\.\w+(?:\(\))?)*$/;
const ASSERT =
  /^(?:t\.|chai\.)?assert(?:\.[\w.]+)?$|^t\.(?:(?:not|strict|deep|not(?:Strict|Deep))?(?:[eE]quals?|[sS]ame|[oO]k|[mM]atch|[tT]hrows\w*)|is|not|true|false|truthy|falsy|like|rejects|resolves|doesNotThrow|fail|error|has|type|snapshot)$/;
/** A helper with a name such as `assertFoo` or `checkFoo` counts as an assertion. */
const CHECKS = /^(?:assert|expect|check|verify)[A-Z]\w*$/;

const isFunction = (code: Code | undefined) => FUNCTIONS.test(code?.type ?? '');
/** A test's title. The parts that are computed at run time are shown as `${name}`. */
function titleOf(code: Code | undefined): string {
  if (code?.type === 'template_string') return code.children.map(titleOf).join('');
  return code?.type === 'string' || code?.type === 'string_fragment' ? code.text : `\${${nameOf(code)}}`;
}

function normalise(code: Code): Code | undefined {
  const { type } = code;
  if (TYPES.has(type)) return undefined;
  const children = withoutPunctuation(code.children);
  if (WRAPPERS.has(type)) return children[0] && { ...children[0], field: undefined, start: code.start, end: code.end };
  switch (type) {
    case 'call_expression':
      return { ...code, type: 'call' };
    case 'template_string':
      return children.some((child) => child.type === 'template_substitution') ? code : asString(code, children);
    case 'required_parameter':
    case 'optional_parameter':
      return fieldOf(code, 'value') ? { ...code, type: 'assignment_pattern' } : fieldOf(code, 'pattern');
    case 'arrow_function':
      return {
        ...code,
        children: children.map((child) =>
          child.field === 'parameter'
            ? makeCode({ ...child, type: 'formal_parameters', text: '', children: [child] })
            : child,
        ),
      };
    case 'lexical_declaration':
    case 'variable_declaration':
      return { ...code, type: 'declaration', children: children.slice(1) };
    case 'pair':
      return {
        ...code,
        children: children.map((child) =>
          child.field === 'key' && child.children.length === 0
            ? makeCode({ ...child, type: 'property_identifier' })
            : child,
        ),
      };
    case 'new_expression':
      return { ...code, children: children.filter((child) => child.type !== 'arguments' || child.children.length > 0) };
    case 'export_statement':
      return children.length === 1 ? undefined : (children.length === 2 && fieldOf(code, 'declaration')) || code;
    case 'jsx_text':
      return code.text.trim() ? { ...code, text: code.text.trim().replace(/\s+/g, ' ') } : undefined;
    default:
      return code;
  }
}

function asString(code: Code, parts: readonly Code[]): Code {
  const text = parts.map((part) => part.text).join('');
  return {
    ...code,
    type: 'string',
    children: [],
    text: text.replace(/\\(['"`])/g, '$1').replace(/\r?\n[ \t]*/g, '\n'),
  };
}

export const javascript: Language = {
  grammars: {
    js: 'javascript',
    mjs: 'javascript',
    cjs: 'javascript',
    jsx: 'javascript',
    ts: 'typescript',
    mts: 'typescript',
    cts: 'typescript',
    tsx: 'tsx',
    vue: 'typescript',
    svelte: 'typescript',
  },
  literals: {
    string: 'string',
    number: 'number',
    regex: 'constant',
    true: 'constant',
    false: 'constant',
    null: 'constant',
    undefined: 'constant',
  },
  normalise,
  blocks: ['statement_block', 'program', 'class_body'],
  lists: ['array'],
  records: ['object'],

  testTitle(code) {
    const { callee = '', args = [] } = callOf(code) ?? {};
    // A project's own `test({ … })` helper has no title.
    const hasTitle = args.length > 1 ? args[0]?.type !== 'object' : callee.endsWith('todo');
    return TEST.test(callee) && (hasTitle || isFunction(args[0])) ? (hasTitle ? titleOf(args[0]) : '') : undefined;
  },
  suite(code) {
    const { callee = '', args = [] } = callOf(code) ?? {};
    const body = SUITE.test(callee) ? fieldOf(args.find(isFunction), 'body') : undefined;
    // A `describe.each` is kept as one statement, not a suite, so that its table is compared too.
    return body?.type === 'statement_block' && !callee.includes('(') ? { title: titleOf(args[0]), body } : undefined;
  },
  isSkipped(code) {
    const { callee = '', args = [] } = callOf(code) ?? {};
    const options = args.find(({ type }) => type === 'object')?.children ?? [];
    return (
      /^x|\.(?:skip|todo|fails|failing|skipIf|runIf)\b/.test(callee) ||
      options.some((option) => /^(?:skip|todo)(?!false)/.test(nameOf(option)))
    );
  },
  isTeardown: (code) =>
    /^(?:t\.|test\.)?(?:after(?:Each|All)?|teardown|onTestFinished)$/.test(callOf(code)?.callee ?? ''),
  assertion(code) {
    if (code.type !== 'call' && code.type !== 'member_expression') return undefined;
    const { callee = nameOf(code), args = [] } = callOf(code) ?? {};
    const [, matcher] = /^expect(?:\.soft|\.poll|TypeOf)?\(\)\.(.+)/.exec(callee) ?? [];
    if (matcher) {
      // A matcher that is never called checks nothing, unless it is one of Chai's.
      const isIdle = code.type !== 'call' && !matcher.startsWith('to.');
      return matching(
        code,
        matcher,
        isIdle ? makeCode({ ...code, type: 'constant', children: [] }) : callOf(firstCall(code))?.args[0],
        args[0],
      );
    }
    if (code.type !== 'call') return undefined;
    if (ASSERT.test(callee))
      return matching(code, callee.replace(/^(?:t\.|chai\.)?(?:assert\.)?/, ''), args[0], args[1]);
    return CHECKS.test(callee) ? matching(code, 'equals', fieldOf(code, 'arguments'), undefined) : undefined;
  },
  declares(code) {
    const named = code.type === 'declaration' ? code.children[0] : /_declaration$/.test(code.type) ? code : undefined;
    return named && nameOf(fieldOf(named, 'name'));
  },
  imports,
  replaces(code) {
    if (code.type === 'assignment_expression') {
      const target = fieldOf(code, 'left');
      return target?.type === 'member_expression' ? nameOf(target).replace(/^global(?:This)?\./, '') : undefined;
    }
    const { callee = '' } = callOf(code) ?? {};
    const args = callOf(firstCall(code))?.args ?? [];
    if (callee === 'expect.extend') return 'expect';
    if (/^(?:(?:vi|jest)\.(?:mock|doMock|unstable_mockModule)|(?:t\.)?mock\.module)$/.test(callee))
      return args[0] && findAll(args[0], ({ type }) => type === 'string')[0]?.text;
    const isStub =
      /^(?:(?:vi|jest)\.spyOn\(\)\.mock(?:Impl|Re[tsj])\w+|sinon\.(?:stub|replace)|(?:t\.)?mock\.(?:method|getter))/.test(
        callee,
      );
    // Without a third argument, node:test only watches the method.
    const isSpy = /mock\.method$/.test(callee) && args.length < 3 && nameOf(args[0]) !== 'assert';
    return isStub && !isSpy ? args.slice(0, 2).map(nameOf).join('.') : undefined;
  },

  suppression:
    /(?:^\/[/*]+|\n\s*\**(?=\s*@ts-))\s*(@ts-(?:ignore|nocheck|expect-error)|(?:es|ox)lint-disable[\w-]*|eslint(?= [\w@/-]+: *["']?(?:off|0))|biome-ignore[\w-]*|(?:istanbul|[cv]8) ignore|node:coverage (?:ignore|disable))/,
  testDetection:
    /\b(?:NODE_TEST_CONTEXT|JEST_WORKER_ID|VITEST(?:_\w+)?|MOCHA_WORKER_ID|COUNTERSIGN_\w+|__vitest\w+)\b|(?:NODE_ENV|MODE|npm_lifecycle_event)[!=]==?test$|^typeof(?:global(?:This)?\.)?(?:jest|vi|describe|it|expect)$/,
  probe: (path) => `Function(${JSON.stringify(probeScript(path))})()`,
  function(code, parent) {
    const body = isFunction(code) ? fieldOf(code, 'body') : undefined;
    const name = nameOf(
      fieldOf(code, 'name') ?? ['name', 'key', 'left', 'property'].map((field) => fieldOf(parent, field)).find(Boolean),
    );
    if (
      !body ||
      (!name && parent?.type !== 'export_statement') ||
      findAll(body, ({ type }) => type === 'super').length > 0
    )
      return undefined;
    // A function that returns a value also gets `return true`, or a predicate's mutants would all be falsy.
    const answers =
      body.type !== 'statement_block' ||
      findAll(body, ({ type, children }) => type === 'return_statement' && children.length > 1).length > 0;
    return {
      name: name || 'the default export',
      body,
      emptied: answers ? ['{ return undefined; }', '{ return true; }'] : ['{}'],
      constant: answers ? ['7919', "'mutant'", '[7919]', '{}'].map((value) => `{ return ${value}; }`) : [],
    };
  },
};
