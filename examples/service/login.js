// The least that a login needs: a password, and a signed cookie. Put your own in its place.
import { createHmac, timingSafeEqual } from 'node:crypto';

const USERS = new Map(
  ['north', 'south'].flatMap((tenant) =>
    ['editor', 'legal'].map((role) => [`${role}@${tenant}`, { name: `${role}@${tenant}`, tenant, roles: [role] }]),
  ),
);

export function createLogin({ secret, password }) {
  const sign = (text) => createHmac('sha256', secret).update(text).digest('base64url');
  const isSame = (a, b) => timingSafeEqual(Buffer.from(sign(a)), Buffer.from(sign(b)));
  return {
    cookieFor: (name, given) =>
      USERS.has(name) &&
      isSame(given, password) &&
      `session=${name}:${sign(`user ${name}`)}; Path=/; HttpOnly; SameSite=Strict`,
    userOf(request) {
      const [, name = '', signature = ''] =
        /(?:^|; )session=([^:;]+):([^;]+)/.exec(request.headers.get('cookie') ?? '') ?? [];
      return isSame(signature, sign(`user ${name}`)) ? USERS.get(name) : undefined;
    },
    /** A scanner is given this with its job, and may then report on that one run. */
    hookToken: (tenant, id) => sign(`hook ${tenant} ${id}`),
    isSame,
  };
}
