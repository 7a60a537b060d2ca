import { posix } from 'node:path';
import { delimit } from '../../agent/prompt.js';
import { findRepository, headTree } from '../../git/repository.js';
import { isStandIn, readPastLinks } from '../../git/trees.js';
import type { Call } from './driver.js';

const GUIDES = ['CLAUDE.md', '.claude/CLAUDE.md'];
/** Claude follows imports no deeper. */
const MAX_HOPS = 5;
const CODE = /^ *(`{3,}|~{3,})[\s\S]*?(?:^ *\1|(?![\s\S]))|(`+).*?\2/gm;
const IMPORT = /(?<=^|[\s(*_])@((?:\\ |[^\s#\\])+)/g;

/**
 * The project's CLAUDE.md files and their imports, which Claude skips when project settings are off. They are read from
 * HEAD, so that an author cannot instruct its reviewer.
 */
export async function guidesFor({ dir, prompt }: Call): Promise<string[]> {
  const repository = await findRepository(dir);
  if (!repository) return [];
  const { root, prefix } = repository;
  const tree = await headTree(dir);
  const guides = new Map<string, string>();
  let wanted = GUIDES.map((name) => prefix + name);
  for (let hops = 0; hops <= MAX_HOPS; hops++) {
    const imported: string[] = [];
    for (const name of new Set(wanted)) {
      const file = await readPastLinks(root, tree, name);
      if (!file || guides.has(file.path) || isStandIn(file.text) || file.text.includes('\0')) continue;
      guides.set(file.path, file.text);
      imported.push(...importsIn(file.text).map((path) => posix.join(posix.dirname(file.path), path)));
    }
    wanted = imported;
  }
  return [...guides]
    .filter(([, content]) => !prompt.includes(content.trim()))
    .map(([path, content]) => {
      const name = posix.relative(`/${prefix}`, `/${path}`);
      return `The project's own rules, as they are committed:\n${delimit({ name, content, isAssignment: true })}`;
    });
}

/** The relative paths that a guide imports. An `@` in code imports nothing. */
function importsIn(guide: string): string[] {
  return [...guide.replace(CODE, ' ').matchAll(IMPORT)]
    .map(([, path = '']) => path.replaceAll('\\ ', ' ').replace(/[.,;:!?)*_]+$/, ''))
    .filter((path) => /^[^/~]/.test(path));
}
