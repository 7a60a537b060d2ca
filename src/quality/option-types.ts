/** What a rule's option may be. `read` gives `undefined` for anything else. */
export interface OptionType<T> {
  expected: string;
  read(given: unknown): T | undefined;
}

const isText = (given: unknown): given is string => typeof given === 'string' && given !== '';

export const text: OptionType<string> = { expected: 'a text', read: (given) => (isText(given) ? given : undefined) };

export const texts: OptionType<string[]> = {
  expected: 'a text or a list of texts',
  read(given) {
    const list: unknown[] = [given].flat();
    return list.every(isText) ? list : undefined;
  },
};

export const count: OptionType<number> = {
  expected: 'a whole number, 1 or more',
  read: (given) => (Number.isInteger(given) && Number(given) >= 1 ? Number(given) : undefined),
};
