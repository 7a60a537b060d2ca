import { ToolingGate } from 'countersign';

const tooling = new ToolingGate({ prove: true });
const gate = tooling.against(await tooling.baseline('.', { base: 'main' }));
const { status, findings, tests } = await gate.check('.');
console.log(status, findings, tests.length);
