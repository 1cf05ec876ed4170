// Accepting and muting: each is explained first, and asks for the admin's token if it takes one.

import { ApiError, request, requestAll } from '../base/api.js';
import { refresh } from '../base/data.js';
import { h } from '../base/dom.js';
import * as format from '../base/format.js';
import { toast } from '../parts/overlays.js';
import { tokenField, tokenIn } from '../parts/token.js';

/** Never stored: a reload forgets it. @type {string | undefined} */
let adminToken;

/** @param {string} path @param {object} [body] */
const post = (path, body) => request(path, { method: 'POST', body, token: adminToken });

/** @param {{verb: string, title: string, text: string, done: string, act: () => unknown}} plan */
function ask({ verb, title, text, done, act }) {
  const problem = h('p.problem', { role: 'alert' });
  const confirm = /** @type {HTMLButtonElement} */ (h('button.primary', null, verb));
  const form = /** @type {HTMLFormElement} */ (h('form', { onsubmit },
    h('h2', { id: 'dialog-title' }, title), h('p', null, text), problem,
    h('div.actions', null, h('button', { type: 'button', onclick: close }, 'Cancel'), confirm)));
  const dialog = /** @type {HTMLDialogElement} */ (
    h('dialog', { 'aria-labelledby': 'dialog-title', 'onclose': () => dialog.remove() }, form));

  function close() {
    dialog.close();
  }

  /** @param {Error} error */
  function explain(error) {
    const needsToken = error instanceof ApiError && error.needsToken;
    const wasAsked = form.querySelector('input') !== null;
    if (needsToken && !wasAsked) {
      problem.before(h('p', null, 'This takes a token from the daemon\'s ',
        h('code', null, '--admin-token-file'), '.'), tokenField('Admin token'));
    } else {
      problem.textContent = format.printable(`${format.capitalized(error.message)}.`);
    }
    form.querySelector('input')?.focus();
  }

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    confirm.disabled = true;
    try {
      adminToken = tokenIn(form) || adminToken;
      await act();
      close();
      toast(done);
      refresh(true);
    } catch (error) {
      adminToken = undefined;
      explain(/** @type {Error} */ (error));
    }
    confirm.disabled = false;
  }

  document.body.append(dialog);
  addEventListener('hashchange', close, { once: true });
  dialog.showModal();
}

/** @param {Api.Regression} regression */
function accept({ id }) {
  ask({
    verb: 'Accept',
    title: 'Accept this regression?',
    text: 'The new level becomes the normal one and its alert ends. A further rise will be a new '
      + 'regression. This cannot be undone.',
    done: 'Accepted.',
    act: () => post(`regressions/${id}/accept`),
  });
}

/**
 * To unmute a kernel of a muted workload, its own rule must say so.
 * @param {string} workload
 */
async function unmutedValue(workload) {
  /** @type {Api.List<Api.Rule>} */
  const rules = await requestAll('rules', { workload }, Infinity);
  return rules.items.some((rule) => rule.kernel_id === null && rule.muted) ? false : null;
}

/** @param {Api.Regression} regression */
function toggleMute({ kind, kernel_id, workload, muted }) {
  const isWhole = kind === 'workload';
  const verb = muted ? 'Unmute' : 'Mute';
  const subject = isWhole ? { workload } : { kernel_id };
  ask({
    verb,
    title: `${verb} ${isWhole ? 'the whole workload' : 'this kernel'}?`,
    text: muted ? 'Its regressions will send alerts and fail checks again.'
      : 'Its regressions, future ones too, will send no alerts and fail no checks. They are still '
        + 'listed here, and you can unmute it at any time.',
    done: `${verb}d.`,
    act: async () => post('rules',
      { ...subject, muted: !muted || (isWhole ? null : await unmutedValue(workload)) }),
  });
}

/** @param {Api.Regression} regression */
export function decisionButtons(regression) {
  return [
    h('button', { key: 'mute', onclick: () => toggleMute(regression) },
      regression.muted ? 'Unmute' : 'Mute'),
    regression.state === 'open'
      && h('button.primary', { key: 'accept', onclick: () => accept(regression) }, 'Accept'),
  ];
}
