import type { Artifact, Severity } from '../core/gate.js';
import type { Scope } from '../core/scope.js';
import type { Document } from '../document/document.js';
import type { Lexicon } from '../document/lexicon.js';
import type { OptionType } from './option-types.js';

/** What a rule reports. The gate adds the rule's id and the file, and makes a finding of it. */
export interface RuleProblem {
  message: string;
  /** What the author should do. */
  fix?: string;
  line?: number;
  column?: number;
  /** Lowers this problem below the rule's severity, for a lesser case of the same fault. */
  minor?: boolean;
  /** Points to deduct in place of the rule's own. */
  deduction?: number;
}

/** What a rule may use besides the document. */
export interface RuleContext {
  artifact: Artifact;
  /** What the artifact was made from. */
  inputs: readonly Artifact[];
  /** The inputs, parsed on first use. */
  inputDocuments(): Promise<{ name: string; document: Document }[]>;
  /** For LLM calls and other I/O, so that a workflow journals them. */
  scope: Scope;
  /** @internal */
  lexicon: Lexicon;
}

type Problems = Iterable<RuleProblem> | Promise<Iterable<RuleProblem>>;

/** One check on a document. A rule that throws makes the verdict inconclusive. */
export interface Rule {
  /** Stable and in kebab-case. Findings, settings and YAML refer to the rule by it. */
  id: string;
  /** An error fails the gate whatever the score. Default: `warning`. */
  severity?: Severity;
  /** The points that each problem costs its validator. Default: 5. */
  deduction?: number;
  /** Makes the rule stand aside, and say so, on a document in another language. */
  englishOnly?: boolean;
  /** What the rule judges. A document without any earns nothing from it. Default: any text. */
  examines?: 'stories' | 'criteria' | 'ids';
  check(
    document: Document,
    context: RuleContext,
  ): Iterable<RuleProblem> | Promise<Iterable<RuleProblem>> | AsyncIterable<RuleProblem>;
}

/** A rule that may take an option, such as the `3` in `min_user_stories: 3`. */
export interface BuiltInRule<Option = undefined, Result = ReturnType<Rule['check']>> extends Omit<Rule, 'check'> {
  option?: OptionType<Option>;
  check(document: Document, context: RuleContext, option: Option): Result;
}

/** Documents that show what a built-in rule does. Each rule's file exports them, and one test runs them all. */
export interface Examples {
  option?: unknown;
  inputs?: readonly Artifact[];
  /** Reported at the rule's own severity. */
  bad: readonly string[];
  /** Reported as a warning by a rule that otherwise blocks. */
  minor?: readonly string[];
  good: readonly string[];
}

/** Infers the type of a built-in rule's option. */
export function defineRule<Option = undefined>(rule: BuiltInRule<Option, Problems>): BuiltInRule<Option, Problems> {
  return rule;
}
