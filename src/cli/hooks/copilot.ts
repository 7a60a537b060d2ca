import { type Host, textOf } from './host.js';

/** https://docs.github.com/en/copilot/reference/hooks-reference */
export const copilot: Host = {
  name: 'copilot',
  title: 'Copilot',
  read: (input) => ({
    // The fields are camelCase or snake_case, depending on how the settings spell the event's name.
    session: textOf(input.sessionId ?? input.session_id),
    cwd: textOf(input.cwd),
    isFirstStop: input.stop_hook_active === false,
    isNewSession: input.source === 'startup' || input.source === 'new',
    isFromEditor: Boolean(input.hookEventName ?? input.hook_event_name) && !input.stop_reason,
  }),
  quiet: { code: 0, json: {} },
  // Exit code 2 blocks in VS Code. In the CLI it only shows stderr, while other failures just reach the log.
  block: (reason, { isFromEditor }) =>
    isFromEditor ? { code: 2, stderr: reason } : { code: 0, json: { decision: 'block', reason } },
  tell: (message, { isFromEditor }) =>
    isFromEditor ? { code: 0, json: { systemMessage: message } } : { code: 2, stderr: message },
  safeToTell: 'stopReason',
  settings: {
    file: '.github/hooks/countersign.json',
    isAtRoot: true,
    version: 1,
    events: { baseline: 'sessionStart', verify: 'agentStop' },
    entry: (bash, timeoutSec) => ({ type: 'command', bash, cwd: '.', timeoutSec }),
    offSwitch: { path: ['disableAllHooks'], value: true },
    next: 'Start a new session of Copilot CLI here. The cloud agent needs the file on the default branch.',
  },
};
