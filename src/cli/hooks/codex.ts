import { type Host, textOf } from './host.js';

/**
 * https://developers.openai.com/codex/hooks
 *
 * `tell` also ends the turn for the user's other stop hooks.
 */
export const codex: Host = {
  name: 'codex',
  title: 'Codex',
  read: (input) => ({
    session: textOf(input.session_id),
    cwd: textOf(input.cwd),
    isFirstStop: input.stop_hook_active === false,
    isNewSession: input.source === 'startup',
  }),
  quiet: { code: 0, json: {} },
  block: (reason) => ({ code: 0, json: { decision: 'block', reason } }),
  // Codex drops a failed hook's output. `codex exec` shows only a status, so `continue: false` marks the failure.
  tell: (systemMessage) => ({
    code: 0,
    json: { continue: false, stopReason: 'The work has not passed.', systemMessage },
  }),
  tellAtStart: (systemMessage) => ({ code: 0, json: { systemMessage } }),
  settings: {
    file: '.codex/hooks.json',
    events: { baseline: 'SessionStart', verify: 'Stop' },
    entry: (command, timeout) => ({ hooks: [{ type: 'command', command, timeout }] }),
    next: 'Start Codex here, trust the project, and trust both hooks with /hooks. Until then it skips them.',
  },
};
