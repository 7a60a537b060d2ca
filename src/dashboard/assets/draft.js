// Saves the text of a decision form on the server and in sessionStorage, which a decision in another tab cannot clear.
const FIELDS = ['reviewer', 'notes', 'conditions', 'content'];
const keyOf = (name) => `countersign-draft-${name}`;
const keptAs = (name) => new URLSearchParams(sessionStorage.getItem(keyOf(name)) ?? '');
const edited = document.querySelector('#edited');
const timers = new Map();

function typedIn(form) {
  const fields = FIELDS.filter((name) => form.elements[name] && (name !== 'content' || !edited?.hidden));
  return String(new URLSearchParams(fields.map((name) => [name, form.elements[name].value])));
}

async function save(form) {
  const body = sessionStorage.getItem(keyOf(form.dataset.draft));
  if (body === null) return;
  await fetch(`${form.action}/draft`, { method: 'POST', body }).catch(() => saveSoon(form, 2000));
}

function saveSoon(form, ms) {
  clearTimeout(timers.get(form));
  timers.set(form, setTimeout(save, ms, form));
}

for (const form of document.querySelectorAll('form[data-draft]')) {
  for (const [name, value] of keptAs(form.dataset.draft)) {
    const field = form.elements[name];
    if (!field || field.value === value) continue;
    field.value = value;
    if (name === 'content') edited?.removeAttribute('hidden');
    field.closest('details')?.setAttribute('open', '');
    saveSoon(form, 200);
  }
}

const leftOver = document.querySelector('[data-left-over]');
for (const [name, value] of leftOver ? keptAs(leftOver.dataset.leftOver) : []) {
  const place = leftOver.querySelector(`[data-field="${name}"]`);
  if (!place || !value.trim()) continue;
  place.textContent = value;
  leftOver.hidden = false;
}

addEventListener('input', ({ target: { form, name } }) => {
  if (!form?.dataset.draft) return;
  if (name === 'content') edited?.removeAttribute('hidden');
  sessionStorage.setItem(keyOf(form.dataset.draft), typedIn(form));
  saveSoon(form, 200);
});

addEventListener('submit', ({ target: form }) => {
  // The server saves a rejected submission as a draft, so the tab's copy is needed only while the server is down.
  if (!form.dataset.draft || !document.querySelector('#offline').hidden) return;
  clearTimeout(timers.get(form));
  sessionStorage.removeItem(keyOf(form.dataset.draft));
});
