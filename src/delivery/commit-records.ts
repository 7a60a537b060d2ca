import { join } from 'node:path';
import type { Checkout } from '../checkout/checkout.js';
import { commitFiles } from '../checkout/commit.js';
import { writeText } from '../core/files.js';
import type { Artifact } from '../core/gate.js';
import type { WorkflowContext } from '../workflow/context.js';

const RECORD =
  /(?:^|\/)(?:metrics\/epic-[\w.-]+-metrics\.yaml|epic-[\w.-]+-decisions\.md|uat-fixes\/[\w.-]+-fix-context-\d+\.md|chain-plan\.yaml|chain-execution-report\.md)$/;

/**
 * Whether a file is named like the records that a stopped run leaves uncommitted, and so is no reason to refuse a
 * checkout. It is still treated as the user's, unless a run writes that very path.
 */
export function isRecord(path: string): boolean {
  return RECORD.test(path);
}

/** Commits the files that `write` names, and no others, once for each scope. */
export function commitRecords(
  { dir, ref: branch }: Checkout,
  { runId, path }: Pick<WorkflowContext, 'runId' | 'path'>,
  message: string,
  write: () => Promise<readonly string[]>,
): Promise<void> {
  return commitFiles(dir, { branch, step: `${runId}/${path}/records`, message }, write);
}

/** Resolves to their paths. */
export async function writeFiles(dir: string, files: readonly Artifact[]): Promise<string[]> {
  for (const { name, content } of files) await writeText(join(dir, name), content);
  return files.map(({ name }) => name);
}
