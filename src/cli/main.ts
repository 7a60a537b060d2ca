#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import packageJson from '../../package.json' with { type: 'json' };
import { CountersignError, messageOf } from '../core/errors.js';
import { addApprovalCommands } from './commands/approvals.js';
import { addChainCommand } from './commands/chain.js';
import { addCheckCommand } from './commands/check.js';
import { addDashboardCommand } from './commands/dashboard.js';
import { addDeliverCommand } from './commands/deliver.js';
import { addEpicCommand } from './commands/epic.js';
import { addHookCommand } from './commands/hook.js';
import { addInitCommand } from './commands/init.js';
import { addMemoryCommands } from './commands/memory.js';
import { addRunCommands } from './commands/run.js';
import { addRunsCommand } from './commands/runs.js';
import { addTaskCommands } from './commands/tasks.js';
import { addUatCommand } from './commands/uat.js';
import { addVerifyCommands } from './commands/verify.js';
import { addWorkCommand } from './commands/work.js';
import { addWorkerCommand } from './commands/worker.js';
import { EXIT } from './exit.js';
import { note } from './output.js';
import { withReplacement } from './removed-flags.js';
import { answerHookUsage } from './stop-hook.js';
import { hideSqliteWarning } from './warnings.js';

const program = new Command('countersign')
  .description("Agent workflows in which no work is accepted on its author's word.")
  .version(packageJson.version)
  .option('--json', 'print the result as JSON')
  .option('--config <file>', 'the configuration module (default: countersign.config.js)')
  .option('--store <file>', "the SQLite file of runs and approvals (default: the project's own)")
  .option('--no-sandbox', 'run agents and commands with your rights, on a machine that is already disposable')
  .configureHelp({ showGlobalOptions: true })
  .configureOutput({ outputError: (error, write) => write(withReplacement(error)) })
  .exitOverride();

const GROUPS = {
  'Check work:': [addInitCommand, addVerifyCommands, addCheckCommand, addHookCommand],
  'Deliver code with a coding agent:': [addDeliverCommand],
  'Deliver BMad epics:': [addEpicCommand, addChainCommand, addUatCommand],
  'Run workflows:': [addRunCommands, addRunsCommand, addWorkerCommand, addMemoryCommands],
  'Decide what waits for a person:': [addApprovalCommands, addDashboardCommand],
  'Use the task board:': [addTaskCommands, addWorkCommand],
};
for (const [heading, commands] of Object.entries(GROUPS))
  for (const add of commands) add(program.commandsGroup(heading));
program.commandsGroup('Get help:').helpCommand(true);

// Ignore EPIPE from a reader that closes the pipe early, such as `head`.
process.stdout.on('error', () => {});
hideSqliteWarning();

try {
  await program.parseAsync();
} catch (error) {
  process.exitCode = (await answerHookUsage(error, process.argv.slice(2))) ?? report(error);
}
// A configuration may have opened connections that would keep the process alive.
process.stdout.write('', () => process.stderr.write('', () => process.exit()));

function report(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.passed : EXIT.usage;
  const code = error instanceof CountersignError ? error.code : undefined;
  note(`countersign: ${!code && error instanceof Error ? error.stack : messageOf(error)}`);
  if (program.opts().json) process.stdout.write(`${JSON.stringify({ error: { code, message: messageOf(error) } })}\n`);
  if (code === 'inconclusive' || code === 'busy' || code === 'lease-lost') return EXIT.inconclusive;
  return !code || ['llm', 'invalid-reply', 'already-decided', 'git'].includes(code) ? EXIT.failed : EXIT.usage;
}
