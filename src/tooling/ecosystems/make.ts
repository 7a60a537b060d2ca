import type { Ecosystem } from './ecosystem.js';

/** For a language that we do not know, the makefile says how it is tested. */
export const make: Ecosystem = {
  async commands({ read }, found) {
    const makefile = found.some(({ kind }) => kind === 'test') ? '' : await read('Makefile');
    const target = ['test', 'check'].find((name) => new RegExp(`^${name}\\s*:(?!=)`, 'm').test(makefile));
    return target ? [{ kind: 'test', command: `make ${target}` }] : [];
  },
};
