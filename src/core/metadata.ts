import { expectOption } from './options.js';

/** What a run's creator attaches to it, such as its tenant. */
export type Metadata = Readonly<Record<string, string>>;

/** Makes the test for a filter's `metadata`. A value that is missing by mistake must not match every tenant, so it is refused. */
export function matcherFor({ metadata: wanted = {} }: { metadata?: Metadata }) {
  expectOption(typeof wanted === 'object' && wanted !== null, 'metadata', 'an object of strings', wanted);
  const entries = Object.entries(wanted);
  for (const [key, value] of entries) expectOption(typeof value === 'string', `metadata.${key}`, 'a string', value);
  return ({ metadata }: { metadata?: Metadata }) => entries.every(([key, value]) => metadata?.[key] === value);
}
