import { resolve } from 'node:path';
import { invalid } from '../core/errors.js';
import type { Finding, Verdict } from '../core/gate.js';
import { passThrough } from '../core/scope.js';
import { clip } from '../core/text.js';
import { agentFor } from '../delivery/phase.js';
import { verifyPlan } from '../delivery/plan/verify-plan.js';
import type { Snapshot } from '../git/snapshot.js';
import { HiddenTestGate } from '../hidden-tests/hidden-test-gate.js';
import type { HiddenTestVerdict } from '../hidden-tests/verdict.js';
import { readPlan } from '../plan/read-plan.js';
import type { ToolingGateOptions } from '../tooling/options.js';
import type { ToolingVerdict } from '../tooling/tooling-gate.js';
import { type AgentFlags, agentSettings, namesAgent } from './delivery-flags.js';
import { codingAgent } from './delivery-workflows.js';
import type { Project } from './project.js';
import { toolFlagsIn } from './tool-flags.js';

export interface TaskFlags extends Pick<AgentFlags, 'agent' | 'agentCommand' | 'agentAcp' | 'model'> {
  dir: string;
  task?: string;
  plan?: string;
}

/** Extends the tools' verdict with a check that the change does what was asked. */
type TaskCheck = (
  tools: ToolingVerdict,
  change: Snapshot,
  tooling: ToolingGateOptions,
  signal: AbortSignal,
) => Promise<ToolingVerdict & { hiddenTests?: object }>;

const WORST_FIRST: Verdict['status'][] = ['failed', 'inconclusive', 'passed'];

/** Absent without `--task` or `--plan`. Flags that cannot work are refused here, before the tools run. */
export async function taskCheckFor(project: Project, flags: TaskFlags): Promise<TaskCheck | undefined> {
  const { task, plan: path, dir } = flags;
  if (task === undefined && path === undefined) {
    if (namesAgent(flags)) throw invalid('An agent is used only with --task TEXT or --plan PATH.');
    return undefined;
  }
  if (!(task ?? path)?.trim()) throw invalid(`--${task === undefined ? 'plan' : 'task'} is empty.`);
  const { source } = project.config;
  if (path) await readPlan(dir, path, source);
  const llmFor = await codingAgent(project, {
    ...agentSettings(project, flags),
    dir: resolve(dir),
    tools: toolFlagsIn(flags),
  });
  const settings = { llmFor };
  const agents = { writer: agentFor(settings, 'qa', 'hidden-tests'), judge: agentFor(settings, 'qa', 'ruling') };

  return async (tools, change, tooling, signal) => {
    if (tools.status === 'failed')
      return { ...tools, summary: `${tools.summary}. No hidden test is written until that passes` };
    const hidden = path
      ? await verifyPlan(change, { ...agents, path, source, tooling, signal })
      : await new HiddenTestGate({ ...agents, criteria: [task as string], tooling }).check(change, {
          scope: passThrough(signal),
        });
    const { status, summary, tests, suite } = hidden;
    return {
      ...tools,
      status: WORST_FIRST.find((each) => each === status || each === tools.status) ?? status,
      summary: `${tools.summary}. ${summary}`,
      findings: [...hidden.findings.map((finding) => withFailure(finding, hidden)), ...tools.findings],
      hiddenTests: { tests, files: suite.files },
    };
  };
}

/** Adds the failing hidden test's name and output to a finding. This report is for a person, who may see them. */
function withFailure(finding: Finding, { tests }: HiddenTestVerdict): Finding {
  const failed = finding.rule === 'behaviour-wrong' ? tests.filter(({ status }) => status === 'failed') : [];
  const test = failed.find(({ ruling }) => ruling === finding.message) ?? failed.find(({ ruling }) => !ruling);
  if (!test) return finding;
  return {
    ...finding,
    message: `${finding.message}\nThe hidden test "${test.id}" fails.\n${clip(test.failure ?? '', 600)}`.trim(),
  };
}
