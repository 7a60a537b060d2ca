const story = (id, title, goal, criterion) => `# Story ${id}: ${title}

Status: ready-for-dev

As a member, I want ${goal}, so that I can plan my week.

## Acceptance Criteria

1. ${criterion}
`;

/** A small HTTP service with no routes yet, and two epics. The second needs the first. */
export const PROJECT = {
  'package.json': '{ "type": "module", "scripts": { "start": "node src/server.js", "test": "node --test" } }\n',
  'src/server.js': `import { readdirSync } from 'node:fs';
import { createServer } from 'node:http';

createServer(async ({ method, url }, response) => {
  const [, name, id] = url.split('/');
  const isRoute = readdirSync('src').includes(\`\${name}.js\`) && name !== 'server';
  const [status, body] = isRoute ? (await import(\`./\${name}.js\`)).handle(method, id) : [404, {}];
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}).listen(process.env.PORT, '127.0.0.1');
`,
  'docs/epics.md':
    '# Epics\n\n## Epic 1: Classes\n\nMembers see the classes.\n\n## Epic 2: Bookings\n\n**Depends on:** Epic 1\n',
  'docs/stories/1-1-class.md': story(
    '1.1',
    'See a class',
    'to see a class',
    'GET /classes/yoga gives its places, and an unknown class gives 404.',
  ),
  'docs/stories/2-1-book.md': story(
    '2.1',
    'Book a class',
    'to book a class',
    'POST /bookings/yoga takes one of its places.',
  ),
};
