import { join, relative, resolve } from 'node:path';
import { excerpt } from '../../core/text.js';
import { isInside, isLoopback, pointsOutside, realPath, UNKNOWN } from './places.js';
import { describeUse } from './programs.js';
import { literalOf, type Piece, type Token, tokenize, UnknownSyntax } from './shell.js';

/** Commands to let through besides the default ones: how each one starts, or a function of a whole command. */
export type Allow = readonly string[] | ((command: string) => boolean);

const KEYWORD = /^(?:if|then|elif|else|fi|while|until|do|done|[!{}]|time)$/;
/** Setting one of these changes what a harmless command runs, or where it connects. */
const STEERING =
  /^(?:PATH|HOME|IFS|ENV|CDPATH|SHELL|TMPDIR|PS4|XDG_\w+|BASH\w*|LD_\w+|DYLD_\w+|NODE_(?:OPTIONS|PATH)|PYTHON(?:PATH|STARTUP|HOME)|RUBYOPT|GIT_\w+|CURL_\w+|MAKE\w*|GOFLAGS|RUSTC\w*|CARGO_\w+|npm_config_\w+|\w+_proxy)$/i;
/** Writing one of these changes what the project's own commands do. */
const CONTROLS_COMMANDS = /(?:^|\/)(?:\.git|node_modules)(?:\/|$)|(?:^|\/)(?:package\.json|\.npmrc|[mM]akefile)$/;
const OWN_JOB = '%1';

/**
 * Follows the commands of one scenario as the shell would, with its directory and its variables, and says why any of
 * them is not the project's own or a request to loopback. It reads commands, and does not confine them.
 */
export class Policy {
  /** Variables that the commands read, and that nothing sets. */
  readonly unset = new Set<string>();
  readonly #root: string;
  readonly #allow: Allow;
  readonly #variables: Map<string, string>;
  readonly #written = new Set<string>();
  #cwd: string;
  #problems: string[] = [];

  constructor(dir: string, env: Readonly<Record<string, string>>, allow: Allow = []) {
    this.#root = realPath(resolve(dir));
    this.#cwd = this.#root;
    this.#allow = allow;
    this.#variables = new Map([...Object.entries(env), ['!', OWN_JOB], ['?', '0'], ['$', '1'], ['RANDOM', '1']]);
  }

  objection(command: string): string | undefined {
    this.#problems = [];
    try {
      this.#script(tokenize(command));
    } catch (error) {
      if (!(error instanceof UnknownSyntax)) throw error;
      this.#problems.push(`has shell syntax that cannot be checked: ${error.message}`);
    }
    const allow = this.#allow;
    const [problem] = (typeof allow === 'function' ? allow(command) : allow.includes(command)) ? [] : this.#problems;
    return problem && `\`${excerpt(command)}\` ${problem.replaceAll(UNKNOWN, '…')}.`;
  }

  #script(tokens: readonly Token[]): void {
    const outer: string[] = [];
    let command: Token[] = [];
    for (const token of [...tokens, undefined]) {
      if (token && token.kind !== 'operator') {
        command.push(token);
        continue;
      }
      if (token?.text === '(' && command.some((each) => !KEYWORD.test(literalOf(each) ?? '')))
        throw new UnknownSyntax('(');
      this.#command(command);
      command = [];
      if (token?.text === '(') outer.push(this.#cwd);
      if (token?.text === ')') this.#cwd = outer.pop() ?? this.#cwd;
    }
  }

  #command(tokens: readonly Token[]): void {
    const words: string[] = [];
    const before = this.#problems.length;
    for (const [index, token] of tokens.entries()) {
      if (token.kind !== 'word') continue;
      const redirect = tokens[index - 1];
      const [head] = token.pieces;
      const assigns =
        head && 'text' in head && /^[A-Za-z_]\w*=/.test(head.text) && (words.length === 0 || words[0] === 'export');
      const values = this.#expand(token.pieces, !assigns);
      if (redirect?.kind === 'redirect') this.#redirect(redirect.text, values.join(' '));
      else if (assigns) this.#assign(values.join(' '));
      else if (words.length > 0 || !KEYWORD.test(literalOf(token) ?? '')) words.push(...values);
    }
    if (this.#problems.length === before && !this.#isAllowed(words)) this.#run(words);
  }

