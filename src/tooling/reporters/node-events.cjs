const { resolve } = require('node:path');
const { fileURLToPath } = require('node:url');
const { describe, record } = require('./record.cjs');

/** Starts a report, and returns the function that takes each event of node:test. */
exports.startReport = () => {
  record({ event: 'start' });
  const titles = [];
  const stderr = new Map();
  return (type, data) => {
    const file = data?.file && resolve(data.file.startsWith('file:') ? fileURLToPath(data.file) : data.file);
    if (type === 'test:stderr') stderr.set(file, `${stderr.get(file) ?? ''}${data.message}`.slice(-4000));
    if (type === 'test:start') titles.splice(data.nesting, Infinity, data.name);
    if (type !== 'test:pass' && type !== 'test:fail') return;

    const { error, type: kind } = data.details;
    const isFile = data.nesting === 0 && resolve(data.name) === file;
    const isSuite = isFile || kind === 'suite';
    // A suite is worth a line only for a failure of its own, such as a syntax error or a hook that threw.
    if (isSuite && (!error || error.failureType === 'subtestsFailed')) return;
    const note = data.todo ? 'todo' : data.expectFailure ? 'expected to fail' : undefined;
    const status = data.skip || note ? 'skipped' : error ? 'failed' : 'passed';
    const message = status !== 'failed' ? undefined : (isFile && stderr.get(file)) || describe(error.cause ?? error);
    record({
      path: isFile ? [] : [...titles.slice(0, data.nesting), data.name],
      file,
      line: data.line,
      status,
      note,
      isSuite,
      message,
    });
  };
};

// Under this name, the file is in no project's coverage.
//# sourceURL=countersign:node-events.cjs
