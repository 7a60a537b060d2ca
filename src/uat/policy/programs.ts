import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readCurl } from './curl.js';

/** What a command does with its arguments, for the policy to check against the project's bounds. */
export interface Use {
  /** Why the command is not allowed. */
  problem?: string;
  /** Files that it executes. */
  runs?: string[];
  reads?: string[];
  writes?: string[];
  /** Arguments that a program of the project's is given, and that may or may not be paths. */
  passes?: string[];
}

const TOUCHES_NO_FILE = /^(?:echo|true|false|:|sleep|pwd|exit|wait|tr|seq|unset|basename|dirname|which|type)$/;
const READS = /^(?:cat|head|tail|wc|cut|diff|cmp|ls|stat)$/;
const INTERPRETER = /^(?:node|python3?|ruby|php|bash|sh|bun)$/;
const INTERPRETER_SWITCH =
  /^(?:--(?:version|test|no-warnings|enable-source-maps|env-file=.*|experimental-[a-z-]*types)|-[uBx])$/;
const BUILD_TOOLS: Readonly<Record<string, RegExp>> = {
  npm: /^(?:(?:-s|--silent) )?(?:test|t|start|run|run-script|--version)(?: |$)/,
  pnpm: /^(?:(?:-s|--silent) )?(?:test|start|run|build|--version)(?: |$)/,
  yarn: /^(?:(?:-s|--silent) )?(?:test|start|build|--version)(?: |$)/,
  bun: /^test(?: |$)/,
  cargo: /^(?:run|test|build|check)(?: |$)/,
  go: /^(?:(?:run|test|build|vet)(?: -[vx])* \.|version$)/,
  make: /^(?:[\w./][\w./-]*(?: |$))*$/,
  pytest: /^/,
  git: /^(?:status|log|diff|show|rev-parse|ls-files)(?: |$)/,
};
/** The allowed `sed` and `awk` scripts. Both can run commands and write files, so only the simplest are safe. */
const FILTERS: Readonly<Record<string, RegExp>> = {
  sed: /^(?:s\/[^/\n\\]*\/[^/\n\\]*\/[gp]*|[\d,$]+p)$/,
  awk: /^\{ ?print [$\w, ]+\}$/,
};
/**
 * Script names that suggest effects outside the project. Only a build tool's scripts and targets are held by name: a
 * file of the project, such as `./deploy.sh`, runs.
 */
const SHIPS = /^(?:deploy|publish|release|install|uninstall)\b/;
/** Options by which a build tool runs something else. */
const ESCAPES = /^--?(?:script-shell|node-options|config|exec|toolexec|output|ext-diff|compress-program|userconfig)\b/;

export function describeUse([program = '', ...args]: readonly string[], root: string, cwd: string): Use {
  const operands = args
    .filter((argument) => !/^-[\w-]*$/.test(argument))
    .map((each) => each.replace(/^--[\w-]+=|^-\w/, ''));
  const isOwn = (name = '') => /^[\w.-]+$/.test(name) && [cwd, root].some((dir) => ownPrograms(dir, name));
  const escaping = args
    .slice(0, args.includes('--') ? args.indexOf('--') : undefined)
    .find((each) => ESCAPES.test(each));

  const wrapped = /^(?:timeout \d+[sm]?|uv run|poetry run|npm exec --|pnpm exec)(?= )/.exec(
    [program, ...args].join(' '),
  )?.[0];
  if (wrapped)
    return describeUse(
      [...(wrapped.includes('exec') ? ['npx'] : []), ...args.slice(wrapped.split(' ').length - 1)],
      root,
      cwd,
    );
  if (program === 'command' && args[0] === '-v') return {};
  if (program === 'find' && !args.some((each) => /^-(?:exec|ok|delete|f|L|H)/.test(each))) return { reads: operands };
  if (
    Object.hasOwn(FILTERS, program) &&
    FILTERS[program]?.test(operands[0] ?? '') &&
    args.every((each) => !/^-(?![nEr]$|F)/.test(each))
  )
    return { reads: operands.slice(1) };
  if (program.includes('/')) return { runs: [program], passes: args };
  if (TOUCHES_NO_FILE.test(program) || (program === 'printf' && args[0] !== '-v')) return {};
  if (READS.test(program)) return { reads: operands };
  if (program === 'test' || program === '[' || program === '[[') return { passes: args };
  if (program === 'grep' || program === 'jq') {
    return { reads: operands.slice(args.some((each) => /^-\w*f|^--(?:from-)?file/.test(each)) ? 0 : 1) };
  }
  if (/^(?:mkdir|touch|tee|cp|sort|uniq)$/.test(program) && !escaping) return { writes: operands };
  if (/^(?:date|mktemp|set)$/.test(program) && args.every((each) => /^(?:\+.*|-[deuxo]+|pipefail)$/.test(each)))
    return {};
  if (program === 'curl') {
    return readCurl(args);
  }
  const ships = args.slice(0, 2).some((each) => SHIPS.test(each));
  if (!ships && Object.hasOwn(BUILD_TOOLS, program) && BUILD_TOOLS[program]?.test(args.join(' ')) && !escaping)
    return { passes: args };
  if (INTERPRETER.test(program)) {
    const at = args.findIndex((argument) => !INTERPRETER_SWITCH.test(argument));
    const script = args[at];
    if (at < 0 && args.some((each) => /^--(?:version|test)$/.test(each))) return { passes: args };
    if (script === '-m' && /^(?:pytest|unittest|json\.tool)$/.test(args[at + 1] ?? '')) return { passes: args };
    if (script && !script.startsWith('-') && !script.startsWith('/dev/') && (program !== 'bun' || script.includes('.')))
      return { runs: [script], passes: args };
    return { problem: `gives ${program} code that is not a file of the project` };
  }
  const [name, ...rest] = args.filter((argument) => !/^(?:--no|--no-install)$/.test(argument));
  if (program === 'npx' && isOwn(name)) return { passes: rest };
  return isOwn(program)
    ? { passes: args }
    : { problem: `runs ${[program, ...args.slice(0, 1)].join(' ')}, which is not the project's own` };
}

function ownPrograms(dir: string, name: string): boolean {
  return existsSync(join(dir, 'node_modules/.bin', name)) || declaredPrograms(dir).has(name);
}

/** The `bin` entries of a package.json, by name. npm links these for other packages, and not for the package itself. */
export function declaredPrograms(dir: string): Map<string, string> {
  try {
    const { name, bin = {} } = JSON.parse(readFileSync(join(dir, 'package.json'), 'utf8'));
    return new Map(typeof bin === 'string' ? [[String(name).replace(/.*\//, ''), bin]] : Object.entries<string>(bin));
  } catch {
    return new Map();
  }
}
