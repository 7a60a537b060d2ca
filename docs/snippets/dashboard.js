import { InMemoryStore } from 'countersign';
import { createDashboard } from 'countersign/dashboard';

const dashboard = createDashboard({
  store: new InMemoryStore(), // or a function of the request that picks a tenant's
  basePath: '/admin',
  reviewer: (request) => request.headers.get('x-signed-in-user'), // set by your login, and never by the browser
  hide: ['tasks', 'commands'],
});
const response = await dashboard(new Request('https://app.example/admin/runs'));
console.log(response.status); // 401, since nobody is signed in
