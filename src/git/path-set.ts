import { foldersAbove } from './paths.js';

/** Files and whole folders, relative to a repository. A folder has a slash at its end. */
export class PathSet {
  readonly paths: ReadonlySet<string>;

  constructor(paths: Iterable<string> = []) {
    this.paths = new Set(paths);
  }

  has(path: string): boolean {
    const { paths } = this;
    if (paths.has(path) || foldersAbove(path).some((folder) => paths.has(folder))) return true;
    // A nested repository, which git names with a slash, or without one once it is in the index.
    const inner = `${path.replace(/\/$/, '')}/.git`;
    return paths.has(inner) || paths.has(`${inner}/`);
  }

  hasAnyIn(folder: string): boolean {
    return [...this.paths].some((path) => path.startsWith(folder));
  }
}
