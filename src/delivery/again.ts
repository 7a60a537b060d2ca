/** A run's original command, adjusted to deliver only the items that have not landed. */
export function againCommand(workflow: string, command: string): string {
  const rechecksDone = (workflow === 'epic' || workflow === 'chain') && !command.includes(' --skip-done');
  return rechecksDone ? `${command} --skip-done` : command;
}
