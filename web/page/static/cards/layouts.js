// What `run --explain` found: races, layouts without conflicts, and the worst request drawn.

import { h } from '../base/dom.js';
import * as format from '../base/format.js';
import { copyable, note } from '../parts/parts.js';

const BANKS = 32, BANK_BYTES = 4;

/**
 * A row for each lane, and a column for each bank.
 * @param {string} title @param {Api.Measure[]} addresses @param {number} bytes Of each lane
 * @param {Api.BankRequest} request
 */
function drawing(title, addresses, bytes, { wavefronts, conflicting_lanes: conflicting }) {
  const cells = addresses.flatMap((address, lane) => Array.from({ length: BANKS }, (_, bank) => {
    const offset = bank * BANK_BYTES - Number(address) % (BANKS * BANK_BYTES);
    const isUsed = address !== null && offset > -BANK_BYTES && offset < bytes;
    return h(isUsed ? `i.${conflicting.includes(lane) ? 'waits' : 'served'}` : 'i', null);
  }));
  const caption = `${title}: ${format.plural(wavefronts, 'wavefront', 'wavefronts')}`;
  return h('figure', null, h('div.banks', { 'role': 'img', 'aria-label': caption }, cells),
    h('figcaption', null, caption));
}

/** @param {Api.Fix} fix */
function layout(fix) {
  return h('div.layout', null,
    h('p.advice', null, `${fix.array}. ${fix.text}`),
    fix.code && copyable(`${fix.code}   /* ${fix.element_bytes}-byte elements`
      + `${fix.cute ? `; in CuTe: ${fix.cute}` : ''} */`, 'the code'),
    h('div.drawings', null,
      drawing('Its worst request', fix.addresses_before, fix.access_bytes, fix.before),
      fix.code && drawing('Afterwards', fix.addresses, fix.access_bytes, fix.after)));
}

/** Nothing unless its addresses were recorded. @param {Api.KernelDetail} kernel */
export function layouts({ races = [], fixes = [], obstacles = [], vendor }) {
  const arrays = vendor ? [] : [...fixes, ...obstacles];
  return [
    ...races.map(({ text }) => h('p.advice.bad', null, text)),
    ...arrays.map(layout),
    ...arrays.length > 0
      ? [note('A row is a lane, and a column a bank. Orange lanes take turns for theirs.')] : [],
  ];
}
