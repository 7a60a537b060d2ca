import type { Phase } from '../phase.js';
import { design, draftStory, failingTests, implementation, preflight, testSpec } from './authoring.js';
import { architectureCompliance, regression, staticAnalysis, testQuality } from './checking.js';
import { codeReview } from './code-review.js';

/** The phases of a story, in order. Filter it, reorder it or add to it. The commit always comes last. */
export const STORY_PHASES: readonly Phase[] = [
  preflight,
  draftStory,
  design,
  testSpec,
  failingTests,
  implementation,
  staticAnalysis,
  architectureCompliance,
  codeReview,
  testQuality,
  regression,
];
