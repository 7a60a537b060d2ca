import { expectKeys, expectOption } from '../core/options.js';
import type { Usage } from '../core/usage.js';

/** What a million tokens cost, in the currency of your budgets. */
export interface Pricing {
  inputPerMillion: number;
  outputPerMillion: number;
  /** For input read from the provider's cache. Default: the input price. */
  cachedInputPerMillion?: number;
  /**
   * For input written to the provider's cache. Give the price of the cache lifetime that you use. Default: the input
   * price.
   */
  cacheWritePerMillion?: number;
}

/**
 * What every model adapter accepts. Adapters turn the SDK's retries off, since the agent retries. They throw an
 * `LlmError` with the SDK's error as its `cause`: `rate-limit` for a 429; `unavailable` for 408, 409, 5xx, no
 * connection or a broken reply; `quota` for 402 or spent credit; and `request` for any other 4xx or a prompt that is
 * too long.
 */
export interface ProviderOptions<Params> {
  /** Without it, usage has tokens but no cost. */
  pricing?: Pricing;
  /**
   * Whether the provider is asked to enforce a reply's schema. The prompt states it either way. Turn it off for a
   * server that refuses schemas. Objects with required fields, arrays, enums and unions are enforced, and by Anthropic
   * also up to 12 optional fields. For other schemas, such as records, tuples, and recursive or large ones,
   * `fromOpenAI` uses JSON mode, and the other adapters rely on the prompt. Default: true.
   */
  structuredOutput?: boolean;
  /** More parameters for each request, under the SDK's own names. */
  params?: Params;
}

/** `reserved` lists the parameters that the adapter sets itself, and `own` its other options. */
export function checkProviderOptions(options: ProviderOptions<object>, reserved: readonly string[], own = ''): void {
  expectOption(isObject(options), 'options', 'an object', options);
  expectKeys("A model's adapter", options, `pricing structuredOutput params ${own}`.trim());
  const { pricing, structuredOutput = true, params = {} } = options as ProviderOptions<object>;
  expectOption(typeof structuredOutput === 'boolean', 'structuredOutput', 'true or false', structuredOutput);
  expectOption(isObject(params), 'params', 'an object', params);
  for (const name of reserved) {
    expectOption(params[name] === undefined, `params.${name}`, 'left to the adapter', params[name]);
  }
  if (pricing === undefined) return;
  expectOption(isObject(pricing), 'pricing', 'an object', pricing);
  expectKeys('`pricing`', pricing, Object.keys(withDefaults(pricing)).join(' '));
  for (const [name, price] of Object.entries(withDefaults(pricing))) {
    expectOption(Number.isFinite(price) && price >= 0, `pricing.${name}`, 'a number, 0 or more', price);
  }
}

function withDefaults(pricing: Pricing): Required<Pricing> {
  const { inputPerMillion, outputPerMillion } = pricing;
  const { cachedInputPerMillion = inputPerMillion, cacheWritePerMillion = inputPerMillion } = pricing;
  return { inputPerMillion, outputPerMillion, cachedInputPerMillion, cacheWritePerMillion };
}

/** `input` includes the tokens that were read from a cache or written to it. */
type TokenCounts = Partial<Record<'input' | 'output' | 'cacheRead' | 'cacheWrite', number | null>>;

type CacheCounts = Partial<Record<string, number>>;

/** The cache token counts in an OpenAI-style usage. LiteLLM, Qwen, DeepSeek and Kimi use their own field names. */
export function cacheCountsOf(usage: unknown): Pick<TokenCounts, 'cacheRead' | 'cacheWrite'> {
  if (!isObject(usage)) return {};
  const places = [usage.prompt_tokens_details, usage.input_tokens_details, usage] as (CacheCounts | undefined)[];
  const count = (...names: string[]) => places.flatMap((place) => names.map((name) => place?.[name])).find(Boolean);
  return {
    cacheRead: count('cached_tokens', 'cache_read_input_tokens', 'prompt_cache_hit_tokens'),
    cacheWrite: count('cache_write_tokens', 'cache_creation_input_tokens', 'cache_creation_tokens'),
  };
}

