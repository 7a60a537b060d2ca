import { dirname, resolve } from 'node:path';
import type { Agent } from '../agent/agent.js';
import { type Artifact, type Gate, wrapGate } from '../core/gate.js';
import { suggestion } from '../core/text.js';
import { ruleId, toRule } from '../quality/built-in.js';
import { PRESET_NAMES, PRESETS } from '../quality/presets.js';
import { QualityGate } from '../quality/quality-gate.js';
import type { Rule } from '../quality/rule.js';
import { ConsensusPolicy } from '../review/policy.js';
import { ReviewPanel } from '../review/review-panel.js';
import type { GateSpec, GateStep, PanelStep, Spec } from './schema.js';
import type { Path, Source } from './source.js';

/**
 * A file that a gate will read, and where the definition names it. A relative path starts at the YAML file's folder.
 */
export interface Template {
  file: string;
  path: Path;
}

export function buildQualityGate(source: Source, key: string, spec: GateSpec, custom: readonly Rule[]) {
  const path = ['quality_gates', key];
  const templates: Template[] = [];
  const { passing_score: passingScore, ...weights } = spec.scoring;
  const inherited = spec.extends ? PRESETS[spec.extends].validators.map(({ type }) => type) : [];
  const types = [...new Set([...spec.validators.map(({ type }) => type), ...inherited])];
  for (const type of Object.keys(weights)) {
    if (types.includes(type)) continue;
    throw source.error(
      [...path, 'scoring', type],
      `Unknown key "${type}".${suggestion(type, [...types, 'passing_score'])}`,
    );
  }

  const validators = spec.validators.map(({ type, rules }, index) => ({
    type,
    weight: weights[type],
    rules: rules.map((entry, position) => {
      const at = [...path, 'validators', index, 'rules', position];
      const [name = '', option] = typeof entry === 'string' ? [] : (Object.entries(entry)[0] ?? []);
      if (ruleId(name) !== 'follows-template' || typeof option !== 'string')
        return source.at(at, () => toRule(entry, custom));
      const file = resolve(dirname(source.file), option);
      templates.push({ file, path: at });
      return toRule({ [name]: file });
    }),
  }));
  for (const type of inherited)
    if (!validators.some((each) => each.type === type)) validators.push({ type, weight: weights[type], rules: [] });

  const options = {
    name: key,
    validators,
    passingScore,
    severity: spec.severity,
    maxDeductionPerRule: spec.max_deduction_per_rule,
    allowDisableComments: spec.allow_disable_comments,
    vocabulary: spec.vocabulary,
    maxAttempts: spec.on_fail?.max_attempts,
  };
  const gate = source.at(path, () =>
    spec.extends ? QualityGate.preset(spec.extends, options) : new QualityGate(options),
  );
  return { gate, templates, onFail: spec.on_fail?.action };
}

export type BuiltGate = ReturnType<typeof buildQualityGate>;

/** `prd_quality_gate` means the gate `prd`, and a preset's name means the preset unless the file defines that gate. */
export function findGate(gates: ReadonlyMap<string, BuiltGate>, reference: string): BuiltGate | undefined {
  const short = reference.toLowerCase().replace(/(?:[_-]quality)?[_-]gate$/, '');
  const preset = PRESET_NAMES.find((name) => name === short);
  const defined = gates.get(reference) ?? [...gates].find(([key]) => key.toLowerCase() === short)?.[1];
  return (
    defined ?? (preset && { gate: QualityGate.preset(preset, { name: preset }), templates: [], onFail: undefined })
  );
}

/** Applies a step's `on_fail` and `max_attempts`, which override the gate's own. */
export function forStep({ gate, onFail }: BuiltGate, step: GateStep): Gate<Artifact> {
  const action = step.on_fail ?? onFail ?? 'return_to_agent';
  const wrapped = wrapGate(gate, async (artifact, context) => {
    const verdict = await gate.check(artifact, context);
    return action === 'fail' && verdict.status === 'failed' ? { ...verdict, final: true } : verdict;
  });
  return {
    ...wrapped,
    name: step.name ?? gate.name,
    maxAttempts: action === 'return_to_agent' ? (step.max_attempts ?? gate.maxAttempts) : 1,
  };
}

export function buildPanel(step: PanelStep, spec: Spec, agentFor: (name: string) => Agent): ReviewPanel {
  const { reviewers, consensus_threshold: threshold } = step;
  const weights = Object.fromEntries(reviewers.map(({ agent, weight = 1 }) => [agent, weight]));
  const holders = reviewers.filter(({ veto }) => veto).map(({ agent }) => agent);
  const policy =
    typeof threshold === 'number'
      ? ConsensusPolicy.quorum(threshold)
      : threshold === 'weighted'
        ? ConsensusPolicy.weighted(weights)
        : ConsensusPolicy[threshold];
  return new ReviewPanel({
    name: step.name,
    reviewers: reviewers.map(({ agent, focus }) => ({ agent: agentFor(agent), focus })),
    policy: holders.length > 0 ? ConsensusPolicy.veto(holders, policy) : policy,
    maxRounds: step.allow_deliberation ? step.max_deliberation_rounds : 0,
    onDeadlock: step.on_deadlock === 'escalate_human' ? 'ask' : step.on_deadlock,
    projectContext: spec.project_context,
    maxAttempts: step.max_attempts,
  });
}
