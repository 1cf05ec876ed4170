// Asks before a decision: what it will do, why it is made, and for a token if that takes another.

import { ApiError, request } from '../base/api.js';
import { refresh } from '../base/data.js';
import { h } from '../base/dom.js';
import * as format from '../base/format.js';
import { elevate, elevatedToken, readerToken } from '../base/session.js';
import { toast } from '../parts/overlays.js';
import { tokenField, tokenIn } from '../parts/token.js';

const MAX_REASON_LENGTH = 300;

/**
 * A decision is made in steps, each a POST, with the POST that takes it back.
 * @typedef {{path: string, body?: object}} Post
 * @typedef {{make: Post, undo: Post}} Step
 * @typedef {{verb: string, title: string, text: string[], done: string, steps: Step[]}} Plan
 */

/** @param {Post} post @param {string} reason @param {string} token */
const send = ({ path, body }, reason, token) =>
  request(path, { method: 'POST', body: { ...body, ...reason && { reason } }, token });

/**
 * A request that has left cannot be called back. So a cancellation waits for its reply, and then
 * undoes what has been done. Resolves to whether the decision stands.
 * @param {Step[]} steps @param {string} reason @param {string} token
 * @param {() => boolean} isCancelled
 */
async function carryOut(steps, reason, token, isCancelled) {
  const made = [];
  for (const step of steps) {
    if (isCancelled()) break;
    await send(step.make, reason, token);
    made.unshift(step);
  }
  if (!isCancelled()) return true;
  for (const step of made) await send(step.undo, 'Cancelled while it was under way', token);
  return false;
}

/** @param {Plan} plan @param {boolean} mayDecide With the reader's own rights */
export function ask({ verb, title, text, done, steps }, mayDecide) {
  let isCancelled = false, isUnderWay = false;
  const problem = h('p.problem', { role: 'alert' });
  const confirm = /** @type {HTMLButtonElement} */ (h('button.primary', null, verb));
  const form = /** @type {HTMLFormElement} */ (h('form', { onsubmit },
    h('h2', { id: 'dialog-title' }, title), text.map((each) => h('p', null, each)),
    h('label.stacked', null, 'Why? It goes into the record of changes.',
      h('textarea', { name: 'reason', rows: 2, maxlength: MAX_REASON_LENGTH })),
    problem,
    h('div.actions', null, h('button', { type: 'button', onclick: cancel }, 'Cancel'), confirm)));
  const dialog = /** @type {HTMLDialogElement} */ (h('dialog', {
    'aria-labelledby': 'dialog-title', 'oncancel': cancel, 'onclose': () => dialog.remove(),
  }, form));

  function cancel() {
    isCancelled = true;
    if (isUnderWay) toast('Cancelling. Keep this page open until the daemon has replied.');
    dialog.close();
  }

  function askForToken() {
    problem.before(h('p', null, 'This takes a token from the daemon\'s ',
      h('code', null, '--triage-token-file'), ' or ', h('code', null, '--admin-token-file'), '.'),
    tokenField('Token'));
  }

  /** @param {Error} error */
  function explain(error) {
    const status = error instanceof ApiError ? error.status : 0;
    const isRefusal = status === 401 || status === 403;
    // To someone whose right covers only other teams, the daemon says that there is no such thing.
    const hint = status === 404 ? ' If it is still there, you may not decide for its team.' : '';
    if (isRefusal) elevate('');
    const what = isCancelled && !isRefusal ? 'It may not have been cancelled' : 'It was not done';
    if (!dialog.open) toast(`${what}: ${error.message}.`);
    else if (isRefusal && !form.querySelector('input')) askForToken();
    else problem.textContent = format.printable(`${format.capitalized(error.message)}.${hint}`);
    form.querySelector('input')?.focus();
  }

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    confirm.disabled = isUnderWay = true;
    const token = tokenIn(form) || elevatedToken();
    const reason = String(new FormData(form).get('reason')).replace(/\s+/g, ' ').trim();
    try {
      const stands = await carryOut(steps, reason, token || readerToken(), () => isCancelled);
      if (stands) elevate(token);
      dialog.close();
      toast(stands ? done : 'Cancelled. It had reached the daemon, so it was undone.');
    } catch (error) {
      explain(/** @type {Error} */ (error));
    }
    confirm.disabled = isUnderWay = false;
    refresh(true);
  }

  if (!mayDecide && !elevatedToken()) askForToken();
  document.body.append(dialog);
  addEventListener('hashchange', () => dialog.close(), { once: true });
  dialog.showModal();
}
