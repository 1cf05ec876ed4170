// The first view: what got worse, what it all costs, and whether the fleet is being measured.

import { read } from '../base/data.js';
import * as format from '../base/format.js';
import { range, rangeLabel } from '../base/range.js';
import {
  chosen, FILTERS, hasFilters, linkTo, parameter, REGRESSION_FILTERS,
} from '../base/route.js';
import { fleetCard } from '../lists/fleet_grid.js';
import { rankingTable } from '../lists/kernel_list.js';
import { noRegressions, readRegressions, regressionTable } from '../lists/regression_list.js';
import { lossTiles, measuredTile } from '../parts/figures.js';
import { MEANING } from '../parts/glossary.js';
import { card, link, loaded, pair, tile, tiles, unseenHeading } from '../parts/parts.js';
import { csvButton, listCsvButton } from '../parts/table.js';
import { lossCard } from '../parts/timeline.js';

const KERNEL_ROWS = 10;
const REGRESSION_ROWS = 5;
const FLEET_HOSTS = 24;

/** @param {Api.List<Api.Regression>} [open] */
function openTile(open) {
  const muted = open?.items.filter((each) => each.muted).length;
  const which = hasFilters(REGRESSION_FILTERS) ? 'that match the filters' : 'in any time range';
  return tile('Open regressions', `${format.count(open?.items.length)}${open?.next ? '+' : ''}`,
    muted ? `${which}, ${format.count(muted)} of them muted` : which, MEANING.state);
}

/** @param {import('../base/data.js').Result<Api.List<Api.Regression>>} result */
function openCard(result) {
  const ignored = Object.keys(chosen(FILTERS)).filter((name) => !REGRESSION_FILTERS.includes(name));
  return card('regressions', {
    title: 'Open regressions',
    about: `Most GPU time at stake first. ${ignored.length > 0
      ? `The filter by ${ignored.join(' and ')} does not narrow these.`
      : 'Each leads to its runs, commits and source lines.'}`,
    actions: [link(linkTo('regressions', { state: 'all' }), 'All regressions'),
      csvButton('regressions', result.data?.items)],
  }, loaded(result, ({ items }) => (items.length > 0
    ? regressionTable([...items].sort((a, b) => Number(a.muted) - Number(b.muted)), REGRESSION_ROWS)
    : noRegressions('open'))));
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
  const ofConflicts = open.data?.items.filter(({ kind }) => kind !== 'duration') ?? [];
  const others = [openCard(open), pair(lossCard(filters, ofConflicts), fleetCard(FLEET_HOSTS))];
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
