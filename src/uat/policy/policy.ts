import { join, relative, resolve } from 'node:path';
import { excerpt } from '../../core/text.js';
import { type Directories, either, follow, NOWHERE, type Outcome, unmoved } from './flow.js';
import { isInside, isLoopback, pointsOutside, realPath, UNKNOWN, walk } from './places.js';
import { describeUse } from './programs.js';
import { literalOf, type Piece, type Token, tokenize, UnknownSyntax } from './shell.js';

/** Commands to allow besides the default ones: a list of prefixes, or a predicate on the whole command. */
export type Allow = readonly string[] | ((command: string) => boolean);

/** Setting one of these changes what a harmless command runs, or where it connects. */
const STEERING =
  /^(?:PATH|HOME|IFS|ENV|CDPATH|SHELL|TMPDIR|PS4|XDG_\w+|BASH\w*|LD_\w+|DYLD_\w+|NODE_(?:OPTIONS|PATH)|PYTHON(?:PATH|STARTUP|HOME)|RUBYOPT|GIT_\w+|CURL_\w+|MAKE\w*|GOFLAGS|RUSTC\w*|CARGO_\w+|npm_config_\w+|\w+_proxy)$/i;
/** Writing one of these changes what the project's own commands do. */
const CONTROLS_COMMANDS = /(?:^|\/)(?:\.git|node_modules)(?:\/|$)|(?:^|\/)(?:package\.json|\.npmrc|[mM]akefile)$/;
const OWN_JOB = '%1';

const mayBeOutside = (path: string) => `uses ${path}, which may be outside the project`;
const onlyOne = ([directory = UNKNOWN, another]: Directories) => (another ? UNKNOWN : directory);

/**
 * Statically checks one scenario's commands, tracking the shell's variables and every directory that it could be in. It
 * objects to any command that is not the project's own or a request to loopback. It is not a sandbox.
 */
export class Policy {
  /** Variables that the commands read, and that nothing sets. */
  readonly unset = new Set<string>();
  readonly #root: string;
  readonly #allow: Allow;
  readonly #variables: Map<string, string>;
  readonly #written = new Set<string>();
  /** The shell's possible working directories, with symbolic links unresolved. */
  #directories: Directories;
  #problems: string[] = [];

  constructor(dir: string, env: Readonly<Record<string, string>>, allow: Allow = []) {
    this.#root = realPath(resolve(dir));
    this.#directories = new Set([this.#root]);
    this.#allow = allow;
    this.#variables = new Map([...Object.entries(env), ['!', OWN_JOB], ['?', '0'], ['$', '1'], ['RANDOM', '1']]);
  }

  /** Why a command may not run, if it may not. The scenario continues after a failure only if `mayFail` is set. */
  objection(command: string, mayFail = false): string | undefined {
    this.#problems = [];
    try {
      const outcome = this.#script(tokenize(command), this.#directories);
      this.#directories = mayFail ? either(outcome) : outcome.succeeded;
    } catch (error) {
      if (!(error instanceof UnknownSyntax)) throw error;
      this.#problems.push(`has shell syntax that cannot be checked: ${error.message}`);
    }
    const allow = this.#allow;
    const [problem] = (typeof allow === 'function' ? allow(command) : allow.includes(command)) ? [] : this.#problems;
    return problem && `\`${excerpt(command)}\` ${problem.replaceAll(UNKNOWN, '…')}.`;
  }

