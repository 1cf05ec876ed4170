// The pieces that views are made of.

import { readMe, refresh } from '../base/data.js';
import { h } from '../base/dom.js';
import * as format from '../base/format.js';
import { linkWith } from '../base/route.js';
import { toast } from './overlays.js';

/** @typedef {import('../base/dom.js').Child} Child */
/** @typedef {import('../base/dom.js').Leaf} Leaf */

/** @param {string} href @param {...Child} children */
export const link = (href, ...children) => h('a', { href }, ...children);

/** @param {...Child} children */
export const note = (...children) => h('p.note', null, ...children);

/** In place of content that does not exist. @param {...Child} children */
export const nothing = (...children) => h('p.nothing', null, ...children);

/** @param {string} text @param {'bad' | 'good' | 'plain'} [tone] */
export const badge = (text, tone = 'plain') => h('span.badge', { class: tone }, text);

/** A word that explains itself on hover, focus or tap. @param {Leaf} text @param {string} tip */
export const term = (text, tip) => h('span.term', { 'tabindex': 0, 'data-tip': tip }, text);

/** @param {string} time */
export const when = (time) =>
  h('time', { 'datetime': time, 'data-tip': format.fullTime(time) }, format.ago(time));

/** @param {string | null} hash */
export const commit = (hash) =>
  (hash ? h('code.commit', { 'data-tip': hash }, format.shortCommit(hash)) : format.MISSING);

/** @param {string} label @param {Child} value @param {string} caption @param {string} tip */
export function tile(label, value, caption, tip) {
  return h('div.tile', { key: label },
    h('dt', null, term(label, tip)), h('dd.value', null, value), h('dd.caption', null, caption));
}

/** @param {...Child} children */
export const tiles = (...children) => h('dl.tiles', null, ...children);

/** Leaves out those with no value. @param {[string, Leaf][]} pairs */
export function facts(pairs) {
  return h('dl.facts', null, pairs.filter(([, value]) => value).map(([label, value]) =>
    h('div', null, h('dt', null, label), h('dd', null, value))));
}

/** A line under a name. Leaves out what is not known. @param {...(Api.Text | undefined)} parts */
export const subline = (...parts) => h('small.owner', null, parts.filter(Boolean).join(' · '));

/** @param {Child} title @param {...Child} beside */
export function heading(title, ...beside) {
  return h('div.heading', null, h('h1', { tabindex: -1 }, title), ...beside);
}

/** For a view that the bar of sections already names. @param {string} title */
export const unseenHeading = (title) => h('h1.unseen', { tabindex: -1 }, title);

/** @param {Error} error */
export function failure(error) {
  return h('div.failure', { role: 'alert' },
    h('p', null, h('strong', null, 'This could not be loaded. '),
      `${format.capitalized(error.message)}.`),
    h('button', { onclick: () => refresh() }, 'Try again'));
}

/**
 * The content once its data is there; until then a placeholder, or the error.
 * @template T
 * @param {import('../base/data.js').Result<T>} result
 * @param {(data: T) => Child} content
 */
export function loaded({ data, error }, content) {
  if (data !== undefined) return h('div.loaded', null, content(data));
  if (error) return h('div.loaded', null, failure(error));
  return h('div.loaded', { 'aria-busy': 'true' },
    h('div.skeleton', null, h('span.unseen', null, 'Loading')));
}

/**
 * @param {string} id
 * @param {{title: string, about?: string, actions?: Child}} head
 * @param {...Child} body
 */
export function card(id, { title, about, actions }, ...body) {
  return h('section.card', { id, 'key': id, 'aria-label': title },
    h('header', null,
      h('div.titles', null, h('h2', null, title), about && h('p.about', null, about)),
      h('div.actions', null, actions)),
    ...body);
}

/** Side by side where there is room. @param {...Child} cards */
export const pair = (...cards) => h('div.pair', null, ...cards);

/**
 * Links that set one parameter.
 * @param {string} name @param {string} current @param {[string, string][]} options Value and label
 */
export function choice(name, current, options) {
  return h('div.choice', { key: name }, options.map(([value, label]) => h('a', {
    'href': linkWith({ [name]: value }), 'aria-current': value === current && 'true',
  }, label)));
}

/**
 * A labelled list, which also offers a `current` value that is not among its options.
 * @param {string} label @param {string} current @param {[string, string][]} options
 * @param {(value: string) => unknown} choose
 */
export function select(label, current, options, choose) {
  const all = options.some(([value]) => value === current)
    ? options : [[current, current], ...options];
  return h('label.field', { key: label }, h('span', null, label),
    h('select', { onchange: (event) => choose(event.target.value) }, all.map(([value, text]) =>
      h('option', { value, key: value, selected: value === current }, text))));
}

/** Text with a button that copies it. @param {string} text @param {string} what */
export function copyable(text, what) {
  /** @param {{target: HTMLElement}} event */
  async function onclick({ target }) {
    try {
      await navigator.clipboard.writeText(text);
      toast('Copied.');
    } catch { // there is no clipboard over plain HTTP
      getSelection()?.selectAllChildren(target.previousElementSibling ?? target);
      toast(document.execCommand('copy') ? 'Copied.' : 'Selected. Copy it with Ctrl+C.');
    }
  }
  return h('div.copyable', null, h('pre', { tabindex: 0 }, text),
    h('button.small', { onclick, 'aria-label': `Copy ${what}` }, 'Copy'));
}

/** Unless the title already is that. @param {string} name @param {string} title */
export function fullName(name, title, symbol = name) {
  return name !== title && h('details.full-name', null,
    h('summary', null, `Full name (${format.plural([...name].length, 'character')})`),
    copyable(name, 'the full name'),
    symbol !== name && [note('Its latest symbol:'), copyable(symbol, 'the symbol')]);
}

/** @param {number} share From 0 to 1 @param {string} [tone] */
export function meter(share, tone = 'loss') {
  const width = Math.max(0, Math.min(100, share * 100)).toFixed(1);
  return h('svg.meter', {
    'class': tone, 'viewBox': '0 0 100 1', 'preserveAspectRatio': 'none', 'aria-hidden': 'true',
  }, h('path', { d: `M0 0h${width}v1H0z` }));
}

/** What a command needs to send batches to this daemon. It cannot pass a proxy's sign-in. */
export function serverFlags() {
  const via = readMe()?.via ?? 'none';
  const url = via === 'proxy' ? 'DAEMON_URL'
    : location.origin + location.pathname.replace(/\/$/, '');
  return `--server ${format.shellWord(url)}${via === 'none' ? '' : ' --token-file ingest.tokens'}`;
}
