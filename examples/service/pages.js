const escaped = (text) => text.replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);

const page = (body, status = 200) =>
  new Response(`<!doctype html><meta name="viewport" content="width=device-width"><title>Reviews</title>${body}`, {
    status,
    headers: { 'content-type': 'text/html; charset=utf-8' },
  });

export const loginPage = () =>
  page(
    `<form method="post" action="/login"><label>Name <input name="name" placeholder="editor@north"></label>
     <label>Password <input name="password" type="password"></label> <button>Sign in</button></form>`,
    401,
  );

export const homePage = (runs) =>
  page(`<form method="post" action="/reviews"><label>Title <input name="title" required></label> <button>Review</button></form>
    <ul>${runs.map(({ id, input, status }) => `<li><a href="/reviews/${id}">${escaped(input.title)}</a>: ${status}`).join('')}</ul>
    <a href="/admin/">Approvals</a>`);

/** The browser reconnects by itself, and sends the last id that it saw. */
export const progressPage = ({ input }, hook) =>
  page(`<h1>${escaped(input.title)}</h1><p>The scanner posts <code>{"isClean":true}</code> to <code id="hook">${hook}</code></p><ol></ol>
    <script>
      new EventSource(location.pathname + '/events').onmessage = ({ data }) =>
        document.querySelector('ol').append(Object.assign(document.createElement('li'), { textContent: JSON.parse(data) }));
    </script>`);

/** Events hold drafts and results, so only a line about each is sent. */
export function eventStream(events) {
  async function* lines() {
    for await (const { seq, type, path, message } of events)
      yield Buffer.from(`id: ${seq}\ndata: ${JSON.stringify(message ?? `${type} ${path ?? ''}`.trim())}\n\n`);
  }
  return new Response(ReadableStream.from(lines()), { headers: { 'content-type': 'text/event-stream' } });
}
