import type { ToolCommand } from '../detect/command.js';
import type { Package } from './node.js';

/** A folder with a manifest in it. */
export interface Project {
  root: string;
  /** Relative to `root`. */
  files: readonly string[];
  packages: readonly Package[];
  /** The environment of the project's commands. */
  env: Readonly<Record<string, string | undefined>>;
  has(path: string): boolean;
  /** Empty for a file that is not there. */
  read(path: string): Promise<string>;
}

/** A test command that is about to run. */
export interface TestRun {
  command: string;
  /** What the command runs, through any scripts that it calls. */
  lines: readonly string[];
  env: Readonly<Record<string, string>>;
  /** Where its reports go. */
  folder: string;
  /** The number of failures after which the run stops, or 0 for no limit. */
  stopAfter: number;
  /** Whether flags can be added to it. In `a && b`, they would go to `b`. */
  takesFlags: boolean;
}

/** All that we know of one language's tools. */
export interface Ecosystem {
  /** The commands detected from a project's files. `found` holds those that earlier ecosystems detected. */
  commands(project: Project, found: readonly ToolCommand[]): ToolCommand[] | Promise<ToolCommand[]>;
  /** Matches the names of the files that its tools take their rules from. */
  ruleFiles?: RegExp;
  /** For files that also list dependencies: matches their names, and picks the parts that are rules. */
  rulesIn?: { files: RegExp; pick(path: string, text: string): unknown };
  /** Matches the names of the files that list its dependencies, and reads their names. */
  dependenciesIn?: { files: RegExp; read(path: string, text: string): string[] | Promise<string[]> };
  /** Changes the command or environment so that runners write a report to the run's folder, with no project edits. */
  withReports?(
    run: TestRun,
  ): Partial<Pick<TestRun, 'command' | 'env'>> | Promise<Partial<Pick<TestRun, 'command' | 'env'>>>;
  /** The programs and the declared packages that a failing command's output says are not installed. */
  missingIn?(output: string, project: Project): string[] | Promise<string[]>;
}

/** The value under some keys of a manifest. */
export function at(data: unknown, ...keys: string[]): unknown {
  return keys.reduce((value, key) => (value as Record<string, unknown> | undefined)?.[key], data);
}

export const captured = (text: string, pattern: RegExp) =>
  Array.from(text.matchAll(pattern), ([, found = '']) => found);
