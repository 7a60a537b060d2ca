import { posix } from 'node:path';
import type { Artifact } from '../core/gate.js';
import { parseDocument } from '../document/parse-document.js';
import { detectPreset } from '../quality/presets.js';
import { conventionsAmong, findDepartures } from './conventions.js';
import { type Experience, type ExperienceWork, typeOfWork } from './experience.js';
import type { PatternStore } from './pattern-store.js';
import type { Reading } from './record.js';

/** Parses a run's work, and notes whether it kept to the conventions that the project has so far. */
export async function readWork(collection: PatternStore, work: ExperienceWork): Promise<Reading> {
  const { name, content } = work;
  // A document that exceeds the parser's limits still counts as work.
  const document = content ? await parseDocument(content).catch(() => undefined) : undefined;
  if (!content || !document) return { work };
  const type = typeOfWork(work);
  const { patterns, profile } = await collection.advisable(type);
  const conventions = conventionsAmong(patterns);
  const departures = findDepartures({ name, content }, document, type, conventions, profile);
  return { work, document, followedConventions: conventions.length > 0 ? departures.length === 0 : undefined };
}

/** Parses a project's existing document, as if a completed run had made it. */
export async function readSample({ name, content, type: given }: Artifact) {
  const document = await parseDocument(content, { name });
  const preset = detectPreset(name, document);
  // `detectPreset` falls back to `prd`, so require the name or the title to say so. Otherwise a README would be a PRD.
  const type =
    given ?? (preset === 'prd' && !/prd|product req/i.test(`${name} ${document.title}`) ? 'document' : preset);
  const work = { name, type, content };
  const experience: Experience = {
    id: `document ${posix.basename(name)} ${document.title}`,
    outcome: 'completed',
    work: [work],
  };
  return { type, experience, reading: { work, document } };
}
