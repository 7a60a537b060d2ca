/** What a command is for. They run in this order, since types and tests may need what a build makes. */
export const KINDS = ['build', 'typecheck', 'lint', 'test'] as const;

/**
 * A command for a {@link ToolingGate} to run. A test command may also print TAP, or write JUnit XML to
 * `$COUNTERSIGN_JUNIT`. With no report its exit code decides, and a dropped or skipped test cannot be seen.
 */
export interface ToolCommand {
  kind: (typeof KINDS)[number];
  /** A line for `sh`. */
  command: string;
  /** Relative to the project. Default: the project's directory. */
  cwd?: string;
  /** The workspace package, which becomes a part of each test's identity. */
  package?: string;
  /**
   * For test runners that we do not know: a JUnit XML file that the command writes, or a folder of them, relative to
   * `cwd`. A leading `**` matches any folders.
   */
  report?: string;
}

export function commandKey({ kind, cwd = '.', command }: ToolCommand): string {
  return `${kind} ${cwd} ${command}`;
}

export function describeCommand({ command, cwd }: ToolCommand): string {
  return `\`${command}\`${cwd && cwd !== '.' ? ` in ${cwd}` : ''}`;
}
