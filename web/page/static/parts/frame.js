// What surrounds every view: the sections, the search, who is signed in, the theme, and word of
// stale data.

import { dataState, readMe, refresh } from '../base/data.js';
import { h } from '../base/dom.js';
import * as format from '../base/format.js';
import { currentRoute, linkAfresh, linkTo, parameter } from '../base/route.js';
import { recall, save } from '../base/saved.js';
import { elevatedToken, readerToken, signOut } from '../base/session.js';
import { term } from './parts.js';

const SECTIONS = [['', 'Overview'], ['regressions', 'Regressions'], ['kernels', 'Kernels'],
  ['runs', 'Runs'], ['fleet', 'Fleet'], ['report', 'Report']];
const TYPING_MS = 250;

let typingTimer = 0;

export const systemIsDark = matchMedia('(prefers-color-scheme: dark)');
const systemTheme = () => (systemIsDark.matches ? 'dark' : 'light');
export const theme = () => recall('theme') || systemTheme();

/** @param {() => void} redraw */
function themeButton(redraw) {
  const other = theme() === 'dark' ? 'light' : 'dark';
  function onclick() {
    save('theme', other === systemTheme() ? '' : other, true);
    redraw();
  }
  return h('button.quiet', { onclick, 'key': 'theme', 'aria-label': `Use the ${other} theme` },
    format.capitalized(other));
}

/** @param {() => void} redraw */
function searchBox(redraw) {
  const isSearching = () => currentRoute().section === 'search';
  /** @param {{target: HTMLInputElement}} event */
  function oninput({ target }) {
    // One step back undoes a whole search, not one letter of it.
    history[isSearching() ? 'replaceState' : 'pushState'](null, '',
      linkAfresh('search', { q: target.value }));
    clearTimeout(typingTimer);
    typingTimer = setTimeout(redraw, TYPING_MS);
  }
  return h('input.search', {
    oninput, 'id': 'search', 'type': 'search', 'value': isSearching() ? parameter('q') : '',
    'spellcheck': 'false', 'autocomplete': 'off', 'autocapitalize': 'off',
    'placeholder': 'Kernel, run, job, commit or host  ( / )',
    'aria-label': 'Search for a kernel, run, job, commit, workload or host',
  });
}

function signedIn() {
  const me = readMe();
  if (!me?.name) return null;
  const teams = me.teams?.join(', ');
  return h('span.who', null, term(teams ? `${me.name} · ${teams}` : me.name,
    `Signed in as ${me.name}, ${me.via === 'proxy' ? 'by the site\'s proxy' : 'by a token'}. `
    + (teams ? `You see only the runs of ${teams}.` : 'You see every team\'s runs.')));
}

/** @param {boolean} hasSections @param {() => void} redraw */
export function topBar(hasSections, redraw) {
  const { section } = currentRoute();
  return h('header.top', { class: dataState().isLoading && 'loading' },
    h('button.skip', { onclick: () => document.querySelector('h1')?.focus() }, 'Skip to content'),
    h('a.brand', { href: '#/' }, h('img', { src: 'static/icon.svg', alt: '' }), 'Bankwatch'),
    hasSections && h('nav', { 'aria-label': 'Sections' }, SECTIONS.map(([path, label]) =>
      h('a', { 'href': linkTo(path), 'aria-current': path === section && 'page' }, label))),
    hasSections && searchBox(redraw),
    h('div.actions', null,
      signedIn(),
      hasSections && h('button.quiet', {
        'key': 'refresh', 'onclick': () => refresh(),
        'data-tip': 'The page also refreshes by itself, every 30 seconds.',
      }, 'Refresh'),
      themeButton(redraw),
      (readerToken() || elevatedToken())
        && h('button.quiet', { onclick: signOut, key: 'out' }, 'Sign out')));
}

export function staleBanner() {
  const { staleError, staleSince } = dataState();
  return staleError && h('p.stale', { role: 'alert' },
    `Not up to date: ${staleError.message}. This is from ${format.moment(staleSince)}, and the `
    + 'page keeps trying.');
}
