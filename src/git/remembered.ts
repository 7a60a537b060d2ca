const MAX_ANSWERS = 64;
const answers = new Map<string, Promise<unknown>>();

/** An object's id fixes its content, so git is not asked the same about `ids` twice in a row. A name such as HEAD is. */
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
