import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Command } from 'commander';
import { paragraphs } from '../../agent/prompt.js';
import { messageOf } from '../../core/errors.js';
import { writeText } from '../../core/files.js';
import { listed, plural } from '../../core/text.js';
import { listFiles } from '../../git/status.js';
import { findPlans } from '../../plan/find-plans.js';
import { expectSandbox } from '../../sandbox/backends.js';
import type { SandboxSetting } from '../../sandbox/options.js';
import { shellQuote } from '../../system/process.js';
import { withheldVariables } from '../../system/secrets.js';
import { describeCommand } from '../../tooling/detect/command.js';
import { detectTools } from '../../tooling/survey.js';
import { action } from '../action.js';
import { EXIT } from '../exit.js';
import { print } from '../output.js';
import { offerSkill } from '../skill.js';

const PLANS_SHOWN = 5;
const FILES = {
  'brief.md': `# Brief

Who has the problem, and what is it?

What should they be able to do once it is solved?

What is out of scope?
`,
  'planning.yaml': `name: planning
memory: true

workflow:
  - step: 1
    agent: pm
    task: Write the PRD for this brief, with a problem statement, user stories with acceptance criteria, and non-functional requirements.
    dependencies: [brief.md]
    output: prd.md

  - step: 1.1
    type: quality_gate
    artifact: prd.md
    gate: prd

  - step: 1.2
    type: review_panel
    artifact: prd.md
    reviewers:
      - agent: architect
        focus: Feasibility
      - agent: qa
        focus: Testability

  - step: 2
    type: approval
    artifact: prd.md
    summary: The PRD is ready
`,
};

export function addInitCommand(program: Command): void {
  program
    .command('init')
    .description('print the commands that fit this project')
    .option('--planning', 'write planning.yaml and brief.md, a workflow that drafts a PRD')
    .option('--skill', 'install the skill that teaches a coding agent to use Countersign')
    .action(
      action<{ planning?: boolean; skill?: boolean }>(async (project, options) => {
        const sandbox = await describeSandbox(project.config.checkout?.sandbox);
        const [plans, tools] = await Promise.all([findPlans('.'), findTools()]);
        const wanted = options.planning ? Object.entries(FILES) : [];
        const kept = wanted.map(([name]) => name).filter(existsSync);
        const created = wanted.filter(([name]) => !kept.includes(name));
        for (const [name, content] of created) await writeText(name, content);
        const skill = await offerSkill(options.skill, !options.json && process.stdin.isTTY && process.stderr.isTTY);
        print(options, { created: [...created.map(([name]) => name), ...skill.created], kept, sandbox }, () =>
          paragraphs(
            tools.length > 0 &&
              `The project's tools: ${listed(tools)}. To check your uncommitted work with them:\n  countersign verify --base HEAD`,
            plans.length > 0 && describePlans(plans),
            tools.length > 0 &&
              !plans.some(({ open }) => open > 0) &&
              'To have one piece of work done, on a branch:\n  countersign deliver --task "WHAT TO DO" --agent NAME',
            wanted.length > 0 &&
              `${wanted.map(([name]) => `${kept.includes(name) ? 'Kept' : 'Created'} ${name}`).join('\n')}
To have a PRD drafted and reviewed, answer the questions in brief.md, and run:\n  countersign run planning.yaml --model openai:MODEL`,
            wanted.length === 0 &&
              plans.length === 0 &&
              'To start a workflow that drafts and reviews a PRD:\n  countersign init --planning',
            skill.message,
            sandbox,
          ),
        );
        return EXIT.passed;
      }),
    );
}

async function describeSandbox(setting: SandboxSetting | undefined): Promise<string> {
  const { read = [], write = [], env = [], network = true } = setting || {};
  const withheld = withheldVariables(env);
  const state = await expectSandbox(setting).then(
    (name) =>
      name === 'off'
        ? 'off. Agents and their code run with your rights.'
        : `${name}. Agents and their code can write only their worktree, and cannot read your home folder or your checkout. The network is ${network ? 'on' : 'off for the build, the linters and the tests'}.`,
    messageOf,
  );
  const lists = {
    'Also readable': read,
    'Also writable': write,
    'Secrets let in': env,
    'Variables withheld': withheld,
  };
  const lines = Object.entries(lists).flatMap(([label, list]) =>
    list.length > 0 ? `  ${label}: ${listed(list)}` : [],
  );
  return [`Sandbox: ${state}`, ...lines].join('\n');
}

function describePlans(plans: Awaited<ReturnType<typeof findPlans>>): string {
  const open = plans.filter((plan) => plan.open > 0);
  const lines = open
    .slice(0, PLANS_SHOWN)
    .map(
      ({ path, format, open }) =>
        `  countersign deliver ${shellQuote(path)} --agent NAME    # ${format}, ${plural(open, 'item')} to do`,
    );
  const lead = `Found ${plural(plans.length, 'plan')}, of which ${open.length} with work to do. To check them${open.length > 0 ? ', and to deliver one' : ''}:`;
  return [lead, '  countersign check .', ...lines].join('\n');
}

/** Finds no tools outside a git repository, where `verify` does not work. */
async function findTools(): Promise<string[]> {
  const files = await listFiles('.').catch(() => []);
  const { detected } = await detectTools(resolve('.'), files, process.env);
  return detected.map(describeCommand);
}
