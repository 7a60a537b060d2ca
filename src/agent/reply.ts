import type { LlmResponse } from './llm.js';

/** A value, or what to tell the model so that its next reply has one. */
export type Reading<T> = { value: T } | { problem: string };

const UNFINISHED = {
  length: 'The reply was cut off at the length limit. Give a complete, shorter one.',
  refusal: 'The reply was a refusal.',
  other: 'The reply ended before it was finished.',
};

/** Matches the opening of a refusal in a short reply, since some providers give refusals a normal finish reason. */
const REFUSAL =
  /^(?:(?:i['’]m sorry|i am sorry|sorry|i apologi[sz]e|unfortunately)[,.]? (?:but )?)?i(?: can['’]t| cannot| won['’]t|(?:['’]m| am) (?:unable|not able) to) (?:help|assist|comply|fulfil+|do that|provide|write|create)\b/i;

/** Matches the clauses that typically follow a refusal. Any other clause means that the reply is an answer. */
const EXCUSE =
  /polic(?:y|ies)|guideline|illegal|harm|unsafe|ethic|appropriate|violat|let me know|(?:any|some)thing else|other (?:question|topic|request|way)|(?:happy|glad|here) to|feel free|\bcan (?:help|assist)|as an ai|sorry/i;

function isRefusal(answer: string): boolean {
  const opening = answer.length < 400 && REFUSAL.exec(answer)?.[0];
  if (!opening || /help (?:but|\w+ing)\b/i.test(answer.slice(opening.length - 4, opening.length + 20))) return false;
  const [, ...clauses] = answer.slice(opening.length).split(/[.!?;:]\s+|\n+|\s+(?:but|so|although|though)\s+/i);
  return clauses.every((clause) => !clause.trim() || EXCUSE.test(clause));
}

/** The answer in a reply, without the reasoning that some local models print before it. */
export function readText({ text, finishReason = 'stop' }: LlmResponse): Reading<string> {
  if (finishReason !== 'stop') return { problem: UNFINISHED[finishReason] ?? UNFINISHED.other };
  const answer = text.replace(/^\s*<(think|thinking)>[\s\S]*?(?:<\/\1>\s*|$)/, '');
  if (answer.trim() === '') return { problem: 'The reply was empty.' };
  if (isRefusal(answer.trim())) return { problem: UNFINISHED.refusal };
  return { value: answer };
}

/** Words that introduce JSON as something other than the speaker's own answer. */
const QUOTING =
  /\b(?:examples?|e\.g\.|for instance|sample|template|format|schema|would|looks? like|such as|if I|quot\w+|says|contains|asks?|cannot|can['’]t|unable)(?!\w)/i;
/** Exempts phrases like "Here is the JSON matching the schema", which only say that the schema was followed. */
const AS_ASKED =
  /(?<=\b(?:here(?:['’]s| is| are)|below is|this is my)\b[^.:\n]{0,80})\b(?:match(?:es|ing)?|follow(?:s|ing)?|conform(?:s|ing)? to|according to|per|in|using|for|as) (?:(?:the|your) )?(?:(?:requested|required|given|provided|specified|expected|json) )*(?:schema|format)\b/gi;
const SIGN_OFF = /^(?:let me know|hope th|feel free|please let me know|I hope)[^{}\n]{0,160}$/i;

/**
 * The JSON object in a reply. Prose may lead up to it, but it must be the only one, end the reply, and be offered as
 * the answer: not as an example, and not as a quotation from `prompt`. Nothing is repaired, since a repair would
 * turn a truncated reply into a valid one.
 */
export function readJson(reply: string, prompt: string): Reading<unknown> {
  const start = startOfJson(reply);
  if (start < 0) return { problem: 'The reply holds no JSON object.' };
  const end = reply.lastIndexOf('}') + 1;
  const json = end > start ? reply.slice(start, end) : reply.slice(start);

  let value: unknown;
  try {
    value = JSON.parse(json);
  } catch (error) {
    return { problem: `The reply is not one complete JSON object (${(error as Error).message}).` };
  }
  const before = reply
    .slice(0, start)
    .replace(/`{3,}\w*\s*$/, '')
    .trim();
  const after = reply
    .slice(end)
    .replace(/^\s*`{3,}/, '')
    .trim();
  const introduction =
    before
      .slice(-200)
      .split(/\n\s*\n/)
      .at(-1) ?? '';
  const quoted =
    before !== '' &&
    (QUOTING.test(introduction.replace(AS_ASKED, '')) || /[[>]$/.test(before) || prompt.includes(json));
  if (quoted || (after !== '' && !SIGN_OFF.test(after))) {
    return { problem: 'The JSON in the reply reads as an example or a quotation. Give your own answer, alone.' };
  }
  return { value };
}

/** The first brace that opens an object, as opposed to a `{placeholder}` in prose. */
function startOfJson(reply: string): number {
  return reply.search(/\{\s*["}]/);
}
