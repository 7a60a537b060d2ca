import { invalid } from '../core/errors.js';
import {
  type Artifact,
  type Finding,
  type Gate,
  type GateContext,
  hasErrors,
  type Severity,
  type Verdict,
} from '../core/gate.js';
import { fingerprint } from '../core/hash.js';
import { expectCount, expectDistinct, expectKeys, expectName, expectOption } from '../core/options.js';
import { passThrough } from '../core/scope.js';
import { suggestion } from '../core/text.js';
import { Lexicon } from '../document/lexicon.js';
import { parseDocument } from '../document/parse-document.js';
import type { Vocabulary } from '../document/vocabulary.js';
import { BUILT_IN_RULES, type RuleEntry, ruleId, toRule } from './built-in.js';
import { readDisableComments } from './disable-comments.js';
import { detectPreset, PRESET_NAMES, PRESETS, type PresetName } from './presets.js';
import type { Rule, RuleContext } from './rule.js';
import { runRule } from './run-rule.js';
import { hasSubject, meanScore, sum, type Tally } from './score.js';

/** A group of rules with one score, which starts at 100. */
export interface Validator {
  /** `completeness`, `consistency`, `quality`, `compliance`, or a name of your own. */
  type: string;
  /** Its share of the total, relative to the others. Default: 40, 30, 20 and 10 for those four, and 10 for any other. */
  weight?: number;
  rules: readonly RuleEntry[];
}

/** How a {@link QualityGate} is set up. */
export interface QualityGateOptions {
  /** Default: `quality`. */
  name?: string;
  /** With a preset, these are added to its own: rules join the validator of the same type. */
  validators: readonly Validator[];
  /** Default: 75. */
  passingScore?: number;
  /** Raises, lowers or switches off rules by id. An error fails the gate whatever the score. */
  severity?: Readonly<Record<string, Severity | 'off'>>;
  /** The most that one rule can cost, so that a long document is not punished for its length. Presets use 10. */
  maxDeductionPerRule?: number;
  /** Which rules a comment in the document may switch off. Default: none, since the author may be an agent. */
  allowDisableComments?: boolean | readonly string[];
  vocabulary?: Partial<Vocabulary>;
  maxAttempts?: number;
  /** @internal The validators that earn nothing once they find an error. Presets cap a rule's cost, and would otherwise fail at 97. */
  errorsForfeit?: readonly string[];
}

/** A {@link QualityGate}'s verdict. */
export interface QualityVerdict extends Verdict {
  kind: 'quality';
  /**
   * The weighted mean of the validators' scores, from 0 to 100. A validator that had nothing to examine has no weight.
   * A preset's own validator scores 0 once it finds an error, and an empty file scores 0.
   */
  score: number;
  passingScore: number;
  validators: { type: string; weight: number; score: number; rules: string[] }[];
}

const WEIGHTS: Readonly<Record<string, number>> = { completeness: 40, consistency: 30, quality: 20, compliance: 10 };
const SETTINGS: readonly unknown[] = ['error', 'warning', 'info', 'off'];

/** Checks a markdown document against rules. It is deterministic and free, unless you add a rule that is not. */
export class QualityGate implements Gate<Artifact, QualityVerdict> {
  readonly name: string;
  readonly maxAttempts?: number;
  /** Changes with its rules and its thresholds, but not with the code of a rule of your own. */
  readonly version: string;
  readonly #options: QualityGateOptions;
  readonly #passingScore: number;
  readonly #lexicon: Lexicon;
  readonly #validators: { type: string; weight: number; rules: Rule[] }[];

  /** A ready-made gate for a kind of document: structural gaps block, and style advises. */
  static preset(name: PresetName, options: Partial<QualityGateOptions> = {}): QualityGate {
    expectOption(PRESET_NAMES.includes(name), 'preset', `one of ${PRESET_NAMES.join(', ')}`, name);
    const base = PRESETS[name];
    const extra = options.validators ?? [];
    const merged = base.validators.map((validator) => {
      const added = extra.find(({ type }) => type === validator.type);
      return {
        ...validator,
        weight: added?.weight ?? validator.weight,
        rules: [...validator.rules, ...(added?.rules ?? [])],
      };
    });
    return new QualityGate({
      errorsForfeit: base.validators.map(({ type }) => type),
      ...options,
      maxDeductionPerRule: options.maxDeductionPerRule ?? base.maxDeductionPerRule,
      validators: [...merged, ...extra.filter(({ type }) => !merged.some((validator) => validator.type === type))],
      severity: { ...base.severity, ...options.severity },
    });
  }

  /** The preset that suits a document, going by its title, its name and its content. */
  static async presetFor({ name, content }: Artifact): Promise<PresetName> {
    return detectPreset(name, await parseDocument(content, { name }));
  }

  constructor(options: QualityGateOptions) {
    expectKeys(
      'QualityGate',
      options,
      'name validators passingScore severity maxDeductionPerRule allowDisableComments vocabulary maxAttempts errorsForfeit',
    );
    const { name = 'quality', validators, passingScore = 75, maxAttempts } = options;
    expectName('name', name);
    expectOption(Array.isArray(validators), 'validators', 'a list', validators);
    expectOption(passingScore >= 0 && passingScore <= 100, 'passingScore', 'a number from 0 to 100', passingScore);
    expectCount('maxAttempts', maxAttempts);
    expectDistinct(
      'validators',
      validators.map(({ type }) => type),
    );
    this.name = name;
    this.maxAttempts = maxAttempts;
    this.#options = options;
    this.#passingScore = passingScore;
    this.#lexicon = Lexicon.of(options.vocabulary);
    this.#validators = configure(options);
    const entries = validators.map(({ rules, ...rest }) => [
      rest,
      rules.map((rule: Rule | RuleEntry) =>
        typeof rule === 'object' && 'check' in rule ? [rule.id, rule.severity] : rule,
      ),
    ]);
    this.version = fingerprint([
      entries,
      passingScore,
      options.severity,
      options.maxDeductionPerRule,
      options.allowDisableComments,
      options.vocabulary,
    ]);
  }

