/** The fields that we read from the message types of Claude's SDK. */
export interface ClaudeEvent {
  type?: string;
  subtype?: string;
  is_error?: boolean;
  result?: string;
  errors?: string[];
  error?: string;
  aborted?: boolean;
  api_error_status?: number | null;
  stop_reason?: string | null;
  terminal_reason?: string;
  structured_output?: unknown;
  origin?: { kind: string };
  parent_tool_use_id?: string | null;
  total_cost_usd?: number;
  usage?: Partial<
    Record<`${'total' | 'input' | 'output' | 'cache_read_input' | 'cache_creation_input'}_tokens`, number>
  >;
  modelUsage?: Record<string, Record<`${'input' | 'output' | 'cacheReadInput' | 'cacheCreationInput'}Tokens`, number>>;
  rate_limit_info?: Limit;
  usage_limit?: { resets_at: number };
  message?: { content: readonly { type: string; text?: string; name?: string; input?: unknown }[] };
  tasks?: readonly Task[];
  task_id?: string;
  task_type?: string;
  is_backgrounded?: boolean;
  ambient?: boolean;
}

type Task = Pick<ClaudeEvent, 'task_id' | 'task_type' | 'ambient'>;

export interface Limit {
  status: string;
  resetsAt?: number;
  overageStatus?: string;
  overageResetsAt?: number;
  isUsingOverage?: boolean;
  overageInUse?: boolean;
}

/** The task types that finish by themselves. A command or a monitor may be a server, which never finishes. */
const ENDING = ['local_agent', 'local_workflow', 'remote_agent', 'mcp_task'];

/** What Claude has printed so far. With work in the background, one prompt gets several turns, each with a result. */
export class ClaudeStream {
  /** The event that ends the call, unless another turn follows. */
  ending: ClaudeEvent | undefined;
  /** The latest result event, which has the usage of the whole call. */
  lastResult: ClaudeEvent | undefined;
  /** The main agent's latest message, which says why a request failed. */
  lastMessage: ClaudeEvent | undefined;
  limit: Limit | undefined;
  usedBackground = false;
  #tasks: readonly Task[] = [];

  hear(event: ClaudeEvent): void {
    const { type, subtype } = event;
    if (type === 'system') this.#track(event);
    if (type === 'rate_limit_event') this.limit = event.rate_limit_info;
    if (type === 'result') this.lastResult = event;
    if (this.ending && (this.ending.usage_limit || !this.usedBackground)) return;

    const isMainMessage = type === 'assistant' && !event.parent_tool_use_id;
    if (isMainMessage) this.lastMessage = event;
    if (isMainMessage || subtype === 'init') this.ending = undefined;
    // End the call here, or Claude would sleep until the limit resets.
    if (subtype === 'api_retry' && event.usage_limit) this.ending = event;
    if (type === 'result') this.ending = this.#answers(event) ? event : undefined;
  }

  #answers({ is_error: isError, origin }: ClaudeEvent): boolean {
    // A task that this call did not start also gets a turn when it ends.
    if (!this.usedBackground) return origin?.kind !== 'task-notification';
    return isError || !this.#tasks.some(({ task_type: type = '' }) => ENDING.includes(type));
  }

  #track(event: ClaudeEvent): void {
    const { subtype, task_id: id, tasks = [] } = event;
    if (subtype === 'background_tasks_changed') this.#tasks = tasks.filter(({ ambient }) => !ambient);
    if (subtype === 'task_started' && event.is_backgrounded && !event.ambient) this.#tasks = [...this.#tasks, event];
    if (subtype === 'task_notification') this.#tasks = this.#tasks.filter((task) => task.task_id !== id);
    this.usedBackground ||= this.#tasks.length > 0;
  }
}
