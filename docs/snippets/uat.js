import { UatGate } from 'countersign/delivery';

const content = '## Scenario 1: Greets\n\nRun `echo Hello`\n\nExpected output: `Hello`';
const verdict = await new UatGate({ document: { name: 'uat.md', content } }).check('.');
console.log(verdict.status, verdict.summary);
