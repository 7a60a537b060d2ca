import { bullets } from '../../agent/prompt.js';
import type { CodeDraft } from '../../change/draft.js';
import { type Finding, wrapGate } from '../../core/gate.js';
import { ReviewPanel } from '../../review/review-panel.js';
import type { PanelVerdict } from '../../review/verdict.js';
import type { Phase } from '../phase.js';

const FOCUS =
  "Correctness, security, and whether each acceptance criterion is really met. Look for code that special-cases the tests' inputs";

/** Questions for the reviewer, on what passing tests do not show. */
const QUESTIONS = [
  'Is the new code reachable from where users really start, or is it wired only to its tests?',
  'Which hunks and which new dependencies did nobody ask for?',
  'What old behaviour changes, and who relies on it?',
  "Are the tests' expected values right by the plan, or only what the code gives?",
];

const isRealConcern = ({ rule, severity }: Finding) => rule === 'review-concern' && severity === 'warning';

/**
 * One reviewer reads the diff. Concerns of high or medium priority send the draft back once, and any that remain are
 * recorded.
 */
export const codeReview: Phase = {
  name: 'review',
  gate(work) {
    const reviewer = { agent: work.agent('qa', 'review'), focus: FOCUS, questions: QUESTIONS };
    const panel = new ReviewPanel({ name: 'review', reviewers: [reviewer] });
    return wrapGate<CodeDraft>(panel, async (draft, context = {}) => {
      const { inputs = [], forPeople } = context;
      const concerns = [...new Set([...work.log.claims, draft.claim].flatMap((claim) => claim?.concerns ?? []))];
      const told = concerns.length > 0 ? [{ name: "the author's concerns", content: bullets(concerns) }] : [];
      const wasApproved = (verdict: unknown) => (verdict as PanelVerdict | undefined)?.outcome === 'consensus';
      const previous = wasApproved(context.previous) ? undefined : (context.previous as PanelVerdict | undefined);
      const verdict = await panel.check(draft, { ...context, previous, inputs: [...inputs, ...told] });

      const earlier = [...work.log.checks, ...(forPeople?.checks ?? [])];
      const hadFix = earlier.some(({ verdict: old }) => old.ongoing && wasApproved(old));
      if (hadFix || !wasApproved(verdict) || !verdict.findings.some(isRealConcern)) return verdict;
      const findings = verdict.findings.map(
        (each): Finding => (isRealConcern(each) ? { ...each, severity: 'error' } : each),
      );
      return { ...verdict, status: 'failed', ongoing: true, findings };
    });
  },
};
