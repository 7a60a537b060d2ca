/** @type {import('countersign').Config} */
export default {
  sandbox: { read: ['~/datasets'], write: ['/srv/test-uploads'], env: ['DATABASE_URL'] },
  checkout: { carry: ['.env.test'] }, // ignored files to copy in
  agents: { command: { sandbox: { env: ['OPENAI_API_KEY'] } } }, // for that agent, and not for the tests
};
