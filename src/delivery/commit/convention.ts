import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { readTextIfPresent } from '../../core/files.js';
import { excerpt, oneLine, wrap } from '../../core/text.js';
import { commitsOn } from '../../git/branch.js';
import { MESSAGE_WIDTH } from '../../git/commit.js';
import { headOf, projectDir, type Repository } from '../../git/repository.js';

/** How a repository writes its commit messages. */
export interface Convention {
  /** Whether a first line reads `type(scope): subject`. */
  isConventional: boolean;
  hasCommitlint: boolean;
  /** The first lines of the latest commits. */
  examples: string[];
}

/** A commit message before the repository's convention is applied. */
export interface Wording {
  /** A first line, with or without a type, and any paragraphs after it. */
  text: string;
  /** The type for a first line that has none. */
  type: string;
  breaking?: string | undefined;
}

const LOG_LENGTH = 30;
/** Leaves bots out of the log: a dependency bot has its own convention, and can outnumber the maintainers. */
const BY_PEOPLE = ['--perl-regexp', '--author=^(?!.*\\[bot\\])'];
const EXAMPLES = 8;
/** The fewest commits from which a convention is inferred. A shorter log gets Conventional Commits. */
const HABIT = 5;
const BODY_LENGTH = 1200;
const HEADER = /^(build|chore|ci|docs|feat|fix|perf|refactor|revert|style|test)(\([^()]+\))?(!)?: *(.+)/i;
const COMMITLINT = /^(?:\.commitlintrc(?:\.\w+)?|commitlint\.config\.\w+)$/;

/** Conventional Commits, unless the project has no commitlint and most of its recent commits are in another style. */
export async function readConvention(repository: Repository): Promise<Convention> {
  const { root } = repository;
  const log = await commitsOn(
    root,
    [await headOf(root)],
    [],
    ['--no-merges', ...BY_PEOPLE, `--max-count=${LOG_LENGTH}`],
  );
  const subjects = log.flatMap(({ subject, trailers }) => (trailers.Step ? [] : subject));
  const configured = await Promise.all([...new Set([root, projectDir(repository)])].map(configuresCommitlint));
  const hasCommitlint = configured.includes(true);
  const isHabit = subjects.filter((subject) => HEADER.test(subject)).length * 2 >= subjects.length;
  const examples = subjects.length < HABIT ? [] : subjects.slice(0, EXAMPLES).map((subject) => excerpt(subject, 100));
  return { isConventional: hasCommitlint || isHabit || subjects.length < HABIT, hasCommitlint, examples };
}

async function configuresCommitlint(dir: string): Promise<boolean> {
  if ((await readdir(dir)).some((name) => COMMITLINT.test(name))) return true;
  return /"commitlint"\s*:\s*\{/.test((await readTextIfPresent(join(dir, 'package.json'))) ?? '');
}

/** Formats a message in a convention. A Conventional Commit meets the rules of `@commitlint/config-conventional`. */
export function inConvention(
  { text, type, breaking }: Wording,
  { isConventional }: Pick<Convention, 'isConventional'>,
) {
  const [first = '', ...rest] = asText(text).trim().split('\n');
  const [
    ,
    given = type === 'feat' && /^fix(?:e[sd])?\b/i.test(first) ? 'fix' : type,
    scope = '',
    mark,
    subject = first,
  ] = HEADER.exec(first) ?? [];
  const header = isConventional
    ? `${given.toLowerCase()}${scope}${breaking || mark ? '!' : ''}: ${lowerFirst(subject)}`
    : subject;
  const line = oneLine(header).replace(/\.+$/, '');
  const [short = ''] = line.length > MESSAGE_WIDTH ? wrap(line, MESSAGE_WIDTH - 1) : [line];
  const isCut = short !== line;
  const body = [
    isCut ? subject : '',
    ...rest
      .join('\n')
      .slice(0, BODY_LENGTH)
      .split(/\n\s*\n/),
  ];
  const notice =
    breaking && `${isConventional ? 'BREAKING CHANGE' : 'Breaking change'}: ${asText(excerpt(breaking, 600))}`;
  return [
    isCut ? `${short.slice(0, MESSAGE_WIDTH - 1)}…` : line,
    ...[...body.filter((each) => !(breaking && /^breaking[ -]change/i.test(each.trim()))), notice ?? ''].flatMap(
      (each) => filled(each) || [],
    ),
  ].join('\n\n');
}

/** Lowercases the first word. An acronym or identifier is put in backticks instead, which commitlint ignores. */
function lowerFirst(subject: string): string {
  return subject.replace(/^\p{Lu}[\p{L}\p{N}_]*/u, (word) =>
    /^.\p{Ll}*$/u.test(word) ? word.toLowerCase() : `\`${word}\``,
  );
}

/** Wraps a paragraph, starting each list item on its own line. */
const filled = (paragraph: string) =>
  paragraph
    .split(/\n(?=\s*[-*] )/)
    .flatMap((part) => wrap(part, MESSAGE_WIDTH))
    .join('\n');

/** Defuses text that a git host, CI or Countersign would act on, such as trailers, `[skip ci]` and `Fixes #1`. */
export function asText(message: string): string {
  return message
    .replace(/[^\P{Cc}\n]/gu, ' ')
    .replace(/\b(Countersign-\w+|Co-authored-by|Signed-off-by|skip-checks):/gi, '$1')
    .replace(/\[((?:skip|no) (?:ci|actions)|(?:ci|actions) skip)\]/gi, '$1')
    .replace(/\b(clos(?:e[sd]?)|fix(?:e[sd])?|resolve[sd]?):?\s+(?=\S*#\d|https?:\S*\/issues\/)/gi, '$1 issue ')
    .replace(/\bThis reverts commit\b/g, 'This undoes commit');
}
