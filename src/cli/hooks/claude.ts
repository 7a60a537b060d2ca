import { type Host, textOf } from './host.js';

/** Background task types that edit files and then end. A shell or a monitor may never end and trigger another stop. */
const WORKERS = ['subagent', 'workflow'];

function isAtWork(task: unknown): boolean {
  const { type = '', status = '' } = (task ?? {}) as { type?: string; status?: string };
  return WORKERS.includes(type) && ['running', 'pending'].includes(status);
}

/** https://code.claude.com/docs/en/hooks */
export const claude: Host = {
  name: 'claude',
  title: 'Claude Code',
  read: (input) => ({
    session: textOf(input.session_id),
    cwd: textOf(input.cwd),
    project: textOf(process.env.CLAUDE_PROJECT_DIR),
    // Cursor also runs these hooks. It sends `loop_count` instead of `stop_hook_active`, and sets no loop limit.
    isFirstStop: !input.stop_hook_active && !input.loop_count,
    isPaused: [input.background_tasks].flat().some(isAtWork),
    isNewSession: input.source === 'startup',
  }),
  quiet: { code: 0 },
  block: (feedback) => ({ code: 2, stderr: feedback }),
  // Claude Code shows the user only the first line of stderr.
  tell: (message) => ({ code: 1, json: { systemMessage: message }, stderr: message }),
  settings: {
    file: '.claude/settings.json',
    events: { baseline: 'SessionStart', verify: 'Stop' },
    entry: (command, timeout) => ({ hooks: [{ type: 'command', command, timeout }] }),
    offSwitch: { path: ['disableAllHooks'], value: true },
    next: 'Start a new session of Claude Code in this folder.',
  },
};
