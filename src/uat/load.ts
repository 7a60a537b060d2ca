import { existsSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { announced } from '../core/announce.js';
import { CountersignError } from '../core/errors.js';
import { readText } from '../core/files.js';
import type { Artifact } from '../core/gate.js';
import { expectName, expectOption } from '../core/options.js';
import { checkSize } from '../document/markdown/limits.js';
import { withKind } from './classify.js';
import type { UatPlan } from './scenario.js';

export const uatPath = (epic: string) => `docs/uat/epic-${epic}-uat.md`;

/** Reads the UAT document of an epic, `docs/uat/epic-N-uat.md`, or the file of that name. */
export async function loadUat(epicOrFile: string, { dir = '.' }: { dir?: string } = {}): Promise<Artifact> {
  expectName('epicOrFile', epicOrFile);
  const isEpic = /^[\w.-]+$/.test(epicOrFile) && !/\.(?:md|markdown|txt)$/i.test(epicOrFile);
  const path = resolve(dir, isEpic ? uatPath(epicOrFile) : epicOrFile);
  const name = relative(dir, path);
  if (!existsSync(path)) throw new CountersignError('not-found', `${name} does not exist.`);
  return { name, content: await readText(path) };
}

/** The epic that a UAT document is for, if its name says so. */
export function epicOfUat(name: string): string | undefined {
  return /(?:^|\/)epic-([\w.-]+)-uat\.md$/i.exec(name)?.[1];
}

/**
 * Reads the scenarios of a UAT document, and runs nothing. The limits are those of `parseDocument`.
 *
 * Scenarios are headings such as `Scenario 2` or `UAT-007`, and table rows with a test and an expected result. Failing
 * those, they are the first that the document has of: Gherkin, checklist items with ids, numbered sections, sections
 * with steps, numbered lists, and sections with checklists. Struck-out ones are left out.
 */
export async function parseUat(text: string, { name = 'The document' }: { name?: string } = {}): Promise<UatPlan> {
  expectOption(typeof text === 'string', 'text', 'a string', text);
  checkSize(text, name);
  const { readUat } = await announced(import('./read/read.js'));
  const { scenarios, service } = readUat(text, name);
  return { name, scenarios: scenarios.map((scenario) => withKind(scenario, {}, service?.url)), service };
}
