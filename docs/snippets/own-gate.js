import { revise } from 'countersign';

/** @type {import('countersign').Gate} */
const short = {
  name: 'short',
  async check({ content }) {
    if (content.length <= 20) return { status: 'passed', findings: [] };
    return { status: 'failed', findings: [{ rule: 'too-long', severity: 'error', message: 'Over 20 characters.' }] };
  },
};

const { accepted, subject } = await revise({
  gates: [short],
  author: {
    name: 'writer',
    write: ({ feedback }) => ({ name: 'slogan.txt', content: feedback ? 'Climb on' : 'Climb on, and keep climbing' }),
  },
});
console.log(accepted, subject?.content);
