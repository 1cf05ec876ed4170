// Search, filters and time range. They have no state of their own: they read and write the URL.

import { dataState, readAll } from '../base/data.js';
import { h } from '../base/dom.js';
import { HOUR_MS } from '../base/format.js';
import { chosenRange, parseTime, PRESETS, rangeLabel } from '../base/range.js';
import { go, linkWith, parameter } from '../base/route.js';
import { select } from './parts.js';

const TYPING_MS = 250;
const METHODS = ['sampled', 'exact', 'imported'];

/** The filters under "More filters". @type {Record<string, string>} */
const FOLDED = { gpu_model: 'GPU model', user: 'User', job: 'Job', host: 'Host', method: 'Method' };

let typingTimer = 0;
/** The list of workloads is fetched only after the first view is drawn, so as not to delay it. */
let isPastFirstView = false;

/** @param {() => void} redraw */
function search(redraw) {
  /** @param {{target: HTMLInputElement}} event */
  function oninput({ target }) {
    // One step back undoes a whole search, not one letter of it.
    history[parameter('q') ? 'replaceState' : 'pushState'](null, '', linkWith({ q: target.value }));
    clearTimeout(typingTimer);
    typingTimer = setTimeout(redraw, TYPING_MS);
  }
  return h('input.search', {
    oninput, 'id': 'search', 'type': 'search', 'value': parameter('q'), 'spellcheck': 'false',
    'autocomplete': 'off', 'placeholder': 'Search kernel names  ( / )',
    'aria-label': 'Search kernel names',
  });
}

function workloadList() {
  isPastFirstView ||= !dataState().isLoading;
  /** @type {Api.Workload[]} */
  const workloads = (isPastFirstView && readAll('workloads', {}).data?.items) || [];
  /** @type {[string, string][]} */
  const options = workloads.map(({ workload }) => workload).sort().map((name) => [name, name]);
  return select('Workload', parameter('workload'), [['', 'All'], ...options],
    (workload) => go(linkWith({ workload })));
}

function rangeList() {
  const { since, until } = chosenRange();
  const isPreset = !until && PRESETS.has(since);
  /** @type {[string, string][]} */
  const own = isPreset ? [] : [['', rangeLabel()]];
  return select('Time', isPreset ? since : '', [...own, ...PRESETS],
    (preset) => go(linkWith({ since: preset, until: null })));
}

/** As a datetime-local input holds it; empty for an age. @param {string} text */
function localTime(text) {
  const time = new Date(PRESETS.has(text) ? NaN : parseTime(text));
  const shifted = new Date(time.getTime() - time.getTimezoneOffset() * 60e3);
  return Number.isNaN(shifted.getTime()) ? '' : shifted.toISOString().slice(0, 16);
}

/** @param {string} name */
function foldedField(name) {
  const value = parameter(name);
  return h('label.stacked', { key: name }, FOLDED[name],
    h('input', { name, value, list: name === 'method' && 'methods', placeholder: 'any' }),
    name === 'method' && h('datalist', { id: 'methods' },
      METHODS.map((method) => h('option', { value: method }))));
}

/**
 * Figures are kept by the hour, so a typed range is widened to whole hours. Otherwise it could miss
 * batches that lie within it.
 * @param {string} name `since` or `until` @param {string} typed
 */
function rangeEnd(name, typed) {
  const hours = (name === 'since' ? Math.floor : Math.ceil)(Date.parse(typed) / HOUR_MS);
  return new Date(hours * HOUR_MS).toISOString().replace('.000', '');
}

/** @param {Event & {target: HTMLFormElement}} event */
function applyFolded(event) {
  event.preventDefault();
  const changed = [...event.target.querySelectorAll('input')]
    .filter((input) => input.value !== input.defaultValue)
    .map(({ name, type, value }) =>
      [name, type === 'datetime-local' && value ? rangeEnd(name, value) : value.trim()]);
  const fold = event.target.closest('details');
  fold?.removeAttribute('open');
  fold?.querySelector('summary')?.focus();
  go(linkWith(Object.fromEntries(changed)));
}

/** @param {string[]} names @param {boolean} hasRange */
function moreFilters(names, hasRange) {
  return h('details.fold', null, h('summary', null, 'More filters'),
    h('form.card', { onsubmit: applyFolded }, names.map(foldedField),
      hasRange && [['since', 'From'], ['until', 'Until']].map(([name, label]) =>
        h('label.stacked', { key: name }, label,
          h('input', { name, type: 'datetime-local', value: localTime(parameter(name)) }))),
      h('button.primary', null, 'Apply')));
}

/** @param {string} name */
function chip(name) {
  const text = `${FOLDED[name]}: ${parameter(name)}`;
  return h('a.chip', { 'key': name, 'href': linkWith({ [name]: null }),
    'aria-label': `Remove the filter ${text}` }, h('span', null, text), '×');
}

/** @param {readonly string[]} names Those that the view heeds @param {() => void} redraw */
export function filterBar(names, redraw) {
  const folded = names.filter((name) => name in FOLDED);
  const hasRange = names.includes('since');
  return names.length > 0 && h('div.filters', { role: 'search' },
    names.includes('q') && search(redraw),
    names.includes('workload') && workloadList(),
    hasRange && rangeList(),
    moreFilters(folded, hasRange),
    folded.filter((name) => parameter(name)).map(chip));
}
