import { invalid } from '../../core/errors.js';
import { excerpt } from '../../core/text.js';
import type { UatService, WrittenScenario } from '../scenario.js';
import { type Block, codeIn, LABEL, readBlocks } from './blocks.js';
import { findScenarios } from './find-scenarios.js';
import { readSteps } from './steps.js';

export function readUat(text: string, name: string): { scenarios: WrittenScenario[]; service: UatService | undefined } {
  const blocks = readBlocks(text, name);
  const scenarios = findScenarios(blocks).map(({ id, title, line, body }, index) => ({
    id: id ?? String(index + 1),
    title: excerpt(title, 120),
    line,
    ...readSteps(body),
  }));
  return { scenarios, service: readService(blocks, name, scenarios[0]?.line ?? Infinity) };
}

/** Reads the service from "Service: `npm start`" and "Ready: `http://…`" lines above the first scenario. */
function readService(blocks: readonly Block[], name: string, before: number): UatService | undefined {
  const stated = (wanted: RegExp) =>
    blocks.flatMap((block) => {
      const [, label = '', value = ''] = (block.kind === 'text' && block.line < before && LABEL.exec(block.text)) || [];
      return wanted.test(label) ? { line: block.line, value } : [];
    })[0];
  const service = stated(/^service$/i);
  const command = service?.value.startsWith('`') && codeIn(service.value)[0]?.code;
  if (!service || !command) return undefined;
  const url = /https?:\/\/[^\s`>]+/.exec(stated(/^ready\b/i)?.value ?? service.value)?.[0];
  if (!url)
    throw invalid(
      `${name}:${service.line} declares a service. Add a line such as "Ready: http://127.0.0.1:3000/health".`,
    );
  return { command, url };
}