/** A count that the server left out stays unknown, and so does the cost. */
export function usageOf(counts: TokenCounts, pricing: Pricing | undefined): Usage | undefined {
  const { input, output } = counts;
  if (!isCount(input)) return isCount(output) ? { outputTokens: output } : undefined;
  if (!isCount(output)) return { inputTokens: input };
  if (!pricing) return { inputTokens: input, outputTokens: output };

  const prices = withDefaults(pricing);
  const read = isCount(counts.cacheRead) ? counts.cacheRead : 0;
  const written = isCount(counts.cacheWrite) ? counts.cacheWrite : 0;
  const millionths =
    Math.max(input - read - written, 0) * prices.inputPerMillion +
    read * prices.cachedInputPerMillion +
    written * prices.cacheWritePerMillion +
    output * prices.outputPerMillion;
  return { inputTokens: input, outputTokens: output, cost: millionths / 1e6 };
}

type Schema = Record<string, unknown>;

const UNENFORCEABLE = ['$ref', 'allOf', 'not', 'prefixItems', 'propertyNames', 'patternProperties'];
const SCALARS: unknown[] = ['string', 'number', 'integer', 'boolean', 'null'];
/** Providers refuse a schema that compiles to a large grammar, and publish only some of their limits. */
const LIMITS = { depth: 6, nodes: 60, unions: 8, literals: 200 };

/**
 * The shape of `root` in the subset of JSON Schema that providers can enforce, or nothing when the subset cannot
 * express it. Bounds, patterns and formats are left out: the prompt states them, and the agent checks them.
 */
export function enforceable(root: Schema, { maxOptional = 0 } = {}): Schema | undefined {
  const seen = { nodes: 0, unions: 0, literals: 0, optional: 0 };
  let fits = root.type === 'object';

  function convert(node: unknown, depth: number): Schema {
    const tooLarge = depth > LIMITS.depth || ++seen.nodes > LIMITS.nodes;
    const shape = !tooLarge && isObject(node) && !UNENFORCEABLE.some((key) => key in node) && shapeOf(node, depth);
    if (shape) return typeof node.description === 'string' ? { ...shape, description: node.description } : shape;
    fits = false;
    return {};
  }

  function shapeOf(node: Schema, depth: number): Schema | undefined {
    const { type, properties, required } = node;
    const variants = node.anyOf ?? node.oneOf;
    if (variants || Array.isArray(type)) seen.unions++;
    if (Array.isArray(variants)) return type ? undefined : { anyOf: variants.map((one) => convert(one, depth)) };
    if (type === 'array') return { type, items: convert(node.items, depth + 1) };
    if (type === 'object') {
      const entries = isObject(properties) ? Object.entries(properties) : [];
      // A record or loose object exists to allow extra keys, which `additionalProperties: false` would forbid.
      if (entries.length === 0 || node.additionalProperties) return undefined;
      const needed = Array.isArray(required) ? required : [];
      seen.optional += entries.length - needed.length;
      const converted = Object.fromEntries(entries.map(([name, value]) => [name, convert(value, depth + 1)]));
      return { type, properties: converted, required: needed, additionalProperties: false };
    }
    if (![type].flat().every((name) => SCALARS.includes(name))) return undefined;
    const literals = 'const' in node ? [node.const] : node.enum;
    if (!Array.isArray(literals)) return { type };
    seen.literals += literals.length;
    // OpenAI and Ollama fail on literals that JSON has to escape.
    return literals.length === 0 || JSON.stringify(literals).includes('\\') ? undefined : { type, enum: literals };
  }

  const schema = convert(root, 0);
  const small = seen.unions <= LIMITS.unions && seen.literals <= LIMITS.literals && seen.optional <= maxOptional;
  return fits && small ? schema : undefined;
}

function isCount(value: unknown): value is number {
  return Number.isFinite(value) && (value as number) >= 0;
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
