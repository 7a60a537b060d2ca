import type { Assertion } from './assertion.js';
import type { Code } from './code.js';

/** A function with a body that could be replaced. */
export interface FunctionCode {
  name: string;
  body: Code;
  /** Bodies that compile, and do none of the work. */
  emptied: string[];
  /** For dynamically typed languages: bodies that each return a made-up value of a common type. */
  constant?: string[];
}

/** All that we know of one programming language. */
export interface Language {
  /** By file extension, the name of the tree-sitter grammar. */
  grammars: Readonly<Record<string, string>>;
  /** Node types that are leaves, whatever the grammar has below them, with the kind of literal that each is. */
  literals: Readonly<Record<string, 'string' | 'number' | 'constant'>>;
  /**
   * Converts a node to its canonical form, or returns `undefined` to drop it. The node's children are already
   * normalised, and still include punctuation.
   */
  normalise(code: Code): Code | undefined;

  /** Node types that hold statements. */
  blocks: readonly string[];
  /** Node types that hold elements in order, as a table of cases does. */
  lists: readonly string[];
  /** Node types that hold named entries. */
  records: readonly string[];

  /** The test's title, if the node is a test. */
  testTitle(code: Code): string | undefined;
  /** The suite's title and statements, if the node is a suite. */
  suite(code: Code): { title: string; body: Code } | undefined;
  /** Whether the code of a test says that it is not to run, or is expected to fail. */
  isSkipped(test: Code): boolean;
  /** Whether a statement is a hook that runs only after tests. */
  isTeardown(code: Code): boolean;
  assertion(code: Code): Assertion | undefined;
  /** The name that a statement declares. */
  declares(code: Code): string | undefined;
  /** The names that an import binds, each with its module. An aliased name's module is `module#original`. */
  imports(code: Code): [name: string, from: string][] | undefined;
  /** What a mock or a patch replaces: a dotted name, or a module. */
  replaces(code: Code): string | undefined;

  /** Finds, in a comment or an attribute, the directive that switches a check off. */
  suppression: RegExp;
  /** Matches a name or a string by which code can tell that it runs under a test. */
  testDetection: RegExp;
  /**
   * An expression that creates the folder `path`, to record that this place in the code was reached. If the running
   * test file is known, it also creates a subfolder with that file's name.
   */
  probe(path: string): string;
  /** Adds to a file whatever its probes need. */
  withProbeImports?(text: string): string;
  /** Describes the node if it is a function whose body can be replaced. `text` is the whole file's text. */
  function(code: Code, parent: Code | undefined, text: string): FunctionCode | undefined;
}
