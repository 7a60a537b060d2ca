import { hasCode } from '../core/errors.js';

/** Fetches a path under `repos/{owner}/{repo}/` in GitHub's REST API. Throws `not-found` for a 404. */
export type Get = <T>(path: string) => Promise<T>;

/** A GitHub account, as the API gives it. A deleted account is `null`. */
export type User = { login: string; type: string } | null | undefined;

const PAGE = 100;

export async function getAll<T>(get: Get, path: string): Promise<T[]> {
  const all: T[] = [];
  for (let page = 1; all.length === (page - 1) * PAGE; page++)
    all.push(...(await get<T[]>(`${path}?per_page=${PAGE}&page=${page}`)));
  return all;
}

/** Returns a cached predicate for people with write access. Bots never pass, since they may repeat anyone's words. */
export function writersOf(get: Get): (user: User) => Promise<boolean> {
  const known = new Map<string, Promise<boolean>>();
  const ask = (login: string) =>
    get<{ permission?: string }>(`collaborators/${encodeURIComponent(login)}/permission`).then(
      ({ permission }) => permission === 'admin' || permission === 'write',
      (error) => (hasCode(error, 'not-found') ? false : Promise.reject(error)),
    );
  return async (user) => {
    if (user?.type !== 'User') return false;
    const mayPush = known.get(user.login) ?? ask(user.login);
    known.set(user.login, mayPush);
    return mayPush;
  };
}
