import { paragraphs } from '../agent/prompt.js';
import type { Artifact } from '../core/gate.js';
import type { User } from './api.js';

/** An issue's text, or a comment. */
export interface Remark {
  user?: User;
  body?: string | null;
}

/**
 * Returns the words of people with write access as `instructions`, without quotations and HTML comments. If the
 * conversation has anyone else's words, also returns all of it as `context`, which is only data.
 */
export async function sortRemarks(
  remarks: readonly Remark[],
  mayPush: (user: User) => Promise<boolean>,
  name: string,
): Promise<{ instructions: string[]; context: Artifact[] }> {
  const instructions: string[] = [];
  const all: string[] = [];
  let hasOthers = false;
  for (const { user, body } of remarks) {
    const shown = (body ?? '')
      .replaceAll('\r', '')
      .replace(/<!--.*?(?:-->|$)/gs, '')
      .trim();
    if (!shown) continue;
    const own = (await mayPush(user)) ? withoutQuotes(shown) : '';
    if (own) instructions.push(own);
    hasOthers ||= own !== shown;
    all.push(`${user?.login ?? 'A deleted user'} wrote:\n${shown}`);
  }
  return { instructions, context: hasOthers ? [{ name, content: paragraphs(...all) }] : [] };
}

/** A line in a code fence is no quotation, whatever it begins with. */
const withoutQuotes = (text: string) =>
  text.replace(/^```.*?^```|^ {0,3}>[^\n]*\n?/gms, (found) => (found.startsWith('`') ? found : '')).trim();
