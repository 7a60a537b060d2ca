/** Markup that is safe to send. Anything else that goes into a template is escaped. */
export class Html {
  constructor(readonly markup: string) {}
}

export type Content = Html | string | number | false | undefined | readonly Content[];

export function html(parts: TemplateStringsArray, ...values: Content[]): Html {
  return new Html(String.raw({ raw: parts }, ...values.map(render)));
}

function render(value: Content): string {
  if (value instanceof Html) return value.markup;
  if (Array.isArray(value)) return value.map(render).join('');
  return value === false || value === undefined || value === null
    ? ''
    : String(value).replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);
}
