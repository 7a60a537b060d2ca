// Keeps the part of a page that is marked `data-live` up to date. Every page also works without this script.
const region = document.querySelector('[data-live]');
let shown = region?.innerHTML;

async function refresh() {
  const response = await fetch(location.href);
  const fresh = new DOMParser().parseFromString(await response.text(), 'text/html').querySelector('[data-live]');
  if (!response.ok || !fresh || fresh.innerHTML === shown) return;
  const focused = region.contains(document.activeElement) && document.activeElement.href;
  shown = fresh.innerHTML;
  region.dataset.live = fresh.dataset.live;
  region.replaceChildren(...fresh.childNodes);
  [...region.querySelectorAll('a')].find(({ href }) => href === focused)?.focus({ preventScroll: true });
}

async function poll() {
  // A server that is away is asked again next time.
  if (!document.hidden && document.getSelection().isCollapsed) await refresh().catch(() => {});
  if (region.dataset.live !== 'done') setTimeout(poll, 1500);
}

if (region) setTimeout(poll, 500);
