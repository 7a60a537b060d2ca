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
  id: /^(?:#|no\.?|№|(?:(?:test|case|test case|scenario|uat|tc|テスト|用例)[ -]?)?(?:id|#|no\.?)|tc|ref|编号|編號|番号)$/i,
  test: /scenario|user story|\bcase|\btest\b(?! data)|^check|провер|сценари|s[kz]enario|cenário|\bcaso|testfall|用例|案例|[场場]景|故事|シナリオ|시나리오/i,
  /** The column that titles a row, if the table has no `test` column. */
  title: /objective|title|\bname|description|feature/i,
  action:
    /command|action|^when$|steps|procedure|how|request|команда|действи|pas+os|étapes|schritte|langkah|操作|步[骤驟]|手順/i,
  expected:
    /expect|required result|pass (?:criteri|condition)|(?:success|acceptance) criteri|^(?:target|then)$|ожида|esperad|attendu|erwart|oczekiwan|harap|mong đợi|期[待望]|[预預]期|验证|驗證|기대|예상/i,
};

export function columnOf(header: readonly string[], pattern: RegExp, from = 0): number {
  return header.findIndex((title, index) => index >= from && pattern.test(title));
}
