import { posix } from 'node:path';
import { isMap, parseDocument } from 'yaml';
import { z } from 'zod';
import { invalid, messageOf } from '../../core/errors.js';

const maybe = <T extends z.ZodType>(schema: T) =>
  z.preprocess((value) => (value === '' || value === null ? undefined : value), schema.optional());
const count = maybe(z.coerce.number());
const text = maybe(z.coerce.string());
const list = <T extends z.ZodType>(item: T) => z.preprocess((value) => value ?? [], z.array(item));
const usage = maybe(z.object({ calls: count, input_tokens: count, output_tokens: count, cost: count }));
const waivers = list(z.object({ by: text, rule: text, reason: text }));

/** Our own metrics, and what `epic-execute.sh` and `uat-validate.sh` wrote. Every key may be missing. */
const schema = z.object({
  epic_name: text,
  run_id: text,
  execution: maybe(z.object({ start_time: text, end_time: text, duration_seconds: count })),
  stories: maybe(z.object({ total: count, completed: count, failed: count, skipped: count })),
  fix_loop: maybe(z.object({ total_fix_attempts: count })),
  validation: maybe(
    z.object({
      run_id: text,
      gate_executed: maybe(z.boolean()),
      gate_status: text,
      gate_mode: text,
      fix_attempts: count,
      scenarios_passed: count,
      scenarios_failed: count,
      scenarios_total: count,
      results: maybe(z.object({ passed: count, failed: count })),
      start_time: text,
      end_time: text,
      usage,
      open: list(z.object({ scenario: text, status: text, reason: text })),
      fixes: list(z.object({ attempt: count, outcome: text, commit: text, reason: text, waivers })),
    }),
  ),
  issues: list(
    z.preprocess(
      (issue) => (typeof issue === 'string' ? { message: issue } : issue),
      z.object({ story: text, message: text }),
    ),
  ),
  usage,
  false_claims_caught: count,
  regressions_caught: count,
  traceability: maybe(z.union([z.literal('skipped'), z.object({ criteria: count, covered: count })])),
  story_details: list(
    z.object({
      story: text,
      status: text,
      commit: text,
      fix_attempts: count,
      fix_attempt: count,
      outcome: text,
      files_changed: count,
      tests_added: count,
      skipped_phases: list(z.string()),
      waivers,
    }),
  ),
});

export type EpicMetrics = z.infer<typeof schema>;

export const metricsPath = (records: string, epic: string) => posix.join(records, `metrics/epic-${epic}-metrics.yaml`);

/** Allows duplicate keys, of which the last counts: the shell scripts sometimes appended a second `validation`. */
function parse(source: string, file: string) {
  const document = parseDocument(source, { uniqueKeys: false });
  const [error] = document.errors;
  if (error) throw invalid(`${file}:${error.linePos?.[0].line}: ${error.message.split('\n')[0]}`);
  try {
    document.toJS();
  } catch (cause) {
    // YAML aliases are resolved only by `toJS`, so a bad alias is not in `document.errors`.
    throw invalid(`${file}: ${messageOf(cause)}`, { cause });
  }
  if (document.contents && !isMap(document.contents)) throw invalid(`${file} holds no metrics.`);
  return document;
}

export function readMetrics(source: string, file: string): EpicMetrics {
  const { data, error } = schema.safeParse(parse(source, file).toJS() ?? {});
  if (error) throw invalid(`${file}: ${error.issues[0]?.path.join('.')}: ${error.issues[0]?.message}`);
  return data;
}

/** The unmodified `story_details` entries of completed stories. Empty if the file cannot be parsed. */
export function completedStories(source: string): { story?: unknown }[] {
  const document = parseDocument(source, { uniqueKeys: false });
  const details = document.errors.length === 0 && document.toJS()?.story_details;
  return Array.isArray(details) ? details.filter((each) => each?.status === 'completed') : [];
}

/** Replaces `validation`, and keeps every other key and comment. */
export function withValidation(source: string, file: string, validation: object): string {
  const document = parse(source, file);
  while (document.delete('validation'));
  document.set('validation', validation);
  return document.toString();
}
