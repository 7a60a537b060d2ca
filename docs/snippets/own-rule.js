import { QualityGate } from 'countersign';

/** @type {import('countersign').Rule} */
const hasOwner = {
  id: 'has-owner',
  severity: 'error',
  check: (document) => (document.metadata.author ? [] : [{ message: 'Nobody owns this.', fix: 'Add "Owner: …".' }]),
};
export const gate = QualityGate.preset('prd', {
  validators: [{ type: 'compliance', rules: [hasOwner, { 'section-exists': 'Risks' }] }],
  severity: { 'vague-wording': 'off' },
});
