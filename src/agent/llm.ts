import type { Activity } from '../core/step.js';
import type { Usage } from '../core/usage.js';

/** One turn of a conversation. */
export interface LlmMessage {
  role: 'user' | 'assistant';
  content: string;
  /** In an assistant's turn, the tools that it called. */
  toolCalls?: Required<ToolCall>[];
  /** In the following user turn, the result of each tool call. `content` may then be empty. */
  toolResults?: ToolOutput[];
  /** In an assistant's turn, what the client gave as its response's `providerData`. */
  providerData?: unknown;
}

/** A tool, as a model is told of it. */
export interface ToolDefinition {
  name: string;
  description: string;
  /** The JSON Schema of an object. */
  inputSchema: Record<string, unknown>;
}

/** A model's request to call a tool. */
export interface ToolCall {
  /** Default: a generated id. */
  id?: string;
  name: string;
  /** The parsed arguments, or their text where that is not JSON. */
  input: unknown;
}

/** A tool's result for the call with this `id`. */
export interface ToolOutput {
  id: string;
  name: string;
  content: string;
  isError: boolean;
}

/** Everything that a client needs for one call. Nothing carries over between calls. */
export interface LlmRequest {
  system: string;
  /** One user message, followed by any turns with tools, and by an invalid reply and its correction. */
  messages: LlmMessage[];
  /** The JSON Schema of an object that the reply must match. The prompt states it too, so a client may ignore it. */
  schema?: Record<string, unknown>;
  signal?: AbortSignal;
  /** The name of the agent that asks. */
  agent: string;
  /** Why it asks, such as `draft`, `revise` or `review`. */
  purpose: string;
  /** The directory that a coding agent works in, and what it may do there. Other clients ignore it. */
  workspace?: { dir: string; access: 'read' | 'write' };
  /** The tools that the model may call. If a client ignores them, the model answers without tools. */
  tools?: ToolDefinition[];
  /** In a workflow, the run's id and the step's path, for tracing. */
  runId?: string;
  path?: string;
  /** What is left of the run's cost budget, for a client that can stop there. */
  maxCost?: number;
  /** Call it with each piece of the reply as it arrives, for a live view. */
  onActivity?(activity: Activity): void;
}

/** Why a reply ended. Only `stop` is ever taken as an answer. */
export type FinishReason = 'stop' | 'length' | 'refusal' | 'other';

/** What a model replied. */
export interface LlmResponse {
  text: string;
  /** Default: `stop`. */
  finishReason?: FinishReason;
  usage?: Usage;
  /** The tool calls that the model requested. They are run only if the reply ended with `stop`. */
  toolCalls?: ToolCall[];
  /** JSON that the provider wants back with the tools' results, such as its signed reasoning. */
  providerData?: unknown;
}

/** A connection to a model. It should not retry: {@link Agent} does, in one place. */
export interface LlmClient {
  /** Throws {@link LlmError} for rate limits, outages and a spent quota. */
  complete(request: LlmRequest): Promise<LlmResponse>;
}
