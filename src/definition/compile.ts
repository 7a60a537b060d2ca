import { existsSync } from 'node:fs';
import { z } from 'zod';
import { Agent } from '../agent/agent.js';
import { policyIn } from '../approval/policy.js';
import type { Artifact, Gate } from '../core/gate.js';
import { expectDistinct, expectKeys } from '../core/options.js';
import { notAccepted, type ReviseOptions, revise } from '../core/revise.js';
import { WorkflowMemory } from '../memory/workflow-memory.js';
import type { WorkflowContext } from '../workflow/context.js';
import type { Produced } from '../workflow/produce.js';
import { Workflow } from '../workflow/workflow.js';
import type { Files, WorkflowParts } from './definition.js';
import { buildPanel, forStep } from './gates.js';
import { type PlannedCheck, policyOf, type Stage } from './plan.js';
import type { Spec } from './schema.js';
import type { Source } from './source.js';

interface Plan {
  name: string;
  stages: readonly Stage[];
  inputs: readonly string[];
}

type Artifacts = Map<string, Artifact & Partial<Produced>>;

/** Builds every agent and gate now, so that a mistake in the file costs no LLM call. */
export function compile(source: Source, spec: Spec, plan: Plan, parts: WorkflowParts): Workflow<Files, Files> {
  expectKeys('definition.workflow', parts, 'llm store memory notify logger');
  const { llm, store, memory, notify, logger } = parts;
  if (plan.stages.length === 0) throw source.error(['workflow'], 'There are no steps under "workflow".');
  const agentFor = (name: string) =>
    new Agent({ name, llm: typeof llm === 'function' ? llm(name) : llm, ...spec.agents[name] });

  function buildGate(check: PlannedCheck): Gate<Artifact> {
    if (!('built' in check)) return source.at(check.path, () => buildPanel(check.step, spec, agentFor));
    const missing = check.built.templates.find(({ file }) => !existsSync(file));
    if (missing) throw source.error(missing.path, `The template ${missing.file} does not exist.`);
    return forStep(check.built, check.step);
  }

  const steps = plan.stages.map((stage, index): ((ctx: WorkflowContext, artifacts: Artifacts) => Promise<void>) => {
    if (stage.kind === 'sleep') return (ctx) => ctx.sleep(stage.name, stage.duration);
    if (stage.kind === 'approval') {
      return async (ctx, artifacts) => {
        const subject = artifacts.get(stage.artifact ?? '');
        // An input file is not part of the run's output, so an approver's edit to it would be lost.
        const editable = subject?.checks !== undefined;
        const { conditions = [] } = await ctx.approval(stage.name, { ...stage.asked, subject, editable });
        if (subject)
          artifacts.set(subject.name, { ...subject, conditions: [...(subject.conditions ?? []), ...conditions] });
      };
    }
    const { name, artifact, authoring, checks } = stage;
    const gates = checks.map(buildGate);
    source.at(checks.at(-1)?.path ?? [], () =>
      expectDistinct(
        `gates of ${artifact}`,
        gates.map((gate) => gate.name),
      ),
    );
    const approval = plan.stages.slice(index).find((each) => each.kind === 'approval' && each.artifact === artifact);
    const signOff = approval?.kind === 'approval' ? policyIn(approval.asked) : undefined;
    if (!authoring) return (ctx, artifacts) => checkGiven(ctx.child(name), artifacts.get(artifact), { gates, signOff });

    const author = agentFor(authoring.agent);
    return async (ctx, artifacts) => {
      const inputs = authoring.dependencies.flatMap((dependency) => artifacts.get(dependency) ?? []);
      const onExhausted = authoring.on_exhausted === 'fail' ? 'fail' : 'ask';
      const scope = name === artifact ? ctx : ctx.child(name);
      artifacts.set(
        artifact,
        await scope.produce(artifact, {
          author,
          task: authoring.task,
          inputs,
          gates,
          onExhausted,
          signOff,
          escalation: policyOf(authoring.escalation),
        }),
      );
    };
  });

  return new Workflow<Files, Files>({
    store,
    memory: spec.memory ? (memory ?? new WorkflowMemory({ store })) : undefined,
    name: plan.name,
    budget: spec.budget,
    escalation: policyOf(spec.escalation),
    notify,
    logger,
    input: z.strictObject(Object.fromEntries(plan.inputs.map((name) => [name, z.string()]))),
    async run(ctx, input) {
      const artifacts: Artifacts = new Map(Object.entries(input).map(([name, content]) => [name, { name, content }]));
      for (const step of steps) await step(ctx, artifacts);
      return Object.fromEntries(
        [...artifacts.values()].flatMap(({ name, content, checks }) => (checks ? [[name, content]] : [])),
      );
    },
  });
}

async function checkGiven(
  scope: WorkflowContext,
  initial: Artifact | undefined,
  loop: Pick<ReviseOptions<Artifact>, 'gates' | 'signOff'>,
): Promise<void> {
  const revision = await revise({ ...loop, initial, scope });
  if (!revision.accepted) throw notAccepted(initial?.name ?? scope.path, revision);
}
