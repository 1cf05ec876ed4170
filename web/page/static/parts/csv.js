// Tables as CSV, with the API's field names and unrounded values.

import { exactDigits } from '../base/api.js';
import { h } from '../base/dom.js';

/**
 * Where a spreadsheet would see a formula begin: at the start, or after what it takes for the end
 * of a cell if it expects semicolons or tabs. Long padding counts as one, unseen.
 */
const FORMULA =
  /(?<=^|[;\t\r\n])(?=[\s"\p{Cc}\p{Cf}]{0,32}[=+\-@＝＋－＠]|[\s"\p{Cc}\p{Cf}]{33})/gu;

/** @param {unknown} value */
function cell(value) {
  if (value === null || value === undefined) return '';
  if (typeof value === 'number' || typeof value === 'boolean') return String(value);
  const text = typeof value === 'string' ? value : JSON.stringify(value);
  return `"${text.replace(FORMULA, '\'').replaceAll('"', '""')}"`;
}

/** The byte order mark makes Excel read UTF-8. @param {Record<string, any>[]} items */
export function toCsv(items) {
  const fields = [...new Set(items.flatMap(Object.keys))];
  const rows = items.map((item) =>
    fields.map((field) => exactDigits.get(item)?.get(field) ?? cell(item[field])));
  return `\ufeff${[fields, ...rows].map((row) => `${row.join(',')}\r\n`).join('')}`;
}

/** @param {string} name With its extension @param {string} text @param {string} type */
export function download(name, text, type) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  h('a', { href, download: `bankwatch-${name}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60e3);
}

/** @param {string} name @param {object[]} items */
export const downloadCsv = (name, items) => download(`${name}.csv`, toCsv(items), 'text/csv');
