import type { Assertion } from './assertion.js';
import { type Code, walk, without } from './code.js';
import type { Language } from './language.js';
import type { Source } from './source.js';

/** A test, or a statement that tests share. Tests inside it are left out, since each is a piece of its own. */
export interface Piece {
  code: Code;
  source: Source;
  /** The titles of the suites around it. */
  suites: string[];
}

export interface TestPiece extends Piece {
  title: string;
  isSkipped: boolean;
}

/** A test file, split into its tests, shared statements and imports. */
export interface Outline {
  tests: TestPiece[];
  /** Helpers, hooks, constants and mocks. */
  shared: Piece[];
  /** Where each imported name comes from. */
  imports: Map<string, string>;
}

export function outlineOf(source: Source): Outline {
  const { language, root } = source;
  const outline: Outline = { tests: [], shared: [], imports: new Map() };
  const found: { code: Code; title: string; suites: string[]; isSkipped: boolean }[] = [];
  const suitesByCode = new Map<Code, string>();
  walk(root, (code, above) => {
    const suite = language.suite(code);
    if (suite) return void suitesByCode.set(code, suite.title);
    const title = language.testTitle(code);
    // A nested call may be a subtest, but runners do not collect a function that is declared inside another.
    if (title === undefined || (language.declares(code) && above.some(({ type }) => type === code.type))) return;
    const around = above.filter((each) => suitesByCode.has(each));
    const suites = around.map((each) => suitesByCode.get(each) as string);
    found.push({ code, title, suites, isSkipped: [code, ...around].some(language.isSkipped) });
  });
  const tests = new Set(found.map(({ code }) => code));
  const isTest = (code: Code) => tests.has(code) || (code.type === 'await_expression' && code.children.some(isTest));
  outline.tests = found.map((test) => ({ ...test, source, code: without(test.code, isTest) }));

  function readBlock(block: Code, suites: string[]): void {
    for (const code of block.children.filter((each) => !isTest(each))) {
      const suite = language.suite(code);
      const imports = language.imports(code);
      if (suite) readBlock(suite.body, [...suites, suite.title]);
      else if (imports) for (const [name, from] of imports) outline.imports.set(name, from);
      else outline.shared.push({ code: without(code, isTest), source, suites });
    }
  }
  readBlock(root, []);
  return outline;
}

/** The outermost assertions in some code, each with the nodes above it. */
export function assertionsIn(code: Code, language: Language): (Assertion & { above: Code[] })[] {
  const found: (Assertion & { above: Code[] })[] = [];
  walk(code, (each, above) => {
    const assertion = language.assertion(each);
    if (assertion) found.push({ ...assertion, above: [...above] });
    return !assertion;
  });
  return found;
}
