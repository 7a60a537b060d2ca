import type { Baseline } from '../tooling/baseline.js';
import type { ToolCommand } from '../tooling/detect/command.js';

/** A baseline of format 1 may have run a linter with other arguments than we would choose, and its results go by those. */
export function asInBaseline(tool: ToolCommand, baseline: Baseline | undefined): ToolCommand {
  const bare = (command: string) => command.replace(/(?: --no-fix)?(?: \.)?$/, '');
  const earlier = baseline?.commands.find(
    ({ kind, command, cwd = '.' }) =>
      kind === tool.kind && cwd === (tool.cwd ?? '.') && bare(command) === bare(tool.command),
  );
  return earlier ? { ...tool, command: earlier.command } : tool;
}
