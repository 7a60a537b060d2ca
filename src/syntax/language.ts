import type { Assertion } from './assertion.js';
import type { Code } from './code.js';

/** A function with a body that could be replaced. */
export interface FunctionCode {
  name: string;
  body: Code;
  /** Bodies that compile, and do none of the work. */
  emptied: string[];
  /** Where no compiler fixes the result's type: bodies that give a made-up value of each common one. */
  constant?: string[];
}

/** All that we know of one programming language. */
export interface Language {
  /** By file extension, the name of the tree-sitter grammar. */
  grammars: Readonly<Record<string, string>>;
  /** Node types that are leaves, whatever the grammar has below them, with the kind of literal that each is. */
  literals: Readonly<Record<string, 'string' | 'number' | 'constant'>>;
  /** Brings a node, whose children are done and still have their punctuation, into its one form. Nothing drops it. */
  normalise(code: Code): Code | undefined;

  /** Node types that hold statements. */
  blocks: readonly string[];
  /** Node types that hold elements in order, as a table of cases does. */
  lists: readonly string[];
  /** Node types that hold named entries. */
  records: readonly string[];

  /** The title of the test that a node is. */
  testTitle(code: Code): string | undefined;
  /** The title and the statements of the suite that a node is. */
  suite(code: Code): { title: string; body: Code } | undefined;
  /** Whether the code of a test says that it is not to run, or is expected to fail. */
  isSkipped(test: Code): boolean;
  /** Whether a statement is a hook that runs only after tests. */
  isTeardown(code: Code): boolean;
  assertion(code: Code): Assertion | undefined;
  /** The name that a statement declares. */
  declares(code: Code): string | undefined;
  /** The names that an import binds, each with its module, and after `#` its name there if that differs. */
  imports(code: Code): [name: string, from: string][] | undefined;
  /** What a mock or a patch replaces: a dotted name, or a module. */
  replaces(code: Code): string | undefined;

  /** Finds, in a comment or an attribute, the directive that switches a check off. */
  suppression: RegExp;
  /** Finds a name or a string by which code can tell that it runs under a test. */
  testDetection: RegExp;
  /**
   * An expression that makes the folder `path`, to show that a place in the code was reached. Where it can tell which test
   * file is running, it makes a folder of that name inside.
   */
  probe(path: string): string;
  /** Adds to a file whatever its probes need. */
  withProbeImports?(text: string): string;
  /** `text` is the file's. */
  function(code: Code, parent: Code | undefined, text: string): FunctionCode | undefined;
}
