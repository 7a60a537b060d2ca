import shared from './record.cjs';

const { describe, record } = shared;

/** Vitest's JUnit reporter shows a test marked `fails` as a plain pass, so we read the tasks. */
function* entriesOf(task, file, path) {
  const { mode, result, tasks } = task;
  const message = result?.errors?.map(describe).join('\n\n');
  if (tasks) {
    if (message) yield { path, file, status: 'failed', isSuite: true, message };
    for (const child of tasks) yield* entriesOf(child, file, [...path, child.name]);
    return;
  }
  const note = task.fails ? 'expected to fail' : mode === 'todo' ? 'todo' : undefined;
  const status = result?.state === 'fail' ? 'failed' : result?.state === 'pass' && !note ? 'passed' : 'skipped';
  const flaky = status === 'passed' && result.retryCount > 0;
  yield { path, file, status, note, flaky, message: status === 'failed' ? message : undefined };
}

export default class Reporter {
  #hasReported = false;

  /** Vitest 3 and later. */
  onTestRunEnd(modules, errors) {
    this.onFinished(
      modules.map(({ task }) => task),
      errors,
    );
  }

  /** Vitest 3 and earlier. */
  onFinished(files = [], errors = []) {
    if (this.#hasReported) return;
    this.#hasReported = true;
    for (const file of files)
      record(...entriesOf(file, file.filepath, file.projectName ? [`[${file.projectName}]`] : []));
    for (const error of errors)
      record({ path: ['an error outside any test'], status: 'failed', message: describe(error) });
    record({ event: 'end' });
  }
}

// Under this name, the file is in no project's coverage.
//# sourceURL=countersign:vitest.mjs
