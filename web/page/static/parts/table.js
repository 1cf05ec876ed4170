// Tables. One with all its rows at hand can be sorted; the others are pages in the daemon's order.

import { requestAll } from '../base/api.js';
import { h } from '../base/dom.js';
import * as format from '../base/format.js';
import { linkWith, parameter } from '../base/route.js';
import { downloadCsv } from './csv.js';
import { toast } from './overlays.js';
import { link, term } from './parts.js';

export const PAGE_ROWS = 25;
const MAX_CSV_ROWS = 100000;

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} label
 * @property {(row: Row) => import('../base/dom.js').Child} cell
 * @property {(row: Row) => number | string | null} [order] What it is sorted by
 * @property {string} [tip]
 * @property {string} [style] Classes: `number`, `name`, `text` or `prose`. On a narrow screen,
 *     `wide` gets more room and `long` a whole line
 */

/** @param {Column<any>} column */
const slug = (column) => column.label.toLowerCase().replaceAll(' ', '-');

/** @param {Column<any>} column @param {string} [sortName] */
function header(column, sortName) {
  const { label, tip, order, style } = column;
  if (!sortName || !order) {
    return h('th', { scope: 'col', class: style }, tip ? term(label, tip) : label);
  }
  const [up, down] = [slug(column), `-${slug(column)}`];
  const current = parameter(sortName);
  const isDownNext = current === up || (current !== down && style?.includes('number'));
  const direction = current === up ? 'ascending' : current === down && 'descending';
  return h('th', { 'scope': 'col', 'class': style, 'aria-sort': direction },
    h('a', {
      'class': tip && 'term', 'data-tip': tip,
      'href': linkWith({ [sortName]: isDownNext ? down : up }),
    }, label));
}

/**
 * @template Row
 * @param {Column<Row>[]} columns @param {Row[]} rows @param {(row: Row) => string} keyOf
 * @param {string} [sortName] The parameter that holds its order
 */
export function table(columns, rows, keyOf, sortName) {
  return h('div.scroller', null, h('table', null,
    h('thead', null, h('tr', null, columns.map((column) => header(column, sortName)))),
    h('tbody', null, rows.map((row) => h('tr', { key: keyOf(row) },
      columns.map(({ style, label, cell }) =>
        h('td', { 'class': style, 'data-label': label }, cell(row))))))));
}

/**
 * What has no value comes last.
 * @template Row @param {Column<Row>[]} columns @param {Row[]} rows
 */
function sorted(columns, rows, sort = '') {
  const order = columns.find((column) => slug(column) === sort.replace(/^-/, ''))?.order;
  if (!order) return rows;
  const { compare } = new Intl.Collator('en', { numeric: true });
  return [...rows].sort((left, right) => {
    const a = order(left), b = order(right);
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    const rising = typeof a === 'number' ? a - Number(b) : compare(a, String(b));
    return sort.startsWith('-') ? -rising : rising;
  });
}

/**
 * A sortable table that shows its first rows until it is asked for all.
 * @template Row
 * @param {string} name Of its parameters
 * @param {Column<Row>[]} columns @param {Row[]} rows @param {(row: Row) => string} keyOf
 */
export function wholeTable(name, columns, rows, keyOf, firstRows = 10) {
  const isLong = rows.length > firstRows + 2;
  const showsAll = !isLong || parameter(name) === 'all';
  const ordered = sorted(columns, rows, parameter(`${name}_sort`));
  return h('div.whole', null,
    table(columns, showsAll ? ordered : ordered.slice(0, firstRows), keyOf, `${name}_sort`),
    isLong && h('p.pager', null,
      link(linkWith({ [name]: showsAll ? null : 'all' }),
        showsAll ? 'Show fewer' : `Show all ${format.count(rows.length)}`)));
}

/** @param {Api.List<unknown>} page */
export function pager({ next }) {
  const isLater = parameter('cursor') !== '';
  return (isLater || next) && h('p.pager', null,
    isLater && h('a', { key: 'first', href: linkWith({}) }, '« First page'),
    next && h('a', { key: 'next', href: linkWith({ cursor: next }) }, 'Next page ›'));
}

/** @param {string} name @param {() => unknown} onclick */
export const downloadButton = (name, onclick, form = 'CSV') => h('button.small',
  { onclick, 'key': form, 'aria-label': `Download ${name} as ${form}` }, `↓ ${form}`);

/** @param {string} name @param {object[] | undefined} items */
export function csvButton(name, items) {
  return items && items.length > 0 && downloadButton(name, () => downloadCsv(name, items));
}

/** @type {Set<string>} */
const downloading = new Set();

/**
 * Downloads every page of a list.
 * @param {string} name @param {string} path @param {import('../base/route.js').Changes} parameters
 */
export function listCsvButton(name, path, parameters) {
  return downloadButton(name, async () => {
    toast('Fetching all rows…');
    if (downloading.has(name)) return;
    downloading.add(name);
    try {
      const { items, next } = await requestAll(path, parameters, MAX_CSV_ROWS);
      const rows = format.plural(items.length, 'row');
      if (items.length > 0) downloadCsv(name, items);
      if (next) toast(`Saved only the first ${rows}. Narrow the filters for the rest.`);
      else toast(items.length > 0 ? `Saved ${rows}.` : 'There are no rows to save.');
    } catch (error) {
      toast(`Nothing was saved: ${/** @type {Error} */ (error).message}.`);
    }
    downloading.delete(name);
  });
}
