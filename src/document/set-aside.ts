/** A status that takes a story out of the plan. Before a noun, as in "deferred payments", the word is no status. */
const SET_ASIDE =
  /^\W*(?:(?:deferred|future|out of scope|cancell?ed|removed|superseded|archived)(?:\W*$| ?[,:;(–—-]| (?:to|until|by|from|for)\b)|(?:merged|moved|folded) (?:in)?to \D{0,8}\d)/i;

/** Whether a story is out of the plan, by its status or by a tag in its title, such as "(deferred)". */
export function isSetAside(title: string, status = ''): boolean {
  return [status, ...title.split(/[()[\]]| [-–—] |\s(?=[A-Z]{4,}$)/)].some((tag) => SET_ASIDE.test(tag));
}
