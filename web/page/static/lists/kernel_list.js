// Lists of kernels.

import { read } from '../base/data.js';
import { h } from '../base/dom.js';
import { range, rangeLabel } from '../base/range.js';
import { chosen, FILTERS, kernelLink, parameter } from '../base/route.js';
import { COLUMN } from '../parts/figures.js';
import { MEANING } from '../parts/glossary.js';
import { card, choice, loaded, nothing, subline, unseenHeading } from '../parts/parts.js';
import { listCsvButton, PAGE_ROWS, pager, table } from '../parts/table.js';
import { sparkline } from '../parts/timeline.js';

const MAX_TIP_LENGTH = 400;

/** @template Row @typedef {import('../parts/table.js').Column<Row>} Column */

/** @param {string} href @param {string} name @param {string} short */
export function nameLink(href, name, short) {
  const tip = name.length > MAX_TIP_LENGTH ? `${name.slice(0, MAX_TIP_LENGTH)}…` : name;
  return h('a.kernel', { href, 'data-tip': short !== name && tip }, short);
}

/** @param {(kernel: Api.Kernel) => string} linkOf @returns {Column<Api.Kernel>} */
export function nameColumn(linkOf, showsOwner = true) {
  return {
    label: 'Kernel',
    style: 'name',
    order: ({ short_name }) => short_name,
    cell: (kernel) => [nameLink(linkOf(kernel), kernel.name, kernel.short_name),
      showsOwner && subline(kernel.workload, kernel.gpu_model)],
  };
}

/** @param {Api.Kernel[]} kernels @param {Column<Api.Kernel>[]} more */
export function rankingTable(kernels, ...more) {
  if (kernels.length === 0) return nothing('No kernel matches the filters in this time range.');
  const filters = { ...chosen(FILTERS), ...range() };
  /** @type {Column<Api.Kernel>} */
  const trend = {
    label: 'Trend', tip: MEANING.trend, style: 'trend', cell: ({ id }) => sparkline(id, filters),
  };
  return table([nameColumn(({ id }) => kernelLink(id)), COLUMN.lost, COLUMN.share,
    COLUMN.degree, trend, ...more], kernels, ({ id }) => id);
}

export function kernelsView() {
  const sort = parameter('sort') === 'gpu_time' ? 'gpu_time' : '';
  const filters = { ...chosen(FILTERS), ...range(), sort };
  /** @type {import('../base/data.js').Result<Api.Ranking<Api.Kernel>>} */
  const result = read('kernels', { ...filters, limit: PAGE_ROWS, cursor: parameter('cursor') });
  return {
    title: 'Kernels',
    content: [
      unseenHeading('Kernels'),
      card('kernels', {
        title: sort ? 'Kernels, most GPU time first' : 'Kernels, costliest first',
        about: `${rangeLabel()}. ${sort ? 'Where the time goes, with or without conflicts.'
          : 'By time lost, as a high degree in a short kernel costs little.'}`,
        actions: [choice('sort', sort, [['', 'By likely gain'], ['gpu_time', 'By GPU time']]),
          listCsvButton('kernels', 'kernels', filters)],
      }, loaded(result, (page) =>
        [rankingTable(page.items, COLUMN.gpuTime, COLUMN.measured), pager(page)])),
    ],
  };
}
