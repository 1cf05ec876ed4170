// Picks the view for the URL, draws it, and draws it again whenever the URL or its data changes.

import { dataState, onData, refresh, tracked } from './base/data.js';
import { h, morphChildren } from './base/dom.js';
import { printable } from './base/format.js';
import { readLatestRun } from './base/range.js';
import { currentRoute, viewOf } from './base/route.js';
import { watchSession } from './base/session.js';
import { changesView } from './lists/change_list.js';
import { kernelsView } from './lists/kernel_list.js';
import { regressionsView } from './lists/regression_list.js';
import { runsView } from './lists/run_list.js';
import { closeFold, filterBar } from './parts/filter_bar.js';
import { staleBanner, systemIsDark, theme, topBar } from './parts/frame.js';
import { watchTips } from './parts/overlays.js';
import { failure, heading, link, loaded, nothing } from './parts/parts.js';
import { tokenPrompt } from './parts/token.js';
import { diffView } from './views/diff_view.js';
import { fleetView } from './views/fleet_view.js';
import { kernelView } from './views/kernel_view.js';
import { overview } from './views/overview.js';
import { regressionView } from './views/regression_view.js';
import { reportView } from './views/report_view.js';
import { runView } from './views/run_view.js';
import { searchView } from './views/search_view.js';
import { welcome } from './views/welcome.js';

const REFRESH_MS = 30e3;
const EMPTY_REFRESH_MS = 3e3;
/** Replies that arrive this close together are drawn together. */
const GATHER_MS = 30;

/** @typedef {{title: string, content: import('./base/dom.js').Child}} View */

/** @type {Map<string, (id: string) => View>} */
const VIEWS = new Map(Object.entries({
  '': overview,
  'regressions': regressionsView,
  'regressions/ID': regressionView,
  'changes': changesView,
  'kernels': kernelsView,
  'kernels/ID': kernelView,
  'runs': runsView,
  'runs/ID': runView,
  'diff': diffView,
  'fleet': fleetView,
  'report': reportView,
  'search': searchView,
}));

const app = /** @type {HTMLElement} */ (document.getElementById('app'));
let drawTimer = 0;
let refreshedAt = Date.now();
let isEmpty = false;
/** A selector for what takes the focus once it is drawn. */
let awaited = '';

function notFound() {
  return { title: 'No such page',
    content: [heading('No such page'), nothing(link('#/', 'Go to the overview'))] };
}

/** @returns {View & {filters?: import('./base/dom.js').Child}} */
function currentView() {
  const latest = readLatestRun();
  isEmpty = latest.data?.items.length === 0;
  if (!latest.data) return { title: 'Loading', content: loaded(latest, () => null) };
  if (isEmpty) return welcome();
  const { path, id } = currentRoute();
  const view = VIEWS.get(viewOf(path)) ?? notFound;
  try {
    return { ...view(id), filters: filterBar() };
  } catch (error) { // the other views stay within reach
    reportError(error);
    return { title: 'Error', content: failure(new Error(`the page has a fault: ${error}`)) };
  }
}

function build() {
  const wanted = currentView();
  const { refusal } = dataState();
  /** @type {typeof wanted} */
  const { title, content, filters } = refusal ? tokenPrompt(refusal) : wanted;
  document.title = printable(`${title} · Bankwatch`);
  return h('div', null, topBar(!refusal && !isEmpty, draw), !refusal && staleBanner(), filters,
    h('main', { key: refusal ? 'prompt' : `/${currentRoute().path}` }, content));
}

/** Focuses the awaited element once it is drawn, unless the reader has moved the focus since. */
function placeFocus() {
  const target = document.querySelector('.prompt input') ?? (awaited && app.querySelector(awaited));
  if (!(target instanceof HTMLElement)) return;
  if (document.activeElement === document.body) target.focus({ preventScroll: true });
  awaited = '';
}

function draw() {
  clearTimeout(drawTimer);
  drawTimer = 0;
  document.documentElement.dataset.theme = theme();
  morphChildren(app, tracked(build));
  app.dataset.settled = dataState().isLoading ? '' : location.hash || '#/';
  placeFocus();
}

/** @param {HashChangeEvent} event */
function navigate({ oldURL }) {
  const [oldPath] = new URL(oldURL).hash.replace(/^#\/?/, '').split('?');
  const isElsewhere = oldPath !== currentRoute().path;
  const isRevisit = history.state !== null;
  if (isElsewhere) {
    awaited = 'h1';
    /** @type {HTMLElement | null} */ (document.activeElement)?.blur();
  }
  draw();
  if (isRevisit && isElsewhere) scrollTo(0, history.state.scrollY);
  else if (isElsewhere || location.hash.includes('cursor=')) scrollTo(0, 0);
}

function refreshIfDue() {
  const period = isEmpty ? EMPTY_REFRESH_MS : REFRESH_MS;
  if (document.hidden || dataState().refusal || Date.now() - refreshedAt < period) return;
  refreshedAt = Date.now();
  refresh();
}

/** @param {KeyboardEvent} event */
function shortcut(event) {
  const target = /** @type {Element} */ (event.target);
  if (event.key === 'Escape') closeFold(true);
  const isTyping = target.closest('input, dialog');
  if (event.key !== '/' || event.ctrlKey || event.metaKey || isTyping) return;
  event.preventDefault();
  /** @type {HTMLInputElement | null} */ (document.getElementById('search'))?.select();
}

/** Notes the scroll position in the history's entry, before a link or a chart leaves it. */
function notePlace() {
  history.replaceState({ scrollY }, '');
}

history.scrollRestoration = 'manual';
onData(() => {
  app.dataset.settled = '';
  drawTimer ||= setTimeout(draw, dataState().isLoading ? GATHER_MS : 0);
});
addEventListener('hashchange', navigate);
addEventListener('keydown', shortcut);
addEventListener('click', notePlace, true);
addEventListener('click', ({ target }) =>
  target instanceof Element && !target.closest('.fold') && closeFold(false));
addEventListener('scrollend', notePlace);
systemIsDark.addEventListener('change', draw);
setInterval(refreshIfDue, 1e3);
watchTips();
watchSession();
draw();
