import { formatReport, QualityGate } from 'countersign';

const prd = { name: 'prd.md', content: '# PRD\n\n## Problem Statement\n\nBooking takes a phone call.\n' };
const verdict = await QualityGate.preset('prd').check(prd); // failed: it has no stories or requirements
console.log(formatReport({ name: prd.name, verdict }, 'terminal')); // or markdown, json, sarif, github
