/** Normalises line endings, invisible characters and blank lines before front matter. Line numbers are preserved. */
export function clean(source: string): string {
  return source
    .normalize()
    .replace(/\r\n?/g, '\n')
    .replace(/[\u200B\u2060\uFEFF]/g, '')
    .replace(/[\u00A0\u202F]/g, ' ')
    .replace(/^(\s+)---[ \t]*(?=\n[\w-]+:)/, (_, blank: string) => `---${blank.replace(/[^\n]/g, '')}`);
}
