/** What the lines under a label are. */
export type LabelKind = 'steps' | 'expected' | 'notes';

const LABELS: Record<LabelKind, RegExp> = {
  expected:
    /^(?:expect\w*(?: .*)?|(?:success|pass|acceptance) criteria|required results?|then|verify|assert|output|exit code|(?:http )?status code|ожида.*)$/i,
  steps:
    /^(?:(?:test )?steps?(?: .*)?|set-?up|actions?|commands?|run|request|procedure|instructions|how to test|when|clean-?up|tear-?down|verification(?: .*)?|шаги|действи.*|команда)$/i,
  notes:
    /^(?:goal|objective|purpose|description|stor(?:y|ies)|priority|pre-?(?:requisites?|conditions?)|notes?(?: .*)?|(?:sample|example|actual|observed)(?: .*)?|results?|evidence|troubleshooting|error case|цель|предусловия)$/i,
};

export function labelKind(label: string | undefined): LabelKind | undefined {
  const words = label?.replace(/^[^\p{L}]+|[\s:]+$/gu, '') ?? '';
  return (['expected', 'steps', 'notes'] as const).find((kind) => LABELS[kind].test(words));
}

export const COLUMNS = {
  id: /^(?:#|no\.?|№|(?:(?:test|case|test case|scenario|uat|tc)[ -]?)?(?:id|#|no\.?)|tc|ref)$/i,
  test: /scenario|user story|\bcase|\btest\b(?! data)|^check|провер|сценари/i,
  action: /command|action|steps|procedure|how|request|команда|действи/i,
  expected: /expect|required result|pass (?:criteri|condition)|success criteri|ожида/i,
};

export function columnOf(header: readonly string[], pattern: RegExp, from = 0): number {
  return header.findIndex((title, index) => index >= from && pattern.test(title));
}
