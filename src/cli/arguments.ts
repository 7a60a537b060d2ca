import { InvalidArgumentError, Option } from 'commander';
import { invalid, messageOf } from '../core/errors.js';
import { readJson } from '../core/files.js';

export function wholeNumber(text: string): number {
  if (!/^\d+$/.test(text.trim())) throw new InvalidArgumentError('Expected a whole number.');
  return Number(text);
}

export function amount(text: string): number {
  if (text.trim() === '' || !(Number(text) >= 0)) throw new InvalidArgumentError('Expected a number, 0 or more.');
  return Number(text);
}

export function repeated(text: string, before: string[] = []): string[] {
  return [...before, text];
}

export function fixAttemptsOption(description: string, byDefault: number): Option {
  return new Option('--max-fix-attempts <n>', description).argParser(wholeNumber).default(byDefault);
}

/** Parses a flag's value as JSON. `@path` reads the JSON from that file. */
export async function jsonArgument(flag: string, text = '{}'): Promise<unknown> {
  if (text.startsWith('@')) return readJson(text.slice(1));
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw invalid(`${flag} is not JSON: ${messageOf(cause)}`, { cause });
  }
}
