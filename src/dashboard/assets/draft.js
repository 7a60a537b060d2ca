// Keeps what is typed in a decision's form: on the server, and in this tab until the server has it.
const form = document.querySelector('form[data-draft]');
const key = `countersign-draft-${form?.dataset.draft}`;
const typed = () => String(new URLSearchParams(new FormData(form)));
let timer;
const noteEdit = ({ name }) => name === 'content' && document.querySelector('#edited')?.removeAttribute('hidden');

async function save() {
  const body = sessionStorage.getItem(key);
  if (body === null) return;
  const response = await fetch(`${form.action}/draft`, { method: 'POST', body }).catch(() => undefined);
  if (response?.status === 200 && sessionStorage.getItem(key) === body) sessionStorage.removeItem(key);
  if (!response) timer = setTimeout(save, 2000);
}

if (form) {
  for (const [name, value] of new URLSearchParams(sessionStorage.getItem(key) ?? '')) {
    const field = form.elements[name];
    if (!field || field.value === value.replaceAll('\r\n', '\n')) continue;
    field.value = value;
    noteEdit(field);
    field.closest('details')?.setAttribute('open', '');
  }
  addEventListener('input', ({ target }) => {
    if (target.form !== form) return;
    noteEdit(target);
    sessionStorage.setItem(key, typed());
    clearTimeout(timer);
    timer = setTimeout(save, 200);
  });
  form.addEventListener('submit', ({ submitter }) => {
    clearTimeout(timer);
    if (submitter?.name === 'discard') sessionStorage.removeItem(key);
  });
}