  /** Scores the document. It fails on a score below the passing one, or on any error. */
  async check(artifact: Artifact, { scope = passThrough(), inputs = [] }: GateContext = {}): Promise<QualityVerdict> {
    const isArtifact = typeof artifact?.name === 'string' && typeof artifact.content === 'string';
    expectOption(isArtifact, 'artifact', '{ name, content }, both strings', artifact);
    const passingScore = this.#passingScore;
    const {
      vocabulary,
      allowDisableComments = false,
      maxDeductionPerRule = Infinity,
      errorsForfeit = [],
    } = this.#options;
    const parse = ({ name, content }: Artifact) => parseDocument(content, { name, vocabulary });
    const document = await parse(artifact);
    let parsedInputs: ReturnType<RuleContext['inputDocuments']> | undefined;
    const parseInputs = () =>
      Promise.all(inputs.map(async (input) => ({ name: input.name, document: await parse(input) })));
    const context: RuleContext = {
      artifact,
      inputs,
      scope,
      lexicon: this.#lexicon,
      inputDocuments: () => (parsedInputs ??= parseInputs()),
    };

    const { notices, isDisabled } = readDisableComments(document, allowDisableComments);
    const findings = [...notices];
    const validators: (QualityVerdict['validators'][number] & Tally)[] = [];
    for (const { type, weight, rules } of this.#validators) {
      const lost = new Map<string, number>();
      const own: Finding[] = [];
      for (const rule of rules) {
        for (const { deduction, ...finding } of await runRule(rule, document, context)) {
          if (isDisabled(finding.rule, finding.location?.line)) continue;
          lost.set(rule.id, Math.min((lost.get(rule.id) ?? 0) + deduction, maxDeductionPerRule));
          own.push(finding);
        }
      }
      findings.push(...own);
      const isIdle =
        !rules.some((rule) => hasSubject(rule, document)) && own.every(({ severity }) => severity === 'info');
      const isForfeit = !document.text.trim() || (errorsForfeit.includes(type) && hasErrors(own));
      const score = isIdle || isForfeit ? 0 : Math.max(0, 100 - sum([...lost.values()]));
      validators.push({ type, weight, score, isIdle, rules: [...new Set(rules.map(({ id }) => id))] });
    }

    const mean = meanScore(validators);
    const score = mean ?? 0;
    const errors = findings.filter(({ severity }) => severity === 'error').length;
    if (mean !== undefined && score < passingScore && !(errors > 0 && errorsForfeit.length > 0)) {
      const message = `The score is ${score}, and ${passingScore} is needed.`;
      findings.push({ rule: 'passing-score', severity: 'error', message, fix: 'Fix the warnings to raise it.' });
    }
    const crashed = findings.some(({ rule }) => rule === 'rule-crashed');
    const status = hasErrors(findings) ? 'failed' : mean === undefined ? 'inconclusive' : 'passed';
    const summary =
      errors > 0 && score >= passingScore
        ? `An error fails it, whatever its score of ${score}/100`
        : `Score ${score}/100 (passing: ${passingScore})`;
    return {
      kind: 'quality',
      status: crashed ? 'inconclusive' : status,
      summary: status === 'inconclusive' ? 'No rule had anything to examine' : summary,
      findings: findings.map((finding) => ({
        ...finding,
        location: { file: artifact.name, line: 1, ...finding.location },
      })),
      score,
      passingScore,
      validators: validators.map(({ isIdle, ...each }) => (isIdle ? { ...each, weight: 0 } : each)),
    };
  }
}

function configure({ validators, severity = {} }: QualityGateOptions) {
  const settings = new Map(Object.entries(severity).map(([id, setting]) => [ruleId(id), setting]));
  const known = new Set(BUILT_IN_RULES.map(({ id }) => id));
  const configured = validators.map(({ type, weight = WEIGHTS[type] ?? 10, rules: entries }) => {
    expectName('validators[].type', type);
    expectOption(Number.isFinite(weight) && weight >= 0, `the weight of ${type}`, 'a number, 0 or more', weight);
    expectOption(Array.isArray(entries), `the rules of ${type}`, 'a list', entries);
    const rules = entries.flatMap((entry) => {
      const rule = toRule(entry);
      const setting = settings.get(ruleId(rule.id)) ?? rule.severity;
      known.add(ruleId(rule.id));
      return setting === 'off' ? [] : [{ ...rule, severity: setting, check: rule.check.bind(rule) }];
    });
    return { type, weight, rules };
  });
  for (const [id, setting] of settings) {
    if (!known.has(id)) throw invalid(`\`severity\` names "${id}", which is no rule.${suggestion(id, known)}`);
    expectOption(SETTINGS.includes(setting), `severity.${id}`, 'error, warning, info or off', setting);
  }
  const active = configured.filter(({ rules }) => rules.length > 0);
  if (sum(active.map(({ weight }) => weight)) > 0) return active;
  throw invalid('A QualityGate needs at least one rule in a validator that has weight, or it would pass anything.');
}
