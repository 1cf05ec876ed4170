// Asks for the token of a daemon that has them.

import { forgetAll } from '../base/data.js';
import { h } from '../base/dom.js';
import { readerToken, signIn } from '../base/session.js';

/** @param {string} label */
export function tokenField(label) {
  return h('label.stacked', null, label, h('input', {
    name: 'token', type: 'password', required: true, autocomplete: 'current-password',
    pattern: '\\s*[!-~]+\\s*', title: 'One line of the token file: ASCII, without spaces',
  }));
}

/** @param {HTMLFormElement} form */
export const tokenIn = (form) => String(new FormData(form).get('token') ?? '').trim();

/** @param {import('../base/api.js').ApiError} refusal */
export function tokenPrompt(refusal) {
  /** @param {Event & {target: HTMLFormElement}} event */
  function onsubmit(event) {
    event.preventDefault();
    signIn(tokenIn(event.target), new FormData(event.target).has('remember'));
    forgetAll();
  }
  const problem = refusal.status === 403
    ? 'That token has no right to read.' : 'The daemon does not know that token.';
  return {
    title: 'Sign in',
    content: h('form.card.prompt', { onsubmit },
      h('h1', { tabindex: -1 }, 'Sign in'),
      h('p', null, 'This daemon needs a token from its ', h('code', null, '--read-token-file'),
        '. Whoever runs it can give you one.'),
      tokenField('Read token'),
      readerToken() && h('p.problem', { role: 'alert' }, problem),
      h('label.check', null, h('input', { type: 'checkbox', name: 'remember' }),
        'Remember it in this browser, so that links in alerts just open'),
      h('button.primary', null, 'Sign in')),
  };
}
