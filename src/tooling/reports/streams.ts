import { createReadStream } from 'node:fs';
import { relative } from 'node:path';
import { COULD_NOT_RUN, MESSAGE_LENGTH, type TestCase } from './test-case.js';

/** What one report of a test command held. */
export interface Reading {
  tests: TestCase[];
  /** Why the report may be incomplete. */
  unfinished?: string;
  /** Output that was captured with the report. */
  output?: string;
}

const LINE_LENGTH = 256 * 1024;

/** Each line as JSON if it is an object, and otherwise as text. A test may print gigabytes, so long lines are cut. */
async function* readLines<T>(file: string): AsyncGenerator<T | string> {
  let rest = '';
  for await (const chunk of createReadStream(file, 'utf8')) {
    const lines = `${rest}${chunk}`.split('\n');
    rest = lines.pop()?.slice(0, LINE_LENGTH) ?? '';
    for (const line of lines) {
      try {
        yield line.startsWith('{') ? (JSON.parse(line) as T) : line;
      } catch {
        yield line;
      }
    }
  }
}

interface OurEntry extends Pick<TestCase, 'status' | 'file' | 'line' | 'message' | 'flaky'> {
  event?: 'start' | 'end' | 'exit';
  path: string[];
  note?: string;
  isSuite?: boolean;
}

/** Reads the JSON lines that one of our reporters wrote from one process. */
export async function readOurReport(file: string, root: string): Promise<Reading> {
  const reading: Reading = { tests: [] };
  for await (const entry of readLines<OurEntry>(file)) {
    if (typeof entry === 'string') continue;
    const place = entry.file && relative(root, entry.file);
    if (entry.event === 'start') reading.unfinished = 'The test runner exited before it had finished.';
    else if (entry.event === 'end') reading.unfinished = undefined;
    else if (entry.event === 'exit')
      return { tests: [], unfinished: `${place} called process.exit(), which hides its results.` };
    else {
      const { status, line, note, message = note, flaky } = entry;
      const path = entry.isSuite ? [...entry.path, COULD_NOT_RUN] : entry.path;
      const suite = path.slice(0, -1).join(' › ') || undefined;
      reading.tests.push({
        name: path.at(-1) ?? '',
        suite,
        file: place,
        line,
        status,
        message,
        flaky: flaky || undefined,
      });
    }
  }
  return reading;
}

const STATUSES: Readonly<Record<string, TestCase['status']>> = {
  pass: 'passed',
  fail: 'failed',
  skip: 'skipped',
  ok: 'passed',
  failed: 'failed',
  ignored: 'skipped',
};

/** What `go test -json` printed. */
export async function readGoReport(file: string): Promise<Reading> {
  const tests: TestCase[] = [];
  const printed = new Map<string, string>();
  const running = new Set<string>();
  const ended = new Set<string>();
  let output = '';
  for await (const entry of readLines<{ Action: string; Package?: string; Test?: string; Output?: string }>(file)) {
    if (typeof entry === 'string' || entry.Action === 'build-output') {
      output = `${output}${typeof entry === 'string' ? `${entry}\n` : entry.Output}`.slice(-MESSAGE_LENGTH);
      // Before Go 1.21, a package that does not compile is reported only as text.
      const broken = typeof entry === 'string' && /^FAIL\s+(\S+) \[\w+ failed\]/.exec(entry)?.[1];
      if (broken) tests.push({ name: COULD_NOT_RUN, suite: broken, status: 'failed', message: output });
      continue;
    }
    const { Action: action, Package: suite, Test: name, Output: text } = entry;
    const key = `${suite} ${name ?? ''}`;
    const status = STATUSES[action];
    if (action === 'run') running.add(key);
    if (text && /^\s*--- /.test(text)) ended.add(key);
    if (text && !/^\s*(?:=== |--- )/.test(text))
      printed.set(key, `${printed.get(key) ?? ''}${text}`.slice(-MESSAGE_LENGTH));
    if (!status) continue;
    const message = status === 'passed' ? undefined : printed.get(key);
    // When the binary exits in mid-test, Go gives the package's result to that test.
    if (name && /^ok\s/m.test(printed.get(key) ?? '') && !ended.has(key)) continue;
    if (name) tests.push({ name, suite, status, message });
    else if (status === 'failed' && !tests.some((test) => test.suite === suite && test.status === 'failed')) {
      tests.push({ name: COULD_NOT_RUN, suite, status, message: `${output}${message ?? ''}` });
    }
    running.delete(key);
    printed.delete(key);
  }
  const [stopped] = running;
  return { tests, output, unfinished: stopped && `The tests exited in the middle of ${stopped}.` };
}

/** What `cargo test` printed, with libtest's JSON among it. */
export async function readCargoReport(file: string): Promise<Reading> {
  const tests: TestCase[] = [];
  let target = '';
  let open = 0;
  let output = '';
  for await (const entry of readLines<{ type: string; event: string; name?: string; stdout?: string }>(file)) {
    if (typeof entry === 'string') {
      output = `${output}${entry}\n`.slice(-MESSAGE_LENGTH);
      const [, binary, documented] = /^\s*(?:Running .*\/([\w-]+)-[\da-f]+\)|Doc-tests (\S+))/.exec(entry) ?? [];
      target = binary ?? documented ?? target;
    } else if (entry.type === 'suite') open += entry.event === 'started' ? 1 : -1;
    else {
      const status = STATUSES[entry.event];
      // A documentation test is named after its line, which moves with every edit above it.
      const path = (entry.name ?? '').replace(/ \(line \d+\)/, '').split('::');
      const name = path.pop() ?? '';
      if (status)
        tests.push({
          name,
          suite: [target, ...path].join('::'),
          status,
          message: entry.stdout?.slice(0, MESSAGE_LENGTH),
        });
    }
  }
  if (!target && /^error/m.test(output)) tests.push({ name: COULD_NOT_RUN, status: 'failed', message: output });
  return { tests, output, unfinished: open > 0 ? 'A test binary exited before it had finished.' : undefined };
}
