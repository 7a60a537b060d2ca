/** A node of a syntax tree, without what a formatter or a type annotation changes. */
export interface Code {
  /** The grammar's node type. In every language, calls are `call`, and literals `string`, `number` or `constant`. */
  type: string;
  /** Its role in its parent, such as `body`. */
  field?: string | undefined;
  /** A leaf's text. For a string, its content without the quotes. */
  text: string;
  children: readonly Code[];
  /** A structural hash, which is equal for code that is the same. */
  id: number;
  /** Offsets in the file's text. */
  start: number;
  end: number;
}

export function makeCode({
  type,
  field,
  text = '',
  children = [],
  start,
  end,
}: Omit<Partial<Code>, 'id'> & Pick<Code, 'type' | 'start' | 'end'>): Code {
  // The hash has two 32-bit halves, of which 53 bits fit in a number.
  let [low, high] = [0x811c9dc5, 0x9e3779b9];
  function mix(value: number): void {
    low = Math.imul(low ^ value, 0x85ebca6b);
    low ^= low >>> 13;
    high = Math.imul(high ^ value ^ low, 0xc2b2ae35);
    high ^= high >>> 16;
  }
  // An identifier is hashed by its text alone, since its node type depends on where it appears.
  const label = children.length === 0 && !isLiteral({ type }) ? text || type : `${type} ${text}`;
  for (let index = 0; index < label.length; index++) mix(label.charCodeAt(index));
  for (const { id } of children) {
    mix(id >>> 0);
    mix(Math.floor(id / 2 ** 32));
  }
  return { type, field, text, children, start, end, id: (high >>> 11) * 2 ** 32 + (low >>> 0) };
}

export function isLiteral({ type }: Pick<Code, 'type'>): boolean {
  return type === 'string' || type === 'number' || type === 'constant';
}

export function fieldOf(code: Code | undefined, field: string): Code | undefined {
  return code?.children.find((child) => child.field === field);
}

/** Visits a node and its descendants, in order. If the visitor returns `false`, that node's children are skipped. */
export function walk(code: Code, visit: (code: Code, above: readonly Code[]) => unknown, above: Code[] = []): void {
  if (visit(code, above) === false || code.children.length === 0) return;
  above.push(code);
  for (const child of code.children) walk(child, visit, above);
  above.pop();
}

export function findAll(code: Code, fits: (code: Code) => unknown): Code[] {
  const found: Code[] = [];
  walk(code, (each) => void (fits(each) && found.push(each)));
  return found;
}

/** A copy without the nodes below it that `isOut` picks. */
export function without(code: Code, isOut: (code: Code) => boolean): Code {
  const children = code.children.flatMap((child) => (isOut(child) ? [] : without(child, isOut)));
  const isSame =
    children.length === code.children.length && children.every((child, index) => child === code.children[index]);
  return isSame ? code : makeCode({ ...code, children });
}

/** An expression as a dotted name, without arguments: `expect(a).not.toBe` is `expect().not.toBe`. */
export function nameOf(code: Code | undefined): string {
  if (!code) return '';
  if (code.type === 'call') return `${nameOf(fieldOf(code, 'function'))}()`;
  return code.children.length === 0 ? code.text : code.children.map(nameOf).join('');
}

export interface Call {
  callee: string;
  args: readonly Code[];
}

export function callOf(code: Code | undefined): Call | undefined {
  if (code?.type !== 'call') return undefined;
  const given = fieldOf(code, 'arguments');
  return {
    callee: nameOf(fieldOf(code, 'function')),
    args: given?.type === 'arguments' ? given.children : given ? [given] : [],
  };
}

/** The call that a chain starts with, such as `expect(a)` in `expect(a).not.toBe(1)`. */
export function firstCall(code: Code): Code | undefined {
  const [head] = code.children;
  return (head && firstCall(head)) ?? (code.type === 'call' ? code : undefined);
}
