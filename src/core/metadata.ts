import { expectOption } from './options.js';

/** Key-value pairs that a run's creator attaches to it, such as its tenant. */
export type Metadata = Readonly<Record<string, string>>;

/**
 * Returns a predicate for a filter's `metadata`. An `undefined` value throws, so that it cannot match every tenant by
 * mistake.
 */
export function matcherFor({ metadata: wanted = {} }: { metadata?: Metadata }) {
  expectOption(typeof wanted === 'object' && wanted !== null, 'metadata', 'an object of strings', wanted);
  const entries = Object.entries(wanted);
  for (const [key, value] of entries) expectOption(typeof value === 'string', `metadata.${key}`, 'a string', value);
  return ({ metadata }: { metadata?: Metadata }) => entries.every(([key, value]) => metadata?.[key] === value);
}
