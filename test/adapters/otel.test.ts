import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { Agent } from 'countersign';
import { traceWorkflow } from 'countersign/otel';
import { ScriptedLlm } from 'countersign/testing';
import { expect, test } from 'vitest';
import { gate, setUp } from '../support/workflows.js';

async function traced(options = {}) {
  const exporter = new InMemorySpanExporter();
  const tracer = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).getTracer('test');
  const llm = new ScriptedLlm({ pm: { text: 'SECRET reply', usage: { inputTokens: 7, outputTokens: 3, cost: 0.5 } } });
  const { workflow, answer } = setUp(async (ctx) => {
    const gates = [gate('style', () => ({ status: 'passed', summary: 'SECRET summary', findings: [] }))];
    const subject = await ctx.produce('a.md', { author: new Agent({ name: 'pm', llm }), task: 'SECRET task', gates });
    await ctx.approval('go', { summary: 'SECRET question', subject });
    await ctx.step('publish', () => Promise.reject(new TypeError('SECRET error')));
  });
  const stop = traceWorkflow(workflow, { tracer, ...options });
  await workflow.start(undefined, { id: 'run' });
  await answer('approved', { notes: 'SECRET notes' });
  stop();
  await workflow.resume('run');
  const spans = exporter.getFinishedSpans();
  return {
    spans,
    text: JSON.stringify(spans.map(({ name, attributes, events, status }) => [name, attributes, events, status])),
  };
}

test('each stretch of a run is a span, with its calls and steps under it, and no text of the work', async () => {
  const { spans, text } = await traced();
  expect(spans).toMatchObject([
    {
      name: 'invoke_agent pm',
      attributes: {
        'gen_ai.operation.name': 'invoke_agent',
        'gen_ai.agent.name': 'pm',
        'gen_ai.usage.input_tokens': 7,
        'gen_ai.usage.output_tokens': 3,
      },
      parentSpanContext: { spanId: spans[1].spanContext().spanId },
    },
    {
      name: 'invoke_workflow test',
      attributes: { 'gen_ai.conversation.id': 'run', 'countersign.run.status': 'suspended' },
      events: [
        { name: 'gen_ai.evaluation.result', attributes: { 'gen_ai.evaluation.score.label': 'passed' } },
        { name: 'countersign.approval-requested' },
      ],
    },
    { name: 'step', attributes: { 'countersign.path': 'publish', 'error.type': 'TypeError' }, status: { code: 2 } },
    { name: 'invoke_workflow test', attributes: { 'countersign.run.status': 'failed' }, status: { code: 2 } },
  ]);
  expect(text).not.toContain('SECRET');
});

test('content is recorded when it is asked for', async () => {
  expect((await traced({ captureContent: true })).text).toMatch(/SECRET reply.*SECRET summary.*SECRET error/);
});
