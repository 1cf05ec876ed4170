// Accepting and muting a regression, and undoing either.

import { requestAll } from '../base/api.js';
import { readMe } from '../base/data.js';
import { h } from '../base/dom.js';
import * as format from '../base/format.js';
import { toast } from '../parts/overlays.js';
import { ask } from './dialog.js';

const NAMED_KERNELS = 3;

/** @typedef {import('./dialog.js').Plan} Plan */

/** @param {Api.Regression} regression @returns {Plan} */
function acceptance({ id, state }) {
  const [accept, reopen] = ['accept', 'reopen'].map((verb) =>
    ({ path: `regressions/${id}/${verb}` }));
  return state === 'open' ? {
    verb: 'Accept',
    title: 'Accept this regression?',
    text: ['The new level becomes the normal one and its alert ends. A further rise will be a new '
      + 'regression. You can reopen it later.'],
    done: 'Accepted.',
    steps: [{ make: accept, undo: reopen }],
  } : {
    verb: 'Reopen',
    title: 'Undo the acceptance?',
    text: ['The regression is open again and sends its alert, unless later runs have recovered.'],
    done: 'Reopened.',
    steps: [{ make: reopen, undo: accept }],
  };
}

/** @param {Api.Rule[]} rules */
function kernelNames(rules) {
  const names = rules.slice(0, NAMED_KERNELS).map(({ kernel }) => kernel?.slice(0, 60));
  const rest = rules.length - names.length;
  return `${names.join('; ')}${rest > 0 ? ` and ${format.count(rest)} more` : ''}`;
}

/**
 * A kernel's rule goes before its workload's, and a team's before one for all teams. So a rule is
 * removed where those after it then say what is wanted, and set otherwise. To mute a whole
 * workload, the kernels that were unmuted by themselves must follow.
 * @param {Api.Regression} regression @returns {Promise<Plan>}
 */
async function muting({ kernel_id, workload, team, muted }) {
  /** @type {Api.Rule[]} */
  const rules = (await requestAll('rules', { workload }, Infinity)).items;
  /** @param {Api.Text} id Of a kernel, or null for the workload @param {Api.Text} owner */
  const ruled = (id, owner) =>
    rules.find((rule) => rule.kernel_id === id && rule.team === owner)?.muted ?? null;
  /** @param {Api.Text} id */
  const inherited = (id) => (team === null ? null : ruled(id, null));
  /** @param {Api.Text} id */
  const settled = (id) => ruled(id, team) ?? inherited(id);
  /** @param {Api.Text} id @param {boolean} otherwise Whether it is muted if no rule names it */
  function step(id, otherwise) {
    const wanted = (inherited(id) ?? otherwise) === !muted ? null : !muted;
    const [make, undo] = [wanted, ruled(id, team)].map((value) =>
      ({ path: 'rules', body: { team, ...id ? { kernel_id: id } : { workload }, muted: value } }));
    return { make, undo };
  }
  const own = kernel_id;
  const exceptions = own ? [] : [...new Map(rules.map((rule) => [rule.kernel_id, rule])).values()]
    .filter((rule) => rule.kernel_id && settled(rule.kernel_id) === muted);
  const verb = muted ? 'Unmute' : 'Mute';
  const text = [muted ? 'Its regressions will send alerts and fail checks again.'
    : 'Its regressions, future ones too, will send no alerts and fail no checks. They are still '
      + 'listed here, and you can unmute it at any time.'];
  if (exceptions.length > 0) {
    const fate = muted ? 'Kernels that were muted by themselves stay so'
      : 'This also mutes the kernels that were unmuted by themselves';
    text.push(`${fate}: ${kernelNames(exceptions)}.`);
  }
  return {
    verb, text, title: `${verb} ${own ? 'this kernel' : 'the whole workload'}?`, done: `${verb}d.`,
    steps: [step(own, own !== null && settled(null) === true),
      ...muted ? [] : exceptions.map((rule) => step(rule.kernel_id, true))],
  };
}

/** @param {Api.Regression} regression */
export function decisionButtons(regression) {
  const { state, muted } = regression;
  const mayDecide = readMe()?.rights.includes('triage') ?? true;
  const mute = () => muting(regression).then((plan) => ask(plan, mayDecide),
    (error) => toast(`The rules could not be read: ${error.message}.`));
  return [
    h('button', { key: 'mute', onclick: mute }, muted ? 'Unmute' : 'Mute'),
    (state === 'open' || state === 'accepted') && h('button', {
      key: 'accept', class: state === 'open' && 'primary',
      onclick: () => ask(acceptance(regression), mayDecide),
    }, state === 'open' ? 'Accept' : 'Reopen'),
  ];
}
