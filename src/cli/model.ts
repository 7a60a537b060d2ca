import type { LlmClient } from '../agent/llm.js';
import { invalid } from '../core/errors.js';
import { explainMissing } from '../core/peer.js';
import { suggestion } from '../core/text.js';

function requireKey(variable: string): void {
  if (!process.env[variable]) throw invalid(`Set ${variable} to use this model.`);
}

async function openai(
  model: string,
  options: { baseURL?: string; apiKey?: string },
  checkPromptLength?: boolean,
): Promise<LlmClient> {
  const [{ OpenAI }, { fromOpenAI }] = await Promise.all([
    import('openai').catch(explainMissing('openai', 'This model')),
    import('../adapters/openai.js'),
  ]);
  return fromOpenAI(new OpenAI(options), { model, checkPromptLength });
}

const PROVIDERS: Record<string, (model: string) => Promise<LlmClient>> = {
  openai(model) {
    requireKey('OPENAI_API_KEY');
    return openai(model, {});
  },
  ollama: (model) =>
    openai(model, { baseURL: process.env.OLLAMA_BASE_URL ?? 'http://127.0.0.1:11434/v1', apiKey: 'unused' }, true),
  async anthropic(model) {
    if (!process.env.ANTHROPIC_AUTH_TOKEN) requireKey('ANTHROPIC_API_KEY');
    const { Anthropic } = await import('@anthropic-ai/sdk').catch(explainMissing('@anthropic-ai/sdk', 'This model'));
    const { fromAnthropic } = await import('../adapters/anthropic.js');
    return fromAnthropic(new Anthropic(), { model });
  },
};

/** The client for `--model provider:name`. The provider's environment variables give the API key and the base URL. */
export async function connectModel(spec: string): Promise<LlmClient> {
  const [, provider = spec, model] = /^([^:]*):(.+)$/.exec(spec) ?? [];
  const names = Object.keys(PROVIDERS);
  const connect = names.includes(provider) ? PROVIDERS[provider] : undefined;
  if (connect && model) return connect(model);
  const hint = model ? suggestion(provider, names) : '';
  throw invalid(`--model must be provider:name, with ${names.join(', ')} as the provider, but got "${spec}".${hint}`);
}
