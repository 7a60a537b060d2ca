import { parse } from 'node:path';
import { ROLE_NAMES } from '../agent/roles.js';
import { policyIn } from '../approval/policy.js';
import type { ApprovalPolicy } from '../core/decision.js';
import { invalid } from '../core/errors.js';
import { suggestion } from '../core/text.js';
import { PRESET_NAMES } from '../quality/presets.js';
import type { ApprovalOptions } from '../workflow/approve.js';
import { type BuiltGate, findGate } from './gates.js';
import type { AgentStep, GateStep, PanelStep, PolicySpec, Spec, StepSpec } from './schema.js';
import type { Path, Source } from './source.js';

export type PlannedCheck = { path: Path } & ({ step: GateStep; built: BuiltGate } | { step: PanelStep });

/** An artifact with its author and gates, a sign-off, or a sleep. An input artifact has no author. */
export type Stage =
  | { kind: 'work'; name: string; artifact: string; authoring?: AgentStep; checks: PlannedCheck[] }
  | { kind: 'approval'; name: string; artifact: string | undefined; asked: ApprovalOptions }
  | { kind: 'sleep'; name: string; duration: number | Date };

/** Folds each gate and panel into the step that writes its artifact, so that they share one revision loop. */
export function planStages(source: Source, spec: Spec, gates: ReadonlyMap<string, BuiltGate>) {
  source.at(['escalation'], () => policyOf(spec.escalation));
  const stages: Stage[] = [];
  const inputs = new Set<string>();
  const latest = new Map<string, Extract<Stage, { kind: 'work' }>>();
  const outputs = spec.workflow.flatMap((step) => ('output' in step ? step.output : []));

  function uniqueName(wanted: string): string {
    let name = wanted;
    for (let count = 2; stages.some((stage) => stage.name === name); count++) name = `${wanted} (${count})`;
    return name;
  }
  function checkAgent(name: string, path: Path): void {
    const known = [...Object.keys(spec.agents), ...ROLE_NAMES];
    if (known.includes(name) || ROLE_NAMES.includes(name.toLowerCase())) return;
    throw source.error(path, `Unknown agent "${name}".${suggestion(name, known)} Or describe it under "agents".`);
  }
  function use(artifact: string, path: Path, rewrites = false): void {
    if (latest.has(artifact) || inputs.has(artifact)) return;
    if (outputs.includes(artifact) && !rewrites)
      throw source.error(path, `${artifact} is used before the step that writes it.`);
    if (path.at(-1) === 'artifact' && outputs.length > 0) {
      throw source.error(
        path,
        `No step writes or depends on "${artifact}".${suggestion(artifact, [...outputs, ...inputs])}`,
      );
    }
    inputs.add(artifact);
  }
  function addWork(artifact: string, authoring?: AgentStep) {
    const stage = { kind: 'work' as const, name: uniqueName(artifact), artifact, authoring, checks: [] };
    stages.push(stage);
    latest.set(artifact, stage);
    return stage;
  }

  for (const { step, path } of inOrder(source, spec.workflow)) {
    if ('output' in step) {
      checkAgent(step.agent, [...path, 'agent']);
      source.at([...path, 'escalation'], () => policyOf(step.escalation));
      for (const dependency of step.dependencies)
        use(dependency, [...path, 'dependencies'], dependency === step.output);
      addWork(step.output, step);
      continue;
    }
    if (step.type === 'sleep') {
      const duration = step.until === undefined ? step.for : new Date(step.until);
      if (duration === undefined || (step.for !== undefined && step.until !== undefined))
        throw source.error(path, 'A sleep takes either "for" or "until".');
      stages.push({ kind: 'sleep', name: uniqueName(step.name ?? 'sleep'), duration });
      continue;
    }
    if (step.artifact) use(step.artifact, [...path, 'artifact']);
    if (step.type === 'approval') {
      const { artifact, name = 'sign-off', summary = `Approve ${artifact ?? 'going on'}` } = step;
      const policy = source.at(path, () => policyOf(step));
      const asked = { summary, ...policy, excludeEarlierApprovers: step.exclude_earlier_approvers };
      stages.push({ kind: 'approval', name: uniqueName(name), artifact, asked });
      continue;
    }

    const stage = latest.get(step.artifact) ?? addWork(step.artifact);
    if (step.type === 'quality_gate') {
      const built = findGate(gates, step.gate);
      if (!built)
        throw source.error(
          [...path, 'gate'],
          `Unknown gate "${step.gate}".${suggestion(step.gate, [...gates.keys(), ...PRESET_NAMES])}`,
        );
      stage.checks.push({ path, step, built });
    } else {
      checkPanel(source, step, path, stage.authoring?.agent);
      for (const [index, { agent }] of step.reviewers.entries()) checkAgent(agent, [...path, 'reviewers', index]);
      stage.checks.push({ path, step });
    }
  }
  // A gate that no step names still applies to the artifact of the same name: the gate `prd` checks `prd.md`.
  const named = new Set(
    stages.flatMap((stage) => ('checks' in stage ? stage.checks : [])).map((check) => 'built' in check && check.built),
  );
  for (const [key, built] of gates) {
    for (const stage of named.has(built) ? [] : latest.values()) {
      const { artifact } = stage;
      if (findGate(gates, parse(artifact).name) !== built) continue;
      stage.checks.unshift({
        path: ['quality_gates', key],
        step: { type: 'quality_gate', artifact, gate: key },
        built,
      });
    }
  }
  return { stages, inputs: [...inputs] };
}

export function policyOf(spec: PolicySpec = {}): ApprovalPolicy {
  const {
    approvers,
    roles,
    quorum,
    exclude,
    timeout: timeoutMs,
    remind_after: remindAfterMs,
    on_timeout: action,
  } = spec;
  if (action && timeoutMs === undefined) throw invalid('"on_timeout" needs a "timeout".');
  const onTimeout = typeof action === 'object' ? { escalate: policyOf(action.escalate) } : action;
  return policyIn({ approvers, roles, quorum, exclude, timeoutMs, onTimeout, remindAfterMs });
}

function checkPanel(
  source: Source,
  { reviewers, artifact, consensus_threshold: threshold }: PanelStep,
  path: Path,
  author?: string,
) {
  for (const [index, { agent, weight }] of reviewers.entries()) {
    const at = [...path, 'reviewers', index];
    if (agent.toLowerCase() === author?.toLowerCase())
      throw source.error(at, `${agent} writes ${artifact}, and so cannot review it.`);
    if (weight !== undefined && threshold !== 'weighted')
      throw source.error(at, 'A weight needs "consensus_threshold: weighted".');
  }
}

/** Steps stay as written if their numbers ascend as versions (2.9, 2.10), or else sort by value (2.1, 2.15, 2.5). */
function inOrder(source: Source, steps: readonly StepSpec[]) {
  const numbered = steps.map((step, index) => {
    const path = ['workflow', index];
    return { step, path, label: source.typed([...path, 'step']) ?? '' };
  });
  const labels = numbered.map(({ label }) => label);
  const again = numbered.find(({ label }, index) => label && labels.indexOf(label) < index);
  if (again) throw source.error([...again.path, 'step'], `There is already a step ${again.label}.`);
  const rises = labels.every(
    (label, index) => label.localeCompare(labels[index - 1] ?? '', 'en', { numeric: true }) >= 0,
  );
  const areNumbers = labels.every((label) => label && Number.isFinite(Number(label)));
  return rises || !areNumbers ? numbered : numbered.toSorted((a, b) => Number(a.label) - Number(b.label));
}
