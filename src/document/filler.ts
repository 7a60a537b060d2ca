const DEFERRAL =
  /\b(?:to|will) be (?:determined|defined|decided|added|done|written|completed|filled|provided|confirmed|populated)\b/gi;
const OPENS_WITH_MARKER = new RegExp(
  String.raw`^\W*(?:tb[dc]\b|(?:todo|fixme|needs clarification) ?[:(]|${DEFERRAL.source})`,
  'i',
);
/** A template's instruction to its writer, such as "describe it here", or lorem ipsum. */
const PROMPT =
  /^(?:\w+ ){0,4}go(?:es)? here$|^(?:add|insert|describe|write|put|enter) (?:\w+ ){0,5}here$|lorem ipsum|dolor sit amet/;
/** A template placeholder. Square brackets that contain a colon are a citation or a note instead. */
const SLOT = /\{\{[^{}]*\}\}|\[[^[\]:]*\]/g;
/** Words that carry no content on their own. */
const EMPTY_WORDS = new Set(
  [
    'a an the this that is are be will to in of for as and or some just more here above below able shall must',
    'given when then system users criterion criteria requirement requirements item',
    'section text content description details stuff something placeholder filler sample dummy blank empty',
    'describe describes cover covers contain contains list lists outline outlines see discussed left intentionally',
    'tba todo do wip xxx pending coming come follow soon later',
  ].flatMap((line) => line.split(' ')),
);

/** Whether every line is filler: a marker such as TBD, a placeholder, or words about the text itself. */
export function isFiller(text: string): boolean {
  return text.length <= 20_000 && text.split('\n').every(isFillerLine);
}

function isFillerLine(line: string): boolean {
  if (OPENS_WITH_MARKER.test(line)) return true;
  const rest = line.replace(SLOT, '').replace(DEFERRAL, '');
  const words = rest.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  // A number alone is a value. After a word, as in "Criterion 1", it is only an index.
  const namesNothing = words.every((word, index) => EMPTY_WORDS.has(word) || (index > 0 && /^\d+$/.test(word)));
  const isRepetition = new Set(words).size <= Math.min(words.length / 3, 8);
  return namesNothing || isRepetition || PROMPT.test(words.join(' '));
}
