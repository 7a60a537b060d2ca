import type { LlmClient } from '../agent/llm.js';
import type { Notifier } from '../approval/notification.js';
import { readText } from '../core/files.js';
import { expectKeys } from '../core/options.js';
import type { Logger } from '../core/warn.js';
import type { QualityGate } from '../quality/quality-gate.js';
import type { Rule } from '../quality/rule.js';
import type { Store } from '../store/store.js';
import type { RunMemory } from '../workflow/run-memory.js';
import type { Workflow } from '../workflow/workflow.js';

/** The contents of files, by name. */
export type Files = Record<string, string>;

/** What a definition needs in order to run. */
export interface WorkflowParts {
  /** One client, or a function that picks one by the agent's name. */
  llm: LlmClient | ((agent: string) => LlmClient);
  store: Store;
  /** Used if the file says `memory: true`. Default: a memory on the same store. */
  memory?: RunMemory;
  notify?: Notifier;
  /** Receives the workflow's warnings. */
  logger?: Logger;
}

/** A checked YAML file of workflow steps and quality gates. */
export interface Definition {
  /** The file's `name`, or else its base name. */
  name: string;
  /** The files that steps depend on and no step writes. They are the workflow's input. */
  inputs: string[];
  /** The keys under `quality_gates`. */
  gateNames: string[];
  /** One of the file's gates, or a preset. */
  gate(name: string): QualityGate;
  /** The steps as an ordinary workflow, from the input files to the files that it writes. */
  workflow(parts: WorkflowParts): Workflow<Record<string, string>, Record<string, string>>;
}

/**
 * Loads a YAML file. An error names the file, the line and the nearest valid key. `rules` are custom quality rules,
 * which the file may refer to by id.
 */
export async function loadDefinition(file: string, options: { rules?: readonly Rule[] } = {}): Promise<Definition> {
  expectKeys('loadDefinition', options, 'rules');
  const { rules = [] } = options;
  const [text, { readDefinition }] = await Promise.all([readText(file), import('./read.js')]);
  return readDefinition(file, text, rules);
}