  #isAllowed(words: readonly string[]): boolean {
    const starts = (prefix: string) => prefix.trim() !== '' && `${words.join(' ')} `.startsWith(`${prefix.trim()} `);
    return typeof this.#allow !== 'function' && this.#allow.some(starts);
  }

  #expand(pieces: readonly Piece[], maySplit: boolean): string[] {
    const parts = pieces.map((piece) => {
      if ('text' in piece) return piece.text;
      const value = 'variable' in piece ? this.#read(piece.variable) : this.#substitute(piece.script);
      return piece.splits && maySplit ? value.replace(/\s+/g, '\u0001') : value;
    });
    return parts.join('').split('\u0001');
  }

  #read(name: string): string {
    const value = name === 'PWD' ? this.#cwd : this.#variables.get(name);
    if (value === undefined && /^\D\w/.test(name)) this.unset.add(name);
    return value ?? UNKNOWN;
  }

  #substitute(script: readonly Token[]): string {
    const cwd = this.#cwd;
    this.#script(script);
    this.#cwd = cwd;
    const command = script.map(literalOf).join(' ');
    // A fresh temporary file is the scenario's own, and is judged as if it were in the project.
    return /^mktemp(?: -d)?$/.test(command) ? join(this.#root, '(temporary)') : command === 'pwd' ? cwd : UNKNOWN;
  }

  #assign(assignment: string): void {
    const name = assignment.slice(0, assignment.indexOf('='));
    if (STEERING.test(name)) this.#problems.push(`sets ${name}`);
    this.#variables.set(name, assignment.slice(name.length + 1));
  }

  #redirect(operator: string, target: string): void {
    if (operator.includes('<<') || (operator.endsWith('&') && /^(?:\d|-)$/.test(target))) return;
    this.#touch(target, operator.includes('>'));
  }

  #touch(path: string, writes: boolean): void {
    const file = relative(this.#root, resolve(this.#cwd, path));
    if (!isInside(this.#root, this.#cwd, path)) this.#problems.push(`uses ${path}, which may be outside the project`);
    else if (writes && CONTROLS_COMMANDS.test(file)) this.#problems.push(`writes ${file}`);
    if (writes) this.#written.add(file);
  }

  #run([program, ...args]: readonly string[]): void {
    if (program === undefined || program === 'export') return;
    if (program === 'for') {
      this.#assign(`${args[0]}=${UNKNOWN}`);
      return;
    }
    if (program === 'kill' && args.every((each) => /^%\d$|^-\w+$/.test(each)) && args.at(-1)?.startsWith('%')) return;
    if (program === 'cd') {
      const [target = '~'] = args;
      this.#touch(target.startsWith('-') ? '~' : target, false);
      this.#cwd = realPath(resolve(this.#cwd, target.replaceAll(UNKNOWN, 'x')));
      return;
    }
    const {
      problem,
      runs = [],
      reads = [],
      writes = [],
      passes = [],
    } = describeUse([program, ...args], this.#root, this.#cwd);
    if (problem) this.#problems.push(problem);
    for (const path of [...runs, ...reads]) this.#touch(path, false);
    for (const path of runs) {
      if (this.#written.has(relative(this.#root, resolve(this.#cwd, path))))
        this.#problems.push(`runs ${path}, which the scenario wrote`);
    }
    for (const path of writes) this.#touch(path, true);
    for (const argument of passes) {
      const address = /^(?:-[\w-]+=)?(https?:\/\/.*)/.exec(argument)?.[1];
      if (address ? !isLoopback(address) : pointsOutside(this.#root, this.#cwd, argument))
        this.#problems.push(`names ${argument}, which is outside the project`);
    }
  }
}
