/**
 * Gives an agent the tools of a Model Context Protocol server.
 *
 * @module countersign/mcp
 */
import type { Client } from '@modelcontextprotocol/sdk/client/index.js';
import type { CallToolResult, Tool as McpTool } from '@modelcontextprotocol/sdk/types.js';
import type { Tool } from '../agent/tool.js';
import { invalid } from '../core/errors.js';
import { expectDuration, expectKeys, expectOption } from '../core/options.js';
import { suggestion } from '../core/text.js';

/** Which of a server's tools {@link fromMcp} takes, and how. Lists hold the server's own names. */
export interface McpOptions {
  /** Default: all of them. */
  only?: readonly string[];
  /** The tools that a person must approve each call of, or `true` for all. Default: none. */
  needsApproval?: boolean | readonly string[];
  /** Goes before each name, to tell two servers' tools apart. */
  prefix?: string;
  /** The limit for one call. Default: the SDK's, which is a minute. */
  timeoutMs?: number;
}

/**
 * Lists the tools of a server through your own connected client, which you also close. The model gets a result's text,
 * and only a note of an image or a sound. The server gets each call's `idempotencyKey` in `_meta`.
 */
export async function fromMcp(
  client: Pick<Client, 'listTools' | 'callTool'>,
  options: McpOptions = {},
): Promise<Tool[]> {
  expectOption(typeof client?.listTools === 'function', 'client', 'a connected MCP client', client);
  expectKeys('fromMcp', options, 'only needsApproval prefix timeoutMs');
  const { only, needsApproval = false, prefix = '', timeoutMs: timeout } = options;
  expectOption(only === undefined || Array.isArray(only), 'only', 'a list of names', only);
  const isRule = typeof needsApproval === 'boolean' || Array.isArray(needsApproval);
  expectOption(isRule, 'needsApproval', 'true, false or a list of names', needsApproval);
  expectDuration('timeoutMs', timeout);

  const listed = await listAll(client);
  const names = listed.map(({ name }) => name);
  // A misspelt name would leave a tool with no approval.
  for (const name of [...(only ?? []), ...(typeof needsApproval === 'boolean' ? [] : needsApproval)])
    if (!names.includes(name)) throw invalid(`The MCP server has no tool "${name}".${suggestion(name, names)}`);

  return listed
    .filter(({ name }) => only?.includes(name) ?? true)
    .map(({ name, description = '', inputSchema: { $schema: _, ...input } }) => ({
      name: `${prefix}${name}`.replace(/[^\w-]/g, '_').slice(0, 64),
      description,
      input,
      needsApproval: typeof needsApproval === 'boolean' ? needsApproval : needsApproval.includes(name),
      async run(sent, { signal, idempotencyKey }) {
        const params = { name, arguments: sent as Record<string, unknown>, _meta: { idempotencyKey } };
        const result = (await client.callTool(params, undefined, { signal, timeout })) as CallToolResult;
        if (result.isError) throw new Error(textOf(result));
        return textOf(result);
      },
    }));
}

async function listAll(client: Pick<Client, 'listTools'>): Promise<McpTool[]> {
  const tools: McpTool[] = [];
  const seen = new Set<string | undefined>();
  for (let cursor: string | undefined; !seen.has(cursor); ) {
    seen.add(cursor);
    const page = await client.listTools({ cursor });
    tools.push(...page.tools);
    cursor = page.nextCursor || undefined;
  }
  return tools;
}

function textOf({ content = [], structuredContent }: CallToolResult): string {
  const parts = content.map((part) => {
    if (part.type === 'text') return part.text;
    if (part.type === 'resource' && 'text' in part.resource) return part.resource.text;
    return part.type === 'resource_link' ? `[A link to ${part.uri}]` : `[Left out: ${part.type}, which is not text]`;
  });
  return parts.join('\n') || JSON.stringify(structuredContent ?? 'Done.');
}