  #script(tokens: readonly Token[], from: Directories): Outcome {
    return follow(tokens, from, (command, directories) => {
      if (directories.size > 0) return this.#command(command, directories);
      // Unreachable commands after an `exit` are checked too.
      this.#command(command, new Set([this.#root]));
      return unmoved(NOWHERE);
    });
  }

  #command(tokens: readonly Token[], from: Directories): Outcome {
    const places = [...from].map(realPath);
    const words: string[] = [];
    const before = this.#problems.length;
    for (const [index, token] of tokens.entries()) {
      if (token.kind !== 'word') continue;
      const redirect = tokens[index - 1];
      const [head] = token.pieces;
      const assigns =
        head && 'text' in head && /^[A-Za-z_]\w*=/.test(head.text) && (words.length === 0 || words[0] === 'export');
      const values = this.#expand(token.pieces, !assigns, from);
      if (redirect?.kind === 'redirect') for (const cwd of places) this.#redirect(redirect.text, values.join(' '), cwd);
      else if (assigns) this.#assign(values.join(' '));
      else words.push(...values);
    }
    const isJudged = this.#problems.length === before && !this.#isAllowed(words);
    if (words[0] === 'cd') return { succeeded: this.#enter(words[1], from, isJudged), failed: from };
    if (isJudged) for (const cwd of places) this.#run(words, cwd);
    // With a redirection or a second argument, `exit` can fail and leave the shell running.
    const exits = tokens.length === words.length && /^exit(?: \d+)?$/.test(words.join(' ')) && words[0] === 'exit';
    return unmoved(exits ? NOWHERE : from);
  }

  /** Where `cd` could lead. After a symlink, `..` is the link's parent, or failing that its target's parent. */
  #enter(target = '~', from: Directories, isJudged: boolean): Directories {
    const path = target.startsWith('-') ? '~' : target;
    const known = path.replaceAll(UNKNOWN, 'x').slice(0, 4096);
    const reached = new Set<string>();
    for (const directory of from) {
      const named = resolve(directory, known);
      const real = walk(realPath(directory), known);
      const isSafe = isInside(this.#root, realPath(directory), path) && isInside(this.#root, this.#root, named);
      if (isJudged && !isSafe) this.#problems.push(mayBeOutside(path));
      reached.add(named);
      if (real !== realPath(named)) reached.add(real);
    }
    return reached;
  }

  #isAllowed(words: readonly string[]): boolean {
    const starts = (prefix: string) => prefix.trim() !== '' && `${words.join(' ')} `.startsWith(`${prefix.trim()} `);
    return typeof this.#allow !== 'function' && this.#allow.some(starts);
  }

  #expand(pieces: readonly Piece[], maySplit: boolean, from: Directories): string[] {
    const parts = pieces.map((piece) => {
      if ('text' in piece) return piece.text;
      const value = 'variable' in piece ? this.#read(piece.variable, from) : this.#substitute(piece.script, from);
      return piece.splits && maySplit ? value.replace(/\s+/g, '\u0001') : value;
    });
    return parts.join('').split('\u0001');
  }

  #read(name: string, from: Directories): string {
    const value = name === 'PWD' ? onlyOne(from) : this.#variables.get(name);
    if (value === undefined && /^\D\w/.test(name)) this.unset.add(name);
    return value ?? UNKNOWN;
  }

  #substitute(script: readonly Token[], from: Directories): string {
    this.#script(script, from);
    const command = script.map(literalOf).join(' ');
    // A fresh temporary file is the scenario's own, and is judged as if it were in the project.
    return /^mktemp(?: -d)?$/.test(command)
      ? join(this.#root, '(temporary)')
      : command === 'pwd'
        ? onlyOne(from)
        : UNKNOWN;
  }

  #assign(assignment: string): void {
    const name = assignment.slice(0, assignment.indexOf('='));
    if (STEERING.test(name)) this.#problems.push(`sets ${name}`);
    this.#variables.set(name, assignment.slice(name.length + 1));
  }

  #redirect(operator: string, target: string, cwd: string): void {
    if (operator.includes('<<') || (operator.endsWith('&') && /^(?:\d|-)$/.test(target))) return;
    this.#touch(target, operator.includes('>'), cwd);
  }

  #touch(path: string, writes: boolean, cwd: string): void {
    const file = relative(this.#root, resolve(cwd, path));
    if (!isInside(this.#root, cwd, path)) this.#problems.push(mayBeOutside(path));
    else if (writes && CONTROLS_COMMANDS.test(file)) this.#problems.push(`writes ${file}`);
    if (writes) this.#written.add(file);
  }

  #run([program, ...args]: readonly string[], cwd: string): void {
    if (program === undefined || program === 'export') return;
    if (program === 'for') {
      this.#assign(`${args[0]}=${UNKNOWN}`);
      return;
    }
    if (program === 'kill' && args.every((each) => /^%\d$|^-\w+$/.test(each)) && args.at(-1)?.startsWith('%')) return;
    const {
      problem,
      runs = [],
      reads = [],
      writes = [],
      passes = [],
    } = describeUse([program, ...args], this.#root, cwd);
    if (problem) this.#problems.push(problem);
    for (const path of [...runs, ...reads]) this.#touch(path, false, cwd);
    for (const path of runs) {
      if (this.#written.has(relative(this.#root, resolve(cwd, path))))
        this.#problems.push(`runs ${path}, which the scenario wrote`);
    }
    for (const path of writes) this.#touch(path, true, cwd);
    for (const argument of passes) {
      const address = /^(?:-[\w-]+=)?(https?:\/\/.*)/.exec(argument)?.[1];
      if (address ? !isLoopback(address) : pointsOutside(this.#root, cwd, argument))
        this.#problems.push(`names ${argument}, which is outside the project`);
    }
  }
}
