// Shared by the reporters, which run inside the project's own test runner. Each process writes one file of JSON lines.
const { appendFileSync } = require('node:fs');
const { join } = require('node:path');

// The preload takes the variable away, so that runners which the tests themselves start are not counted.
const FOLDER = Symbol.for('countersign.reports');
process[FOLDER] ??= process.env.COUNTERSIGN_REPORTS;
const MESSAGE_LENGTH = 8000;

exports.ADDED_ARGUMENTS = Symbol.for('countersign.arguments');

exports.claim = () => {
  delete process.env.COUNTERSIGN_REPORTS;
};

exports.record = (...entries) => {
  if (!process[FOLDER]) return;
  const lines = entries.map(
    (entry) => `${JSON.stringify({ ...entry, message: entry.message?.slice(0, MESSAGE_LENGTH) })}\n`,
  );
  appendFileSync(join(process[FOLDER], `${process.pid}.jsonl`), lines.join(''));
};

exports.describe = (error, diff = error?.diff) => {
  const message = String(error?.message ?? error);
  const frames = String(error?.stack ?? '')
    .split('\n')
    .filter((line) => /^\s+at /.test(line) && !/node_modules|node:/.test(line));
  return [message, diff, ...frames.slice(0, 5)].filter(Boolean).join('\n');
};

// Under this name, the file is in no project's coverage.
//# sourceURL=countersign:record.cjs
