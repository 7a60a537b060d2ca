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

/** The sessionStorage key of a draft. It depends on the drafter, so the tab's next user does not get the draft. */
export const tabKey = ({ drafter }: Site, id: string) => `${id}-${hash(drafter)}`;

/** Drafts are kept in the store, since a restarted dashboard has a new origin, and browser storage is per origin. */
export async function readDraft({ store, drafter }: Site, id: string): Promise<Typed | undefined> {
  return (await read<Typed>(store, draftKey(id, drafter)))?.value;
}

/** Without `typed`, deletes the draft. */
export async function saveDraft({ store, drafter }: Site, id: string, typed?: Typed): Promise<void> {
  await commit(store, [typed ? put(draftKey(id, drafter), typed) : remove(draftKey(id, drafter))]);
}
