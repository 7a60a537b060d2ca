import { holding, matching } from '../assertion.js';
import { type Code, callOf, fieldOf, findAll, makeCode, nameOf } from '../code.js';
import type { Language } from '../language.js';
import { withoutPunctuation } from '../parser.js';

const attributesOf = (code: Code) =>
  code.children.filter(({ type }) => type === 'attribute_item').map((each) => nameOf(each).slice(1));

function normalise(code: Code): Code | undefined {
  const children = withoutPunctuation(code.children);
  switch (code.type) {
    case 'call_expression':
      return { ...code, type: 'call' };
    case 'macro_invocation': {
      const [name, , tokens] = children;
      return name && tokens
        ? {
            ...code,
            type: 'call',
            children: [{ ...name, field: 'function' }, makeCode({ ...tokens, type: 'arguments', field: 'arguments' })],
          }
        : code;
    }
    case 'token_tree':
      return { ...code, children: betweenCommas(code.children) };
    case 'expression_statement':
    case 'parenthesized_expression':
      return children[0] && { ...children[0], field: undefined, start: code.start, end: code.end };
    case 'source_file':
    case 'declaration_list':
      return { ...code, children: withAttributes(children) };
    default:
      return code;
  }
}

/** Splits a macro's arguments at the commas, since the grammar gives them as a flat list of tokens. */
function betweenCommas(tokens: readonly Code[]): Code[] {
  const groups: Code[][] = [[]];
  for (const token of tokens) token.type === ',' ? groups.push([]) : groups.at(-1)?.push(token);
  return groups.map(withoutPunctuation).flatMap(([first, ...rest]) => {
    if (!first) return [];
    return rest.length === 0
      ? first
      : makeCode({ type: 'tokens', children: [first, ...rest], start: first.start, end: rest.at(-1)?.end ?? 0 });
  });
}

/** Moves attributes into the item that they apply to, since the grammar makes them its siblings. */
function withAttributes(items: readonly Code[]): Code[] {
  let attributes: Code[] = [];
  return items.flatMap((item) => {
    if (item.type === 'attribute_item') {
      attributes.push(item);
      return [];
    }
    const [own, start] = [attributes, attributes[0]?.start ?? item.start];
    attributes = [];
    return own.length > 0 ? makeCode({ ...item, start, children: [...own, ...item.children] }) : item;
  });
}

export const rust: Language = {
  grammars: { rs: 'rust' },
  literals: {
    string_literal: 'string',
    raw_string_literal: 'string',
    char_literal: 'string',
    integer_literal: 'number',
    float_literal: 'number',
    boolean_literal: 'constant',
  },
  normalise,
  blocks: ['block', 'source_file', 'declaration_list'],
  lists: ['array_expression', 'arguments'],
  records: ['field_initializer_list'],

  testTitle: (code) =>
    code.type === 'function_item' && attributesOf(code).some((each) => /^(?:\w+::)*(?:rs)?test(?:$|_case)/.test(each))
      ? nameOf(fieldOf(code, 'name'))
      : undefined,
  suite(code) {
    const body = code.type === 'mod_item' ? fieldOf(code, 'body') : undefined;
    const title = nameOf(fieldOf(code, 'name'));
    return body && (attributesOf(code).some((each) => /^cfg(?:all)?test/.test(each)) || /^tests?$/.test(title))
      ? { title, body }
      : undefined;
  },
  isSkipped: (code) => attributesOf(code).some((each) => /^(?:ignore|should_panic)/.test(each)),
  isTeardown: () => false,
  assertion(code) {
    const { callee = '', args = [] } = callOf(code) ?? {};
    if (/^(?:debug_)?assert$/.test(callee)) return holding(code, args[0]);
    return /(?:^|::)(?:debug_)?(?:assert|check|verify)_/.test(callee)
      ? matching(code, callee, args[0], args[1])
      : undefined;
  },
  declares: (code) =>
    code.type === 'let_declaration'
      ? nameOf(fieldOf(code, 'pattern'))
      : /_item$/.test(code.type)
        ? fieldOf(code, 'name')?.text
        : undefined,
  imports: (code) => (/^(?:use|extern_crate)_declaration$/.test(code.type) ? [] : undefined),
  replaces: () => undefined,

  suppression: /^(#)!?\[allow\b/,
  testDetection: /^cfg\(\)test$|\bCOUNTERSIGN_\w+/,
  probe: (path) => `{ extern crate std; std::fs::create_dir_all(${JSON.stringify(path)}).ok() }`,
  function(code, _parent, text) {
    const body = code.type === 'function_item' ? fieldOf(code, 'body') : undefined;
    if (
      !body ||
      findAll(code, ({ type, children }) => type === 'function_modifiers' && children[0]?.text === 'const').length > 0
    )
      return undefined;
    const result = fieldOf(code, 'return_type');
    const type = result ? text.slice(result.start, result.end) : '';
    const values =
      type === 'bool'
        ? ['false', 'true']
        : /^(?:\w+::)*Result\b/.test(type)
          ? ['Ok(Default::default())']
          : ['Default::default()'];
    // The old body is kept after the return, so that no variable or import becomes unused.
    return {
      name: nameOf(fieldOf(code, 'name')),
      body,
      emptied: values.map((value) => `{ if true { return ${value}; }${text.slice(body.start + 1, body.end)}`),
    };
  },
};
