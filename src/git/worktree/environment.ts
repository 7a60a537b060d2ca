import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { childEnvironment } from '../../system/secrets.js';
import type { Variables } from '../open-worktrees.js';
import { type Moves, relocateText } from './relocate.js';

/** Overrides for the variables that point into the user's directories, such as an activated virtual environment's. */
export function redirectedVariables(
  dir: string,
  moves: Moves,
  hasVirtualEnvironment: boolean,
  inherited: Variables,
): Variables {
  const variables = { ...inherited };
  for (const [name, value] of Object.entries(childEnvironment(inherited))) {
    const moved = relocateText(value, moves);
    if (moved !== value) variables[name] = moved;
  }
  const has = (name: string) => existsSync(join(dir, name));
  if (has('Cargo.toml') && !has('../Cargo.toml') && process.env.CARGO_TARGET_DIR)
    variables.CARGO_TARGET_DIR = join(dir, 'target');
  // An editable install in the system's Python cannot be repointed, but this path is searched before it.
  if (!hasVirtualEnvironment && has('src') && ['pyproject.toml', 'setup.py'].some(has))
    variables.PYTHONPATH = [join(dir, 'src'), variables.PYTHONPATH ?? process.env.PYTHONPATH]
      .filter(Boolean)
      .join(delimiter);
  return variables;
}
