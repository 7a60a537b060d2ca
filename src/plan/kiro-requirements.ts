import { numberedEntries, type Page, plain, type Row, sectionsOf } from './rows.js';

const WORD = String.raw`(?:requirements?|requisitos?|requerimientos?|requisiti|exigences?|anforderung(?:en)?|req|要件|要求|需求|요구\s?사항|требовани[ея]|yêu cầu|persyaratan|kebutuhan)`;
const HEADING = new RegExp(String.raw`^(?:${WORD}[-\s#]*|R-?)?0*(\d+(?:\.\d+)?)(?!\d)`, 'iu');
const NAMED_HEADING = new RegExp(String.raw`^(?:${WORD}|R-?\d)`, 'iu');
const LABEL = new RegExp(
  String.raw`(?:^|[_*(（：]|validates:?\s*)${WORD}(?:[*_]*\s*[:：]|(?=\s+\d))[*_]*\s*(.{1,500})`,
  'iu',
);
const REFERENCE =
  /(?<![\p{L}\d.-])(?:R|REQ-?)?0*(\d+)(?:\.(\d+))?(?:\s*(?:[-–~〜]|to|through)\s*(?:(\d+)\.)?(\d+))?/giu;

/** The acceptance criteria of `requirements.md`, by numbers such as `1.2`. */
export class Requirements {
  /** A number has several texts only where the document repeats it. */
  private readonly texts = new Map<string, string[]>();
  private readonly members = new Map<string, string[]>();
  private readonly lines = new Map<string, number>();
  /** Whether the headings say that these are requirements. A list under any other numbered heading may be anything. */
  readonly areNamed: boolean;

  constructor({ rows }: Page) {
    const numbered = sectionsOf(rows).filter(({ heading }) => HEADING.test(plain(heading.text)));
    const named = numbered.filter(({ heading }) => NAMED_HEADING.test(plain(heading.text)));
    this.areNamed = named.length > 0;
    const sections = this.areNamed ? named : numbered.filter(({ heading }) => heading.depth > 1);
    const parents = new Set(sections.map(({ parent }) => parent));
    for (const { heading, rows: own } of sections.filter((section) => !parents.has(section))) {
      const requirement = HEADING.exec(plain(heading.text))?.[1] ?? '';
      this.lines.set(requirement, heading.line);
      const label = own.findIndex(({ kind, text }) => kind !== 'item' && /^acceptance criteria/i.test(plain(text)));
      for (const { number, text } of numberedEntries(own.slice(label + 1)))
        this.add(number.includes('.') ? number : `${requirement}.${number}`, text);
    }
    // A bugfix spec numbers each clause in full, under headings that have no number.
    if (this.texts.size > 0) return;
    for (const { heading, rows: own } of sectionsOf(rows).filter(({ heading }) => heading.depth > 2))
      for (const { number, text } of numberedEntries(own))
        if (number.includes('.'))
          this.add(number, /^current behaviou?r/i.test(heading.text) ? `No longer true: ${text}` : text);
  }

  private add(id: string, text: string): void {
    const texts = this.texts.get(id) ?? [];
    this.texts.set(id, texts);
    if (texts.push(text) > 1) return;
    const parts = id.split('.');
    for (let length = 1; length <= parts.length; length++) {
      const owner = parts.slice(0, length).join('.');
      const members = this.members.get(owner) ?? [];
      this.members.set(owner, members);
      members.push(id);
    }
  }

  /** Every criterion's number. */
  get ids(): string[] {
    return [...this.texts.keys()];
  }

  /** The criteria that `1.2`, the whole of `1`, or `1.2-3.1` stands for. */
  resolve(reference: string): string[] {
    const [first = '', last] = reference.split('-');
    if (last === undefined) return this.members.get(first) ?? [];
    const { ids } = this;
    return this.texts.has(first) ? ids.slice(ids.indexOf(first), ids.indexOf(last) + 1) : [];
  }

  /** Where a requirement's heading is. */
  lineOf(requirement: string): number {
    return this.lines.get(requirement) ?? this.lines.get(`${requirement}.1`) ?? 1;
  }

  /** The texts of the criteria that have this number. */
  textsOf(id: string): string[] {
    return this.texts.get(id) ?? [];
  }
}

/** The requirements cited by a row such as `_Requirements: 1.2, 2.1-2.3, 4_`, or `undefined` for any other row. */
export function referencesIn({ text }: Row): { numbers: string[]; words: string } | undefined {
  const words = LABEL.exec(text)?.[1]?.replace(/[_*\s]{1,9}$/, '');
  if (words === undefined) return undefined;
  const numbers = Array.from(words.replace(/[(（][^()（）]*[)）]/g, '').matchAll(REFERENCE)).flatMap(
    ([, major = '', minor, lastMajor, last]) => {
      const first = minor ? `${major}.${minor}` : major;
      if (!last) return [first];
      if (lastMajor && lastMajor !== major) return [`${first}-${lastMajor}.${last}`];
      const from = Number(minor ?? major);
      const length = Math.min(Math.max(Number(last) - from + 1, 1), 100);
      return Array.from({ length }, (_, index) => `${minor ? `${major}.` : ''}${from + index}`);
    },
  );
  return { numbers, words };
}
