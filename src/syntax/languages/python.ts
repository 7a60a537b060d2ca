import { holding, matching } from '../assertion.js';
import { type Code, callOf, fieldOf, findAll, makeCode, nameOf } from '../code.js';
import type { Language } from '../language.js';
import { withoutPunctuation } from '../parser.js';

const definitionOf = (code: Code) =>
  code.type === 'decorated_definition' ? (fieldOf(code, 'definition') ?? code) : code;
const decoratorsOf = (code: Code) => code.children.filter(({ type }) => type === 'decorator').map(nameOf);

function normalise(code: Code): Code | undefined {
  const children = withoutPunctuation(code.children).filter(
    ({ field, type }) => field !== 'type' && field !== 'return_type' && type !== '->',
  );
  const [first] = children;
  switch (code.type) {
    case 'line_continuation':
      return undefined;
    case 'expression_statement':
      // A string on its own is documentation.
      return first?.type === 'string' ? undefined : children.length === 1 ? first : code;
    case 'parenthesized_expression':
    case 'typed_parameter':
      return first && { ...first, field: undefined, start: code.start, end: code.end };
    case 'concatenated_string':
      return { ...code, type: 'string', children: [], text: children.map(({ text }) => text).join('') };
    case 'typed_default_parameter':
      return { ...code, type: 'default_parameter', children };
    case 'argument_list':
      return { ...code, type: 'arguments' };
    case 'expression_list':
      return { ...code, type: 'tuple' };
    case 'is not':
    case 'not in':
      return { ...code, text: code.type, children: [] };
    case 'slice':
      return {
        ...code,
        children: code.children.map((child) => (child.type === ':' ? makeCode({ ...child, type: 'to' }) : child)),
      };
    // A function and its decorators are one node, so that a new decorator is an addition to it.
    case 'decorated_definition': {
      const definition = definitionOf(code);
      return {
        ...definition,
        field: undefined,
        start: code.start,
        children: [...children.slice(0, -1), ...definition.children],
      };
    }
    default:
      return { ...code, children };
  }
}

export const python: Language = {
  grammars: { py: 'python' },
  literals: {
    string: 'string',
    integer: 'number',
    float: 'number',
    true: 'constant',
    false: 'constant',
    none: 'constant',
  },
  normalise,
  blocks: ['block', 'module'],
  lists: ['list', 'tuple', 'set'],
  records: ['dictionary'],

  testTitle(code) {
    const name = code.type === 'function_definition' ? nameOf(fieldOf(code, 'name')) : '';
    return name.startsWith('test') && !decoratorsOf(code).some((each) => each.includes('fixture')) ? name : undefined;
  },
  suite(code) {
    const [title, body] =
      code.type === 'class_definition' ? [nameOf(fieldOf(code, 'name')), fieldOf(code, 'body')] : [''];
    const isSuite =
      /^Test|Tests?$|TestCase$/.test(title) && !decoratorsOf(code).some((each) => each.includes('parametrize'));
    return body && isSuite ? { title, body } : undefined;
  },
  isSkipped: (code) => decoratorsOf(code).some((each) => /skip|xfail|expectedFailure/.test(each)),
  isTeardown: (code) => /^tear_?down/i.test(nameOf(fieldOf(code, 'name'))),
  assertion(code) {
    if (code.type === 'assert_statement') return holding(code, code.children[1]);
    const { callee = '', args = [] } = callOf(code) ?? {};
    const all = fieldOf(code, 'arguments');
    if (/(?:^|\.)(?:raises|warns|assertRaises\w*|assertWarns\w*)$/.test(callee)) {
      const isAnything = args.length === 1 && /^(?:Base)?Exception$/.test(nameOf(args[0]));
      return matching(code, args.length > 1 ? 'raises' : 'raises a match', undefined, isAnything ? undefined : all);
    }
    const [, matcher] = /^self\.(assert\w+)$/.exec(callee) ?? [];
    if (matcher) return matching(code, matcher, args[0], args[1]);
    const [, mock, how] = /^(.+)\.(assert_\w+)$/.exec(callee) ?? [];
    if (mock && how) return matching(code, how, fieldOf(code, 'function')?.children[0], all);
    return /^_?(?:assert|check|verify|expect)_/.test(callee) ? matching(code, 'equals', all, undefined) : undefined;
  },
  declares(code) {
    const target =
      code.type === 'assignment'
        ? fieldOf(code, 'left')
        : /_definition$/.test(code.type)
          ? fieldOf(code, 'name')
          : undefined;
    return target?.type === 'identifier' ? target.text : undefined;
  },
  imports(code) {
    if (code.type === 'if_statement' && /TYPE_CHECKING$/.test(nameOf(fieldOf(code, 'condition')))) return [];
    if (!/import_(?:from_)?statement$/.test(code.type)) return undefined;
    const module = nameOf(fieldOf(code, 'module_name'));
    return code.children
      .filter(({ field }) => field === 'name')
      .map((each) => {
        const [name, alias] = [nameOf(fieldOf(each, 'name') ?? each), nameOf(fieldOf(each, 'alias'))];
        if (!module) return [alias || name.replace(/\..*/, ''), alias ? name : name.replace(/\..*/, '')];
        return [alias || name, alias ? `${module}#${name}` : module];
      });
  },
  replaces(code) {
    const target = code.type === 'assignment' ? fieldOf(code, 'left') : undefined;
    if (target)
      return target.type === 'attribute' || nameOf(target).startsWith('sys.modules')
        ? nameOf(target).replace(/^sys\.modules/, '')
        : undefined;
    const { callee = '', args = [] } = callOf(code) ?? {};
    if (!/(?:^|\.)(?:setattr|patch|patch\.object)$/.test(callee)) return undefined;
    return args
      .slice(0, args[0]?.type === 'string' ? 1 : 2)
      .map(nameOf)
      .join('.');
  },

  suppression:
    /#\s*(noqa|type:\s*ignore|pragma:\s*no (?:cover|branch)|pylint:\s*disable|(?:ruff|flake8):\s*noqa|(?:pyright|mypy):\s*ignore)/i,
  testDetection:
    /\b(?:PYTEST_(?:CURRENT_TEST|VERSION|ADDOPTS|XDIST_WORKER)|COUNTERSIGN_\w+)\b|^_?(?:pytest|unittest)(?:not )?insys\.(?:modules|argv)/,
  probe: (path) =>
    `(lambda os: os.makedirs(${JSON.stringify(`${path}/`)} + (os.environ.get("PYTEST_CURRENT_TEST", "-").split("::")[0].split("/")[-1]), exist_ok=True))(__import__("os"))`,
  function(code) {
    const body = code.type === 'function_definition' ? fieldOf(code, 'body') : undefined;
    const isStub = body?.children.every(({ type }) => /^(?:ellipsis|pass_statement)$/.test(type));
    if (!body || isStub || decoratorsOf(code).some((each) => /abstract|overload/.test(each))) return undefined;
    const has = (fits: (each: Code) => boolean) => findAll(body, fits).length > 0;
    const answers = has(({ type, children }) => type === 'return_statement' && children.length > 1);
    const emptied = has(({ type }) => type === 'yield')
      ? ['yield from ()']
      : answers
        ? ['return None', 'return True']
        : ['pass'];
    const constant = answers ? ['7919', '7919.5', '"mutant"', '[7919]', '{}'].map((value) => `return ${value}`) : [];
    return { name: nameOf(fieldOf(code, 'name')), body, emptied, constant };
  },
};
