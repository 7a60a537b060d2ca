/**
 * Turns a workflow's events into OpenTelemetry spans, by the GenAI semantic conventions.
 *
 * @module countersign/otel
 */
import { createRequire } from 'node:module';
import type * as Otel from '@opentelemetry/api';
import { expectKeys } from '../core/options.js';
import { explainMissing } from '../core/peer.js';
import type { RunEvent } from '../workflow/events.js';
import type { StoredError } from '../workflow/stored-error.js';
import type { AnyWorkflow } from '../workflow/workflow.js';
import { bundledApi } from './otel-api.cjs';

/** What is traced, and where to. */
export interface TraceOptions {
  /** Default: the global provider's tracer `countersign`. */
  tracer?: Otel.Tracer;
  /** Also records replies, error messages and the summaries of verdicts, which may quote prompts and documents. */
  captureContent?: boolean;
}

interface OpenRun {
  span: Otel.Span;
  steps: Map<string, { span: Otel.Span; isCall: boolean }>;
}

/**
 * Creates a span for each execution of a run, from its start or resumption to its end or suspension. Returns a function
 * that stops tracing.
 *
 * The spans are `invoke_workflow NAME` and, under it, `invoke_agent NAME`, `execute_tool NAME` and `step`. Verdicts and
 * approvals are events on the first. They are made from stored events, so spans that a step starts itself are not
 * nested under them. The GenAI conventions are still in development, and the attributes' names will follow them.
 */
export function traceWorkflow(workflow: AnyWorkflow, options: TraceOptions = {}): () => void {
  expectKeys('traceWorkflow', options, 'tracer captureContent');
  const { trace, context, SpanStatusCode } = loadApi();
  const { tracer = trace.getTracer('countersign'), captureContent } = options;
  const content = <T>(value: T) => (captureContent ? value : undefined);
  const runs = new Map<string, OpenRun>();

  function fail(span: Otel.Span, { name, code, message }: StoredError): void {
    span
      .setAttribute('error.type', typeof code === 'string' ? code : name)
      .setStatus({ code: SpanStatusCode.ERROR, message: content(message) });
  }
  function close(id: string, status: string, at: Date): void {
    const run = runs.get(id);
    for (const { span } of run?.steps.values() ?? []) span.setAttribute('countersign.interrupted', true).end(at);
    run?.span.setAttribute('countersign.run.status', status).end(at);
    runs.delete(id);
  }

  function onEvent(event: RunEvent): void {
    const at = new Date(event.at);
    const common = { 'gen_ai.conversation.id': event.runId };
    if (event.type === 'run-started') {
      close(event.runId, 'interrupted', at);
      // Version 1.41 of the conventions names a workflow by the first of these, and later ones by the second.
      const names = { 'gen_ai.workflow.name': workflow.name, 'gen_ai.agent.name': workflow.name };
      const attributes = { ...common, ...names, 'gen_ai.operation.name': 'invoke_workflow' };
      runs.set(event.runId, {
        span: tracer.startSpan(`invoke_workflow ${workflow.name}`, { startTime: at, attributes }),
        steps: new Map(),
      });
    }
    const run = runs.get(event.runId);
    if (!run) return;
    if (event.type === 'run-failed') fail(run.span, event.error);
    if (!('path' in event)) {
      if (event.type !== 'run-started') close(event.runId, event.type.slice('run-'.length), at);
      return;
    }

    const place = { 'countersign.path': event.path };
    const step = run.steps.get(event.path);
    if (event.type === 'step-started') {
      const { agent, tool } = event;
      const operation = tool ? 'execute_tool' : 'invoke_agent';
      const attributes = {
        ...common,
        ...place,
        ...(agent && { 'gen_ai.operation.name': operation, 'gen_ai.agent.name': agent }),
        ...(tool && { 'gen_ai.tool.name': tool }),
      };
      const span = tracer.startSpan(
        agent ? `${operation} ${tool ?? agent}` : 'step',
        { startTime: at, attributes },
        trace.setSpan(context.active(), run.span),
      );
      run.steps.set(event.path, { span, isCall: agent !== undefined && !tool });
    } else if (step && (event.type === 'step-completed' || event.type === 'step-failed')) {
      const { inputTokens, outputTokens, cost } = event.usage ?? {};
      step.span.setAttributes({
        'gen_ai.usage.input_tokens': inputTokens,
        'gen_ai.usage.output_tokens': outputTokens,
        'countersign.cost': cost,
      });
      if (event.type === 'step-failed') fail(step.span, event.error);
      else if (step.isCall) step.span.setAttributes({ 'gen_ai.output.messages': content(asMessages(event.result)) });
      step.span.end(at);
      run.steps.delete(event.path);
    } else if (event.type === 'gate-checked') {
      const { status, summary } = event.verdict;
      const result = {
        'gen_ai.evaluation.name': event.gate,
        'gen_ai.evaluation.score.label': status,
        'gen_ai.evaluation.explanation': content(summary),
      };
      run.span.addEvent('gen_ai.evaluation.result', { ...place, ...result, 'countersign.attempt': event.attempt }, at);
    } else if ('approvalId' in event) {
      const decision = 'decision' in event ? event.decision.decision : undefined;
      run.span.addEvent(`countersign.${event.type}`, { ...place, 'countersign.decision': decision }, at);
    }
  }

  workflow.on('event', onEvent);
  return () => {
    workflow.off('event', onEvent);
    for (const id of runs.keys()) close(id, 'running', new Date());
  };
}

function asMessages(reply: unknown): string {
  const { text, finishReason = 'stop' } = reply as { text: string; finishReason?: string };
  return JSON.stringify([{ role: 'assistant', parts: [{ type: 'text', content: text }], finish_reason: finishReason }]);
}

function loadApi(): typeof Otel {
  try {
    return bundledApi() ?? createRequire(import.meta.url)('@opentelemetry/api');
  } catch (cause) {
    return explainMissing('@opentelemetry/api', 'Tracing')(cause);
  }
}
