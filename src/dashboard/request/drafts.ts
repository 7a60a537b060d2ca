import { draftKey } from '../../approval/request.js';
import { hash } from '../../core/hash.js';
import { commit, put, read, remove } from '../../store/records.js';
import type { Site } from '../site.js';

/** What a person has typed in a decision's form. */
export type Typed = Partial<Record<'reviewer' | 'notes' | 'conditions' | 'content', string>>;

export function typedIn(form: URLSearchParams): Typed {
  const field = (name: string) => form.get(name)?.replaceAll('\r\n', '\n');
  return {
    reviewer: field('reviewer'),
    notes: field('notes'),
    conditions: field('conditions'),
    content: field('content'),
  };
}

/** The name under which a tab keeps its own copy, which the next person to sign in there must not get. */
export const tabKey = ({ drafter }: Site, id: string) => `${id}-${hash(drafter)}`;

/** They are in the store, since a dashboard that is started again has another address, and a browser keeps nothing across those. */
export async function readDraft({ store, drafter }: Site, id: string): Promise<Typed | undefined> {
  return (await read<Typed>(store, draftKey(id, drafter)))?.value;
}

/** Without `typed`, it forgets the draft. */
export async function saveDraft({ store, drafter }: Site, id: string, typed?: Typed): Promise<void> {
  await commit(store, [typed ? put(draftKey(id, drafter), typed) : remove(draftKey(id, drafter))]);
}
