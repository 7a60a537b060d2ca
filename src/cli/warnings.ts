/** Drops Node's warning that its SQLite is experimental, which the command's user can do nothing about. */
export function hideSqliteWarning(): void {
  const { emitWarning } = process;
  process.emitWarning = (warning: string | Error, ...rest: unknown[]) => {
    const isSqlite =
      rest[0] === 'ExperimentalWarning' && String(warning).startsWith('SQLite is an experimental feature');
    if (!isSqlite) Reflect.apply(emitWarning, process, [warning, ...rest]);
  };
}
