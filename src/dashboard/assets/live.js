// Keeps the part of a page that is marked `data-live` up to date. Every page also works without this script.
const POLL_MS = 1500;
const region = document.querySelector('[data-live]');
const banner = document.querySelector('#offline');
const held = document.querySelector('#held');
/** The most recently fetched version of the live region, which may not be shown yet. */
let news;
let isPressed = false;
let heardAt = new Date();

// Pause updates while a pointer is down: an element replaced between press and release gets no click.
addEventListener('pointerdown', () => {
  isPressed = true;
});
for (const name of ['pointerup', 'pointercancel', 'blur'])
  addEventListener(name, () =>
    setTimeout(() => {
      isPressed = false;
    }),
  );

/** The DOM edits that turn `shown` into `fresh`. `lost` is the node an edit removes. Nodes with an id stay put. */
function changesFor(shown, fresh, changes = []) {
  if (fresh.hasAttribute?.('data-keep') || shown.isEqualNode(fresh)) return changes;
  const isSame =
    shown.nodeType === Node.ELEMENT_NODE &&
    shown.nodeName === fresh.nodeName &&
    ['id', 'href', 'action'].every((name) => shown.getAttribute(name) === fresh.getAttribute(name));
  if (!isSame) {
    changes.push({ lost: shown, make: () => shown.replaceWith(fresh) });
    return changes;
  }
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === 'open' || value === shown.getAttribute(name)) continue;
    changes.push({ make: () => (value === null ? shown.removeAttribute(name) : shown.setAttribute(name, value)) });
  }
  const [before, after] = [[...shown.childNodes], [...fresh.childNodes]];
  const places = new Map(before.map(({ id }, index) => [id, index]));
  const wanted = new Set(after.map(({ id }) => id));
  let at = 0;
  const dropUpTo = (end) => {
    for (const lost of before.slice(at, end)) changes.push({ lost, make: () => lost.remove() });
    at = Math.max(at, end);
  };
  for (const node of after) {
    if (node.id && places.has(node.id)) dropUpTo(places.get(node.id));
    const next = before[at];
    const isNew = !next || (next.id && next.id !== node.id && wanted.has(next.id));
    if (isNew) changes.push({ make: () => shown.insertBefore(node, next ?? null) });
    else changesFor(before[at++], node, changes);
  }
  dropUpTo(before.length);
  return changes;
}

/** Whether the node holds text that the user has selected or typed. */
function isInUse(node) {
  const selection = document.getSelection();
  const fields = [...(node.querySelectorAll?.('input, textarea') ?? [])];
  return (
    (!selection.isCollapsed && selection.containsNode(node, true)) ||
    fields.some(({ value, defaultValue }) => value !== defaultValue)
  );
}

function show(isForced) {
  const changes = changesFor(region, news);
  held.hidden = isForced || !changes.some(({ lost }) => lost && isInUse(lost));
  if (!held.hidden) return;
  const focused = region.contains(document.activeElement) && document.activeElement.href;
  for (const { make } of changes) make();
  if (focused) [...region.querySelectorAll('a')].find(({ href }) => href === focused)?.focus({ preventScroll: true });
  // The request has been closed elsewhere. What was typed stays, and the reason goes beside the buttons.
  const [reason, closed] = [region.querySelector('[data-closed]'), document.querySelector('#closed')];
  if (!reason || !closed) return;
  Object.assign(closed, { textContent: `This can no longer be decided.\n${reason.textContent}`, hidden: false });
  for (const button of document.querySelectorAll('#answer button')) button.disabled = true;
}

held.querySelector('button').addEventListener('click', () => show(true));

async function refresh() {
  const address = new URL(location.href);
  address.searchParams.set('live', region.dataset.edition);
  const response = await fetch(address, { signal: AbortSignal.timeout(10_000) });
  const fresh = new DOMParser().parseFromString(await response.text(), 'text/html').querySelector('[data-live]');
  if (!response.ok || !fresh) throw new Error(response.statusText);
  heardAt = new Date();
  news = fresh;
  if (!isPressed) show(false);
}

async function poll() {
  if (!document.hidden) {
    banner.hidden = await refresh().then(
      () => true,
      () => false,
    );
    banner.textContent = `This page is out of date. The server last answered at ${heardAt.toLocaleTimeString()}.`;
  }
  if (region.dataset.live !== 'done') setTimeout(poll, POLL_MS);
}

if (region && region.dataset.live !== 'done') setTimeout(poll, 500);

// On Back, the browser restores a filter form's last values, which do not match the list on the page.
addEventListener('pageshow', () => {
  for (const form of document.querySelectorAll('form:not([method])')) form.reset();
});
