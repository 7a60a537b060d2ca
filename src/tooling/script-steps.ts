import { shellQuote } from '../system/process.js';
import type { ToolCommand } from './detect/command.js';
import { fannedOut, type Package } from './ecosystems/node.js';

const RUNS_SCRIPT = /^(?:npm|pnpm|yarn|bun)(?: -s| --silent)? (?:run(?:-script)? )?(?:-s |--silent )?'?([\w:.-]+)'?$/;
/** Matches steps that change the shell's state for the steps after them, such as `cd` and `export`. */
const SETS_UP = /^(?:cd|export|set|unset|source|\.|\w+=\S*$)(?:\s|$)/;
const FIXES = /\s--(?:fix|write|apply(?:-unsafe)?|in-place)(?:\s|$)|\b(?:prettier|gofmt|goimports)\b.*\s-w\b/;
const STOPS_EARLY =
  /\s(?:--bail(?:[= ]\d+)?|--fail-?fast|-failfast|--exitfirst|--maxfail[= ]\d+)(?=\s|$)|(?<=pytest\b.*)\s-x(?=\s|$)/g;
const ONLY_READS =
  /^(?:npx |yarn exec '?)?(?:eslint|prettier|biome|standard|xo|oxlint|tsd|tstyche|attw|publint|ruff|mypy|tsc .*--noEmit)\b/;

/** Whether a step of a test script is a linter or the like, which runs no tests. */
export function onlyReads(step: string): boolean {
  return ONLY_READS.test(step);
}

/**
 * Splits a command into its `&&` steps, and removes fail-fast flags and any `unwanted` ones. Absent if that would
 * change nothing.
 */
export function stepsOf(
  tool: ToolCommand,
  packages: readonly Package[],
  unwanted: readonly RegExp[] = [],
): ToolCommand[] | undefined {
  const steps = linesOf(tool, packages);
  const whole = steps.map((step) => [STOPS_EARLY, ...unwanted].reduce((rest, flag) => rest.replace(flag, ''), step));
  const each = whole
    .map((command) => ({ ...tool, command }))
    .flatMap((step) => fannedOut(step, tool, packages) ?? step);
  if (each.length <= 1 && each[0]?.command === steps[0]) return undefined;
  const needsYarn = packages[0]?.usesPnp && tool.command.startsWith('yarn ');
  return each.map((step) =>
    needsYarn && !step.command.startsWith('yarn ')
      ? { ...step, command: `yarn exec ${shellQuote(step.command)}` }
      : step,
  );
}

/** Whether a command does anything that could be a test. */
export function mayTest(tool: ToolCommand, packages: readonly Package[]): boolean {
  return linesOf(tool, packages).some((line) => !onlyReads(line) && !/^(?:echo\b[^;|]*|true|:|exit 0)?$/.test(line));
}

/**
 * Whether a command is told to fix what it finds. It then runs in a worktree, so as not to rewrite the source under
 * check.
 */
export function rewritesSource(tool: ToolCommand, packages: readonly Package[]): boolean {
  return linesOf(tool, packages).some((line) => FIXES.test(line));
}

/** What a command runs, through any scripts that it calls. A line with more shell syntax than `&&` stays whole. */
export function linesOf(tool: ToolCommand, packages: readonly Package[]): string[] {
  const scripts = packages.find(({ dir }) => dir === (tool.cwd ?? '.'))?.manifest.scripts ?? {};

  function expand(line: string, calling: readonly string[]): string[] {
    // Quoted text is blanked out, so that an operator in it is not taken for one.
    const bare = line.replace(/"(?:[^"\\]|\\.)*"|'[^']*'/g, (text) => '_'.repeat(text.length));
    if (/[;|(){}`\n]|\$npm_/.test(bare)) return [line];
    let offset = 0;
    let prefix = '';
    return bare.split('&&').flatMap(({ length }) => {
      const step = line.slice(offset, offset + length).trim();
      offset += length + 2;
      if (SETS_UP.test(step)) {
        prefix += `${step} && `;
        return [];
      }
      const name = prefix ? undefined : RUNS_SCRIPT.exec(step)?.[1];
      if (!name || typeof scripts[name] !== 'string' || calling.includes(name)) return prefix + step;
      return [`pre${name}`, name, `post${name}`].flatMap((each) =>
        scripts[each] ? expand(scripts[each], [...calling, name]) : [],
      );
    });
  }
  return expand(tool.command, []);
}
