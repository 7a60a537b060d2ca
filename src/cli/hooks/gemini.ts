import { type Host, textOf } from './host.js';

/** https://github.com/google-gemini/gemini-cli/blob/main/docs/hooks/reference.md */
export const gemini: Host = {
  name: 'gemini',
  title: 'Gemini CLI',
  // Gemini CLI resets `stop_hook_active` once the agent calls a tool, so that flag cannot identify a first stop.
  read: (input) => ({
    session: textOf(input.session_id),
    cwd: textOf(input.cwd),
    isNewSession: input.source === 'startup',
  }),
  quiet: { code: 0, json: {} },
  block: (reason) => ({ code: 0, json: { decision: 'deny', reason } }),
  // Exit code 1 adds a warning that is also shown when there is no terminal.
  tell: (systemMessage) => ({ code: 1, json: { systemMessage } }),
  settings: {
    file: '.gemini/settings.json',
    allowsComments: true,
    events: { baseline: 'SessionStart', verify: 'AfterAgent' },
    entry: (command, seconds, name) => ({
      hooks: [{ name: `countersign-${name}`, type: 'command', command, timeout: seconds * 1000 }],
    }),
    offSwitch: { path: ['hooksConfig', 'enabled'], value: false },
    next: 'Start Gemini CLI in this folder, and trust the folder.',
  },
};
