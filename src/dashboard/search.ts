import { openFormat } from '../store/format.js';
import { commonEndings, wordPrefixes } from '../store/words.js';
import { type Content, html } from './html.js';
import { pager } from './parts.js';
import { type Site, withQuery } from './site.js';

const PAGE = 50;
const MAX_WORDS = 12;

export const searchIn = ({ query }: Site) => query.get('q')?.trim() ?? '';

/** The ids on one page of a list, or of those in it that have every word of the search, with the links to other pages. */
export async function findPage(site: Site, list: string, index: string): Promise<{ ids: string[]; pages: Content }> {
  const { store, query } = site;
  await openFormat(store);
  const words = wordPrefixes(index, [searchIn(site)], MAX_WORDS);
  const found: string[] = [];
  if (words.length > 0 || !searchIn(site))
    for await (const ending of commonEndings(store, [...words, list], query.get('after') ?? ''))
      if (found.push(ending) > PAGE) break;
  return {
    ids: found.slice(0, PAGE).map((ending) => decodeURIComponent(ending.slice(ending.indexOf('/') + 1))),
    pages: pager([
      query.has('after') && ['The first page', withQuery(site, { after: undefined })],
      found.length > PAGE && ['The next page', withQuery(site, { after: found[PAGE - 1] })],
    ]),
  };
}

/** A search form that keeps the page's current tab. */
export function searchForm(site: Site, action: string, label: string): Content {
  const kept = ['status', 'for'].map((name) => {
    const value = site.query.get(name);
    return value ? html`<input type="hidden" name="${name}" value="${value}">` : '';
  });
  return html`<form role="search" action="${action}" autocomplete="off">${kept}
    <input type="search" name="q" value="${searchIn(site)}" aria-label="${label}"><button class="busy">Search</button></form>`;
}
