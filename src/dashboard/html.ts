/** Markup that is safe to send. Anything else that goes into a template is escaped. */
export class Html {
  constructor(readonly markup: string) {}
}

export type Content = Html | string | number | false | undefined | readonly Content[];

export function html(parts: TemplateStringsArray, ...values: Content[]): Html {
  return new Html(String.raw({ raw: parts }, ...values.map(render)));
}

/** Bidirectional controls and tag characters, which a person cannot see but a model still reads. */
const UNSEEN = /[\u202A-\u202E\u2066-\u2069\u{E0000}-\u{E007F}]/gu;

function render(value: Content): string {
  if (value instanceof Html) return value.markup;
  if (Array.isArray(value)) return value.map(render).join('');
  if (value === false || value === undefined || value === null) return '';
  return verbatim(String(value)).markup.replace(
    UNSEEN,
    (char) => `⟦U+${char.codePointAt(0)?.toString(16).toUpperCase()}⟧`,
  );
}

/** Escapes text without marking invisible characters, for a form field whose value must be submitted unchanged. */
export function verbatim(text: string): Html {
  return new Html(text.replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`));
}
