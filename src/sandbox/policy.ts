import { accessSync, constants, existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

export type Right = 'none' | 'read' | 'write';

const DENIAL = /EACCES|EPERM|EROFS|permission denied|read-only file system|operation not permitted|AccessDenied/i;
/** An absolute path. A path with a line number is skipped, since it only says where the error was raised. */
const PATH = /(?<![\w.~/-])\/[^\s'"`:,;()[\]]+(?![^\s'"`:,;()[\]]|: ?(?:line )?\d)/g;

export const isWithin = (path: string, folder: string) => folder === '/' || `${path}/`.startsWith(`${folder}/`);

/** What a confined process may do with each path. The default is read-only, and the most specific rule wins. */
export class Policy {
  readonly #rules = new Map<string, Right>([['/', 'read']]);

  /** A later rule for the same path replaces an earlier one. Nothing can be hidden inside a folder that may be written. */
  constructor(rules: readonly (readonly [Right, readonly string[]])[]) {
    for (const [right, paths] of rules)
      for (const path of paths) if (existsSync(path)) this.#rules.set(realpathSync(path), right);
  }

  /** The rules in effect, outermost path first. */
  get rules(): [path: string, right: Right][] {
    const written = [...this.#rules].flatMap(([path, right]) => (right === 'write' ? path : []));
    return [...this.#rules]
      .filter(([path]) => !written.some((folder) => folder !== path && isWithin(path, folder)))
      .sort(([a], [b]) => a.length - b.length);
  }

  rightAt(path: string): Right {
    return this.rules.findLast(([folder]) => isWithin(path, folder))?.[1] ?? 'none';
  }

  /** The rules as allow lists. A folder that contains a hidden path is replaced by its other entries. */
  allowLists(): Record<'read' | 'write', string[]> {
    const { rules } = this;
    const having = (wanted: Right) => rules.flatMap(([path, right]) => (right === wanted ? path : []));
    const hidden = having('none');
    function around(path: string): string[] {
      if (!hidden.some((each) => isWithin(each, path))) return [path];
      if (hidden.includes(path) || !may(path, constants.R_OK)) return [];
      // Skip symlinks: allowing one would allow its target, which may be hidden.
      const entries = readdirSync(path, { withFileTypes: true }).filter((each) => each.isDirectory() || each.isFile());
      return entries.flatMap(({ name }) => around(join(path, name)));
    }
    return { read: having('read').flatMap(around), write: having('write') };
  }

  /** The paths that a command's output says were denied, and that this user could have used outside the sandbox. */
  refusedIn(output: string): string[] {
    const isRefused = (given: string) => {
      const found = nearestExisting(given);
      const right = this.rightAt(realpathSync(found));
      if (right === 'none') return may(found, found === given ? constants.R_OK : constants.W_OK);
      const isProgram = statSync(found).isFile() && may(found, constants.X_OK);
      return right === 'read' && !isProgram && may(found, constants.W_OK) && !isWithin(found, '/proc');
    };
    const denials = output.split('\n').filter((line) => DENIAL.test(line));
    return [...new Set(denials.slice(0, 200).flatMap((line) => line.match(PATH)?.findLast(isRefused) ?? []))];
  }
}

export function nearestExisting(path: string): string {
  return existsSync(path) || basename(path) === '' ? path : nearestExisting(dirname(path));
}

function may(path: string, mode: number): boolean {
  try {
    accessSync(path, mode);
    return true;
  } catch {
    return false;
  }
}
