import { literalOf, type Token, UnknownSyntax } from './shell.js';

/** Every directory that the shell could be in. */
export type Directories = ReadonlySet<string>;

/** Where the shell could be after a command, by how the command ended. */
export interface Outcome {
  succeeded: Directories;
  failed: Directories;
}

type Visit = (command: readonly Token[], from: Directories) => Outcome;

const MAX_DIRECTORIES = 32;
const MAX_DEPTH = 64;
const CLOSES = /^(?:then|elif|else|fi|do|done|[})])$/;

export const NOWHERE: Directories = new Set();
export const unmoved = (from: Directories): Outcome => ({ succeeded: from, failed: from });
export const either = ({ succeeded, failed }: Outcome): Directories => union(succeeded, failed);

function union(...sets: Directories[]): Directories {
  const all = new Set(sets.flatMap((set) => [...set]));
  if (all.size > MAX_DIRECTORIES) throw new UnknownSyntax('a cd that could lead to too many directories');
  return all;
}

/** Takes every path through a script, and visits each simple command with the directories that it could start in. */
export function follow(tokens: readonly Token[], from: Directories, visit: Visit): Outcome {
  return new Flow(tokens, visit).script(from);
}

class Flow {
  #at = 0;
  #depth = 0;

  constructor(
    private readonly tokens: readonly Token[],
    private readonly visit: Visit,
  ) {}

  script(from: Directories): Outcome {
    const outcome = this.#list(from);
    if (this.#at < this.tokens.length) throw new UnknownSyntax(`an unexpected ${this.#next}`);
    return outcome;
  }

  get #next(): string {
    const token = this.tokens[this.#at];
    return token?.kind === 'operator' ? token.text : (literalOf(token)?.replace(/^[;&|()\n]+$/, '') ?? '');
  }

  #take(text: string): boolean {
    const isNext = this.#next === text;
    if (isNext) this.#at++;
    return isNext;
  }

  #expect(text: string): void {
    if (!this.#take(text)) throw new UnknownSyntax(`a missing ${text}`);
  }

  #skipSeparators(): void {
    while (this.#next === '\n' || this.#next === ';') this.#at++;
  }

  #list(from: Directories): Outcome {
    if (++this.#depth > MAX_DEPTH) throw new UnknownSyntax('commands nested too deeply');
    let outcome = unmoved(from);
    this.#skipSeparators();
    while (this.#at < this.tokens.length && !CLOSES.test(this.#next)) {
      const start = either(outcome);
      outcome = this.#chain(start);
      // A background job runs in a subshell, so it cannot change the directory.
      if (this.#take('&')) outcome = unmoved(start);
      this.#skipSeparators();
    }
    this.#depth--;
    return outcome;
  }

  #chain(from: Directories): Outcome {
    let { succeeded, failed } = this.#pipeline(from);
    for (let joint = this.#next; this.#take('&&') || this.#take('||'); joint = this.#next) {
      this.#skipSeparators();
      const next = this.#pipeline(joint === '&&' ? succeeded : failed);
      succeeded = union(next.succeeded, joint === '&&' ? NOWHERE : succeeded);
      failed = union(next.failed, joint === '&&' ? failed : NOWHERE);
    }
    return { succeeded, failed };
  }

  #pipeline(from: Directories): Outcome {
    const first = this.#at;
    while (this.#next === '!' || this.#next === 'time') this.#at++;
    const hasPrefix = this.#at > first;
    let outcome = this.#command(from);
    // Each part of a pipeline runs in a subshell, so it cannot change the directory.
    while (this.#take('|')) {
      this.#take('&');
      this.#skipSeparators();
      this.#command(from);
      outcome = unmoved(from);
    }
    // `!` inverts the exit status, and in some shells `time` is an external program.
    return hasPrefix ? unmoved(union(from, either(outcome))) : outcome;
  }

  #command(from: Directories): Outcome {
    const outcome = this.#compound(from);
    if (!outcome) return this.#simple(from);
    if (this.tokens[this.#at]?.kind !== 'redirect') return outcome;
    // A compound command's redirections are opened first, and if one fails the command does not run.
    this.#simple(from);
    return { ...outcome, failed: union(outcome.failed, from) };
  }

  #simple(from: Directories): Outcome {
    const first = this.#at;
    while (this.#at < this.tokens.length && this.tokens[this.#at]?.kind !== 'operator') this.#at++;
    if (this.#next === '(') throw new UnknownSyntax('(');
    return this.visit(this.tokens.slice(first, this.#at), from);
  }

  #compound(from: Directories): Outcome | undefined {
    if (this.#take('(')) {
      this.#listUpTo(')', from);
      return unmoved(from);
    }
    if (this.#take('{')) return this.#listUpTo('}', from);
    if (this.#take('if')) return this.#branches(from);
    if (this.#take('while') || this.#take('until')) return this.#loop(from);
    if (this.#next !== 'for') return undefined;
    this.#simple(from);
    return this.#loop(from);
  }

  #listUpTo(end: string, from: Directories): Outcome {
    const outcome = this.#list(from);
    this.#expect(end);
    return outcome;
  }

  #branches(from: Directories): Outcome {
    const ends: Outcome[] = [];
    let untaken = from;
    do {
      const condition = this.#listUpTo('then', untaken);
      ends.push(this.#list(condition.succeeded));
      untaken = condition.failed;
    } while (this.#take('elif'));
    ends.push(this.#take('else') ? this.#list(untaken) : { succeeded: untaken, failed: NOWHERE });
    this.#expect('fi');
    return {
      succeeded: union(...ends.map(({ succeeded }) => succeeded)),
      failed: union(...ends.map(({ failed }) => failed)),
    };
  }

  /** A loop may run any number of times, so it is read again until it reaches no new directory. */
  #loop(from: Directories): Outcome {
    const first = this.#at;
    for (let reached = from; ; this.#at = first) {
      const tested = either(this.#listUpTo('do', reached));
      const all = union(reached, tested, either(this.#listUpTo('done', tested)));
      if (all.size === reached.size) return unmoved(all);
      reached = all;
    }
  }
}
