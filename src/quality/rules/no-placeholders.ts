import { excerpt } from '../../core/text.js';
import { recordSections, sectionFinder } from '../headings.js';
import { defineRule, type Examples } from '../rule.js';
import { at, withoutQuotations } from '../wording.js';

/** After a determiner, a marker is talked about and not used. */
const USED = String.raw`(?<!\b(?:[Aa]n?|[Tt]he|[Nn]o|[Aa]ny) \[?)`;
const BRACKETED = String.raw`\[\p{L}[\p{L} _/'’-]{2,60}\]|\{\{[^{}]{1,80}\}\}`;
const CAPITALS = String.raw`\[(?!NEEDS )[A-Z]{2,}(?:[ _][A-Z]+){0,5}\]`;
const PLACEHOLDER = new RegExp(
  [
    String.raw`${USED}\b(?:TB[DC]|[Tt]o be (?:determined|decided)|[Ll]orem ipsum)\b`,
    // Before another word, a marker describes it, as in "TODO comments".
    String.raw`${USED}\bNEEDS CLARIFICATION\b(?!\]? \p{L})`,
    // After a whole statement, a TODO marks work to do. It stands for missing text only as a value, or before its note.
    String.raw`(?<=(?:^|[:|.] |\b(?:is|are|be) )\W{0,2})(?:TODO|FIXME)\b(?!(?:\]|\(\w{1,20}\))? \p{L})|${USED}\b(?:TODO|FIXME)(?=:)`,
    // A slot stands where a value is due. A tag, such as "[HIGH] Fix it", can be left out with no loss.
    String.raw`(?<=^|: |\| |\b(?:As an?|I want(?: to)?|so that) )(?:${BRACKETED})(?=[.,]|$| \|)`,
    String.raw`(?<=\b(?:an?|the|of|for|to|in|on|by|with|is) )${CAPITALS}(?! \p{L})|(?=\[[A-Z]+[ _])${CAPITALS}(?= \p{Ll}|['’]s)`,
    // Wherever it stands, a slot may give itself away: by asking for a name, or by instructing the writer.
    String.raw`\[(?:\p{L}+[ _]){1,3}(?:NAME|[Nn]ame|TITLE|[Tt]itle)\]|\{\{ ?[a-zA-Z\d]+(?:[_ ][a-zA-Z\d]+){1,12} ?\}\}`,
    String.raw`\[(?:[Ii]nsert|[Dd]escribe|[Yy]our|[Pp]laceholder)\b[^[\]]{0,80}\]`,
  ].join('|'),
  'u',
);

/** A marker such as TBD, or a template's slot, stands in the place of content. A story's record is filled in after the work. */
export const noPlaceholders = defineRule({
  id: 'no-placeholders',
  *check(document, { lexicon }) {
    const { prose, sections } = document;
    const records = recordSections(document, lexicon);
    const headings = sections.map((section) => ({ ...section, text: section.title }));
    const sectionAt = sectionFinder(sections);
    for (const line of [...prose, ...headings].sort((a, b) => a.line - b.line)) {
      const section = sectionAt(line.line);
      if (section && records.has(section)) continue;
      const found = PLACEHOLDER.exec(withoutQuotations(line.text))?.[0];
      if (!found) continue;
      yield {
        message: `A placeholder is left: ${excerpt(found)}`,
        fix: 'Put the real content in its place.',
        ...at(line),
      };
    }
  },
});

export const examples: Examples = {
  bad: [
    'Owner: TBD',
    'The price is TBD at this time.',
    'The model is to be decided in May.',
    'TODO: name the owner',
    'The limit is TODO.',
    'It ships in May (TODO: which day?)',
    'It uses [NEEDS CLARIFICATION: which?]',
    '# {{title}}',
    '# [PRODUCT NAME] PRD',
    '[PARENT COMPANY] sells passes.',
    'Passes are sold by [COMPANY].',
    'It ships on [LAUNCH DATE].',
    'Owner: [team lead]',
    'As a [role], I want to book.',
  ],
  good: [
    'A todo list shows `{{name}}` or "TBD".',
    'Remove the TODO comments, and leave a FIXME.',
    'No [NEEDS CLARIFICATION] is left.',
    '[HIGH] Fix the export [OUT OF SCOPE]',
    '[LOW] tidy the lines that start with [WARN] or [INFO] tags',
    'Keep one TODO(ana) note.',
    'The cache is not shared yet (TODO).',
    '[Source: prd.md]',
    'It greets {{user}} by mail.',
    '## QA Results\n### Review\n[Pending]',
  ],
};
