// Filters and time range. They have no state of their own: they read and write the URL.

import { dataState, readAll, readMe } from '../base/data.js';
import { h } from '../base/dom.js';
import * as format from '../base/format.js';
import {
  chosenRange, isRangeInexact, parseTime, PRESETS, rangeLabel, toWholeHour, writeTime,
} from '../base/range.js';
import { chosen, go, linkWith, NO_TEAM, parameter, shownFilters } from '../base/route.js';
import { note, select } from './parts.js';

const METHODS = ['sampled', 'exact', 'imported'];
const STATUSES = ['troubled', 'silent', 'unmeasurable', 'degraded', 'measuring', 'idle'];

/** The filters under "More filters". @type {Record<string, string>} */
const FOLDED = {
  q: 'Kernel name', user: 'User', job: 'Job', cluster: 'Cluster', host: 'Host',
  gpu_model: 'GPU model', gpu_uuid: 'GPU UUID', driver: 'Driver', commit: 'Commit',
  branch: 'Branch', method: 'Method', label: 'Label',
};
/** @type {Record<string, string>} */
const HINTS = { q: 'a part of it', commit: 'the whole hash', label: 'KEY:VALUE' };
/** Those that are shown as chips. @type {Record<string, string>} */
const CHIPS = { ...FOLDED, reason: 'Reason' };

/** The lists to choose from are fetched only after the first view, so as not to delay it. */
let isPastFirstView = false;

/** Undefined until they are known. @param {'team' | 'workload'} grouping */
function readNames(grouping) {
  /** @type {import('../base/data.js').Result<Api.List<{group: Api.Text}>>} */
  const { data, error } = readAll('totals', { group_by: grouping });
  return data?.items.flatMap(({ group }) => group || []).sort() ?? (error && []);
}

/** The teams whose runs the reader can see. */
export const readTeams = () => readMe()?.teams ?? readNames('team');

/** @param {string} name @param {string[]} values */
function list(name, values, write = (/** @type {string} */ value) => value) {
  /** @type {[string, string][]} */
  const options = values.map((value) => [value, write(value)]);
  return select(format.capitalized(name), parameter(name), [['', 'All'], ...options],
    (value) => go(linkWith({ [name]: value })));
}

function teamList() {
  const teams = (isPastFirstView && readTeams()) || [];
  return (parameter('team') || teams.length > (readMe()?.teams ? 1 : 0))
    && list('team', parameter('team') === NO_TEAM ? [...teams, NO_TEAM] : teams,
      (team) => (team === NO_TEAM ? 'None' : team));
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
const valuesOf = (name) => [chosen([name])[name] || []].flat().map(String);

/** A label is added to those that are there. @param {string} name */
function foldedField(name) {
  const isLabel = name === 'label';
  return h('label.stacked', { key: name }, FOLDED[name],
    h('input', { name, value: isLabel ? '' : parameter(name), list: name === 'method' && 'methods',
      placeholder: HINTS[name] ?? 'any', pattern: isLabel && '[^:]*:.*',
      autocapitalize: 'off' }),
    name === 'method' && h('datalist', { id: 'methods' },
      METHODS.map((method) => h('option', { value: method }))));
}

/** @param {HTMLInputElement} input */
function typedValue({ name, type, value }) {
  if (type === 'datetime-local') return value && toWholeHour(name, writeTime(Date.parse(value)));
  return name === 'label' ? [...new Set([...valuesOf(name), value.trim()])] : value.trim();
}

/** Closes "More filters", if it is open. @param {boolean} takesFocus */
export function closeFold(takesFocus) {
  const fold = document.querySelector('details.fold[open]');
  fold?.removeAttribute('open');
  if (takesFocus) fold?.querySelector('summary')?.focus();
}

/** @param {Event & {target: HTMLFormElement}} event */
function applyFolded(event) {
  event.preventDefault();
  const changed = [...event.target.querySelectorAll('input')]
    .filter((input) => input.value !== input.defaultValue)
    .map((input) => [input.name, typedValue(input)]);
  event.target.reset();
  closeFold(true);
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

/** Before a chip goes, a neighbour takes the focus. @param {{currentTarget: Element}} event */
function passFocus({ currentTarget: chip }) {
  const heir = chip.nextElementSibling?.closest('.chip') ?? chip.previousElementSibling;
  const target = heir?.matches('.chip') ? heir : heir?.querySelector('summary, select');
  if (target instanceof HTMLElement) target.focus();
}

/** @param {string} name */
function chips(name) {
  const values = valuesOf(name);
  return values.map((value) => h('a.chip', {
    'key': `${name} ${value}`, 'onclick': passFocus,
    'href': linkWith({ [name]: values.filter((other) => other !== value) }),
    'aria-label': `Remove the filter ${CHIPS[name]}: ${value}`,
  }, h('span', null, `${CHIPS[name]}: ${value}`), '×'));
}

export function filterBar() {
  isPastFirstView ||= !dataState().isLoading;
  const names = shownFilters();
  const folded = Object.keys(FOLDED).filter((name) => names.includes(name));
  const hasRange = names.includes('since');
  return names.length > 0 && h('div.filters', { 'role': 'group', 'aria-label': 'Filters' },
    names.includes('team') && teamList(),
    names.includes('workload') && list('workload',
      (isPastFirstView && readNames('workload')) || []),
    names.includes('status') && list('status', STATUSES, format.capitalized),
    hasRange && rangeList(),
    folded.length > 0 && moreFilters(folded, hasRange),
    names.filter((name) => name in CHIPS).flatMap(chips),
    hasRange && isRangeInexact()
      && note(`Figures are kept by the hour, so these cover whole hours: ${rangeLabel()}.`));
}
