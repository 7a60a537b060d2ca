import { type Host, textOf } from './host.js';

/** https://cursor.com/docs/hooks */
export const cursor: Host = {
  name: 'cursor',
  title: 'Cursor',
  read(input) {
    const roots = [input.workspace_roots].flat().flatMap((root) => textOf(root) ?? []);
    return {
      session: textOf(input.conversation_id),
      // A project's hooks run in that project's root, so the cwd identifies it in a multi-root workspace.
      cwd: roots.length > 1 ? process.cwd() : roots[0],
      isFirstStop: input.loop_count === 0,
      isCutShort: input.status === 'aborted' || input.status === 'error',
      isNewSession: true,
    };
  },
  quiet: { code: 0, json: {} },
  block: (feedback) => ({ code: 0, json: { followup_message: feedback } }),
  // A stop hook can show a message only as a follow-up in the chat.
  tell: (message) => ({
    code: 0,
    json: { followup_message: `${message} Tell the user this, change nothing, and stop.` },
  }),
  tellAtStart: (message) => ({ code: 1, stderr: message }),
  relays: true,
  safeToTell: 'loop_count.: *0',
  startsAtOnce: true,
  settings: {
    file: '.cursor/hooks.json',
    version: 1,
    events: { baseline: 'sessionStart', verify: 'stop' },
    // Cursor's default limit of five follow-ups would drop the final message that the work has not passed.
    entry: (command, timeout, name) => ({ command, timeout, ...(name === 'verify' && { loop_limit: null }) }),
    next: 'Open this folder in Cursor as a trusted workspace, and start a new chat.',
  },
};
