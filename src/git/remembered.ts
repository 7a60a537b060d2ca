const MAX_ANSWERS = 64;
const answers = new Map<string, Promise<unknown>>();

/** Caches a git query about object ids, whose content never changes. Names such as HEAD are never cached. */
export function remembered<T>(ids: readonly string[], question: readonly string[], ask: () => Promise<T>): Promise<T> {
  if (!ids.every((id) => /^(?:[\da-f]{40}|[\da-f]{64})$/.test(id))) return ask();
  const key = [...ids, ...question].join('\0');
  const answer = (answers.get(key) as Promise<T> | undefined) ?? ask();
  answers.delete(key);
  answers.set(key, answer);
  answer.catch(() => answers.delete(key));
  if (answers.size > MAX_ANSWERS) answers.delete(answers.keys().next().value as string);
  return answer;
}
