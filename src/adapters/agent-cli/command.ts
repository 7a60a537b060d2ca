import { accountFor } from './accounts.js';
import type { Driver } from './driver.js';

const NEAR_OUTPUT_LIMIT = 100_000;
/** The marker that `runCommand` inserts where it cut the middle out of a long output. */
const GAP = /^\[\d+ bytes left out\]/m;

/** Driver defaults for an unknown program and provider. Its command line may hold a secret, so messages omit it. */
export const ANY_PROGRAM = {
  name: 'The agent command',
  login:
    "Log in to the agent, and allow its credentials in the sandbox. It gets only the keys and logins that you name, as in `agents: { command: { sandbox: { env: ['MY_API_KEY'] } } }`.",
};

export function shellCommand(line: string): Driver {
  return {
    ...ANY_PROGRAM,
    line: line.trim(),
    account: accountFor(line),
    isQuiet: true,
    open: ({ prompt }) => ({
      args: [],
      talk: (_stdout, stdin) => new Promise(() => stdin.end(prompt)),
      outcome({ exitCode, stdout, stderr }) {
        if (exitCode !== 0) return { failure: stderr.trim() || stdout.slice(-2000), isUnreported: true };
        const cut = stdout.length > NEAR_OUTPUT_LIMIT && GAP.test(stdout);
        return { text: stdout, finishReason: cut ? 'length' : 'stop' };
      },
    }),
  };
}
