import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { paragraphs } from '../../agent/prompt.js';
import { readTextIfPresent } from '../../core/files.js';
import { enforceable, usageOf } from '../provider-options.js';
import { ACCOUNTS } from './accounts.js';
import { type Call, type Driver, unfinished } from './driver.js';
import { inJsonLines, usingTool } from './json-lines.js';

interface Event {
  type?: string;
  message?: string;
  error?: { message?: string };
  item?: {
    type?: string;
    text?: string;
    command?: string;
    tool?: string;
    query?: string;
    changes?: { path: string }[];
  };
  usage?: Partial<Record<`${'input' | 'cached_input' | 'cache_write_input' | 'output'}_tokens`, number>>;
}

const NO_NETWORK =
  'Your sandbox has no network, so you cannot install or download anything. If the work needs a package that is not installed, report that you are blocked, and name it.';

export const codex: Driver = {
  name: 'codex',
  account: ACCOUNTS.codex,
  login: 'Run `codex login`, or set CODEX_API_KEY.',

  async open(call) {
    const { write, bypass, network, isConfined, model, tempDir } = call;
    const schema = call.schema && enforceable(call.schema);
    const [schemaFile, replyFile] = [join(tempDir, 'schema.json'), join(tempDir, 'reply')];
    if (schema) await writeFile(schemaFile, JSON.stringify(schema));
    let [turn, error, message]: (Event | undefined)[] = [];
    function hear(event: Event): boolean {
      const { type, item } = event;
      if (type === 'error') error = event;
      if (type === 'item.completed' && item?.type === 'agent_message') message = event;
      if (item) reportOn(event, call);
      if (type === 'turn.completed' || type === 'turn.failed') turn = event;
      return turn !== undefined;
    }
    return {
      // With no prompt among its arguments, Codex reads one from stdin.
      args: [
        ...['exec', '--json', '--skip-git-repo-check', '--output-last-message', replyFile],
        ...(bypass
          ? ['--dangerously-bypass-approvals-and-sandbox']
          : ['--sandbox', isConfined ? 'danger-full-access' : write ? 'workspace-write' : 'read-only']),
        ...(network ? ['--config', 'sandbox_workspace_write.network_access=true'] : []),
        ...(model ? ['--model', model] : []),
        ...(schema ? ['--output-schema', schemaFile] : []),
      ],
      talk: inJsonLines(paragraphs(call.prompt, write && !bypass && !network && !isConfined && NO_NETWORK), hear),
      async outcome(ending) {
        const { input_tokens: input, cached_input_tokens: cacheRead, output_tokens: output } = turn?.usage ?? {};
        const usage = usageOf(
          { input, cacheRead, cacheWrite: turn?.usage?.cache_write_input_tokens, output },
          call.pricing,
        );
        if (turn?.type === 'turn.completed')
          return {
            text: (await readTextIfPresent(replyFile)) || (message?.item?.text ?? ''),
            finishReason: 'stop',
            usage,
          };
        // Codex also reports errors that it recovers from, such as a reconnection, so only the last error counts.
        const failure = turn?.error?.message ?? error?.message;
        return failure ? { failure, usage, isUnreported: !turn } : unfinished(ending);
      },
    };
  },
};

function reportOn({ type, item = {} }: Event, { report }: Call): void {
  if (type === 'item.completed' && item.type === 'agent_message') report({ kind: 'text', text: `${item.text}\n` });
  if (type === 'item.completed' && item.changes)
    report(usingTool('edit', { path: item.changes.map(({ path }) => path).join(' ') }));
  if (type === 'item.started' && (item.command ?? item.tool ?? item.query))
    report(usingTool(item.tool ?? (item.command ? 'run' : 'search'), item));
}
