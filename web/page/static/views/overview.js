// The first view: what got worse, what it all costs, and whether the fleet is being measured.

import { read } from '../base/data.js';
import * as format from '../base/format.js';
import { range, rangeLabel } from '../base/range.js';
import { chosen, FILTERS, linkTo, parameter } from '../base/route.js';
import { fleetCard } from '../lists/fleet_grid.js';
import { rankingTable } from '../lists/kernel_list.js';
import { readRegressions, regressionTable } from '../lists/regression_list.js';
import { lossTiles, measuredTile } from '../parts/figures.js';
import { MEANING } from '../parts/glossary.js';
import { card, link, loaded, nothing, pair, tile, tiles, unseenHeading } from '../parts/parts.js';
import { csvButton, listCsvButton } from '../parts/table.js';
import { lossCard } from '../parts/timeline.js';

const KERNEL_ROWS = 10;
const REGRESSION_ROWS = 5;
const FLEET_HOSTS = 24;

/** @param {Api.List<Api.Regression>} [open] */
function openTile(open) {
  const muted = open?.items.filter((each) => each.muted).length;
  return tile('Open regressions', `${format.count(open?.items.length)}${open?.next ? '+' : ''}`,
    muted ? `${format.count(muted)} of them muted` : 'in any time range', MEANING.state);
}

/** @param {import('../base/data.js').Result<Api.List<Api.Regression>>} result */
function openCard(result) {
  /** @param {Api.Regression} a @param {Api.Regression} b */
  const byUrgency = (a, b) =>
    Number(a.muted) - Number(b.muted) || (b.share_at_stake ?? 0) - (a.share_at_stake ?? 0);
  return card('regressions', {
    title: 'Open regressions',
    about: `Most at stake first. ${['user', 'job', 'host', 'method'].some(parameter)
      ? 'Filters by user, job, host and method do not narrow these.'
      : 'Each leads to its runs, commits and source lines.'}`,
    actions: [link(linkTo('regressions', { state: 'all' }), 'All regressions'),
      csvButton('regressions', result.data?.items)],
  }, loaded(result, ({ items }) => (items.length > 0
    ? regressionTable([...items].sort(byUrgency), REGRESSION_ROWS)
    : nothing('No regression is open.'))));
}

export function overview() {
  const filters = { ...chosen(FILTERS), ...range() };
  /** @type {import('../base/data.js').Result<Api.Ranking<Api.Kernel>>} */
  const kernels = read('kernels', { ...filters, limit: KERNEL_ROWS });
  const open = readRegressions('open');
  const kernelsCard = card('kernels', {
    title: 'Costliest kernels',
    about: `${rangeLabel()}. By time lost, as a high degree in a short kernel costs little.`,
    actions: [link(linkTo('kernels'), 'All kernels'), listCsvButton('kernels', 'kernels', filters)],
  }, loaded(kernels, ({ items }) => rankingTable(items)));
  const others = [openCard(open),
    pair(lossCard(filters, open.data?.items ?? []), fleetCard(FLEET_HOSTS))];
  return {
    title: 'Overview',
    content: [
      unseenHeading('Overview'),
      !(kernels.error && !kernels.data) && loaded(kernels, ({ total }) =>
        tiles(openTile(open.data), lossTiles(total), measuredTile(total))),
      ...parameter('q') ? [kernelsCard, ...others] : [...others, kernelsCard],
    ],
  };
}
