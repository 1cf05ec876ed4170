// The tokens that the page holds. Signing out, in any tab, starts a new era for the whole browser,
// and a token counts only in the era in which it was typed.

import { recall, save } from './saved.js';

/** For decisions, where the reader's own token may not make them. It is never stored. */
let elevated = { token: '', stamp: '' };

const era = () => recall('era');
export const readerToken = () => (recall('token era') === era() ? recall('token') : '');

const stamp = () => `${era()} ${readerToken()}`;
export const elevatedToken = () => (elevated.stamp === stamp() ? elevated.token : '');

/** @param {string} token Empty to forget it */
export function elevate(token) {
  elevated = { token, stamp: stamp() };
}

/** @param {string} token @param {boolean} beyondTab */
export function signIn(token, beyondTab) {
  save('token', token, beyondTab);
  save('token era', era(), beyondTab);
  elevate('');
}

export function signOut() {
  signIn('', false);
  save('era', `${Date.now()} ${Math.random()}`, true);
  location.reload();
}

/** A reload takes all that the last reader saw off the screen, and out of memory. */
export function watchSession() {
  const first = era();
  for (const type of ['storage', 'pageshow', 'visibilitychange']) {
    addEventListener(type, () => {
      if (era() === first) return;
      if (!readerToken()) signIn('', false);
      location.reload();
    });
  }
}
