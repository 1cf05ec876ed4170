// Where the time went between two sides.

import { h } from '../base/dom.js';
import * as format from '../base/format.js';
import { nameLink } from '../lists/kernel_list.js';
import { card, note, subline, tile, tiles } from '../parts/parts.js';
import { csvButton, wholeTable } from '../parts/table.js';

const FIRST_ROWS = 10;

/** @type {Record<Api.DiffPart, [string, string]>} */
const PARTS = {
  slower: ['Slower', 'The same kernels take longer, or with a minus less long.'],
  more_often: ['More often', 'The same kernels are launched more often for the same work.'],
  new: ['New', 'Kernels that the base did not have.'],
  gone: ['Gone', 'Kernels that only the base had.'],
  idle: ['Idle', 'No kernel ran: the GPU waited for the host, or for copies.'],
};

/** @param {Api.DiffItem} item */
function whatChanged({ part, change, base, detail }) {
  const gains = { slower: 'Faster', more_often: 'Less often' };
  const label = change < 0 && (part === 'slower' || part === 'more_often') ? gains[part]
    : PARTS[part][0];
  return [label, part === 'new' && base && subline(`replaces ${base.short_name}`),
    detail && subline(detail)];
}

/** @param {Api.DiffItem[]} items @param {(kernelId: string) => string} linkOf */
function kernelTable(items, linkOf) {
  /** @type {import('../parts/table.js').Column<Api.DiffItem>[]} */
  const columns = [
    { label: 'Kernel', style: 'name', order: ({ short_name }) => short_name,
      cell: ({ kernel_id, kernel, short_name }) => (kernel_id
        ? nameLink(linkOf(kernel_id), kernel, short_name) : h('code', null, short_name)) },
    { label: 'Added', style: 'number', tip: 'As a share of the base\'s time for the same work.',
      order: ({ change }) => change, cell: ({ change }) => format.signed(change) },
    { label: 'What changed', style: 'text wide', cell: whatChanged },
    { label: 'Per launch', style: 'number wide', cell: ({ base, head }) =>
      `${format.nanoseconds(base?.duration_ns)} → ${format.nanoseconds(head?.duration_ns)}` },
    { label: 'Launches', style: 'number', tip: 'How their number changed, for the same work.',
      cell: ({ base, head }) => format.change(base?.launches ?? null, head?.launches ?? null) },
  ];
  return wholeTable('diff', columns, items, (item) => String(items.indexOf(item)), FIRST_ROWS);
}

/** @param {Api.Diff} diff @param {(kernelId: string) => string} linkOf */
function diffContent(diff, linkOf) {
  if (diff.change === null) {
    return h('p.advice', null, `Not compared: ${diff.reason}.`,
      h('span.fix', null, `Fix: ${diff.fix}.`));
  }
  const parts = /** @type {Api.DiffPart[]} */ (Object.keys(PARTS));
  return [
    h('p.advice', null, h('strong', null, `Time per unit of work: ${format.signed(diff.change)}`),
      `, give or take ${format.percent(diff.uncertainty)}. ${diff.summary}`),
    diff.across_gpu_models && note('The two sides ran on different GPU models.'),
    diff.versions?.map(({ name, before, after }) =>
      note(`${name} went from ${before} to ${after}.`)),
    tiles(parts.map((part) =>
      tile(PARTS[part][0], format.signed(diff.parts[part]), '', PARTS[part][1]))),
    kernelTable(diff.items, linkOf),
  ];
}

/**
 * @param {Api.Diff} diff @param {(kernelId: string) => string} linkOf
 * @param {HTMLElement} [action]
 */
export function diffCard(diff, linkOf, action) {
  return card('diff', {
    title: 'Where the time went',
    about: 'The change in the time that the same work takes, and the kernels that changed most.',
    actions: [action, csvButton('diff', diff.items)],
  }, diffContent(diff, linkOf));
}
