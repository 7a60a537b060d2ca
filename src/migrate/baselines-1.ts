import type { Baseline } from '../tooling/baseline.js';
import type { ToolCommand } from '../tooling/detect/command.js';

/**
 * Gives a tool the command that the baseline ran. A format 1 baseline may have run a linter with other arguments, and
 * its results are keyed by that command.
 */
export function asInBaseline(tool: ToolCommand, baseline: Baseline | undefined): ToolCommand {
  const bare = (command: string) => command.replace(/(?: --no-fix)?(?: \.)?$/, '');
  const earlier = baseline?.commands.find(
    ({ kind, command, cwd = '.' }) =>
      kind === tool.kind && cwd === (tool.cwd ?? '.') && bare(command) === bare(tool.command),
  );
  return earlier ? { ...tool, command: earlier.command } : tool;
}
