/** The command that a run was started with, made to take only what has not landed. */
export function againCommand(workflow: string, command: string): string {
  const rechecksDone = (workflow === 'epic' || workflow === 'chain') && !command.includes(' --skip-done');
  return rechecksDone ? `${command} --skip-done` : command;
}
