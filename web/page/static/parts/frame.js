// What surrounds every view: the bar of sections, the theme, and word of stale data.

import { dataState, refresh } from '../base/data.js';
import { h } from '../base/dom.js';
import * as format from '../base/format.js';
import { currentRoute, linkTo } from '../base/route.js';
import { recall, save } from '../base/saved.js';
import { signOut } from './token.js';

const SECTIONS = [['', 'Overview'], ['regressions', 'Regressions'], ['kernels', 'Kernels'],
  ['runs', 'Runs'], ['fleet', 'Fleet']];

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

/** @param {boolean} hasSections @param {() => void} redraw */
export function topBar(hasSections, redraw) {
  const { section } = currentRoute();
  return h('header.top', { class: dataState().isLoading && 'loading' },
    h('button.skip', { onclick: () => document.querySelector('h1')?.focus() }, 'Skip to content'),
    h('a.brand', { href: '#/' }, h('img', { src: 'static/icon.svg', alt: '' }), 'Bankwatch'),
    hasSections && h('nav', { 'aria-label': 'Sections' }, SECTIONS.map(([path, label]) =>
      h('a', { 'href': linkTo(path), 'aria-current': path === section && 'page' }, label))),
    h('div.actions', null,
      hasSections && h('button.quiet', {
        'key': 'refresh', 'onclick': () => refresh(),
        'data-tip': 'The page also refreshes by itself, every 30 seconds.',
      }, 'Refresh'),
      themeButton(redraw),
      hasSections && recall('token') && h('button.quiet', { onclick: signOut }, 'Sign out')));
}

export function staleBanner() {
  const { staleError, staleSince } = dataState();
  return staleError && h('p.stale', { role: 'alert' },
    `Not up to date: ${staleError.message}. This is from ${format.moment(staleSince)}, and the `
    + 'page keeps trying.');
}
