// The whole fleet, or one host.

import { readAll } from '../base/data.js';
import { h } from '../base/dom.js';
import * as format from '../base/format.js';
import { range, rangeLabel } from '../base/range.js';
import { chosen, linkTo, parameter, runLink } from '../base/route.js';
import { GPU_FILTERS, gpuKey, isTroubled, lastHeard, readFleet } from '../lists/fleet.js';
import { fleetCard, hostLink } from '../lists/fleet_grid.js';
import { COLUMN, numberColumn, textColumn } from '../parts/figures.js';
import {
  badge, card, heading, link, loaded, nothing, unseenHeading, when,
} from '../parts/parts.js';
import { csvButton, PAGE_ROWS, wholeTable } from '../parts/table.js';

const GRID_HOSTS = 300;

/** @template Row @typedef {import('../parts/table.js').Column<Row>} Column */

/** @type {Column<{status: Api.Status}>} */
const STATUS_COLUMN = {
  label: 'Status',
  style: 'wide',
  tip: 'Measuring: a batch came in the last minutes. Idle: none did, but the host is heard from. '
    + 'Silent: nothing arrives from the host. Unmeasurable: the latest job got no counters.',
  order: ({ status }) => status,
  cell: (row) => badge(format.capitalized(row.status), isTroubled(row) ? 'bad' : 'plain'),
};

function hostsCard() {
  const { data, error } = readFleet();
  const hosts = data?.nodes.map(({ host }) => host);
  /** @type {Column<Api.Host>[]} */
  const columns = [
    { label: 'Host', style: 'name', order: ({ host }) => host, cell: hostLink },
    STATUS_COLUMN,
    { label: 'Last heard', tip: 'Its latest batch or heartbeat.',
      order: (host) => lastHeard(host) ?? null,
      cell: (host) => [lastHeard(host)].map((time) => (time ? when(time) : format.MISSING)) },
    numberColumn('Waiting', 'Batches in its spool that are not delivered yet.',
      ({ waiting }) => waiting, format.count, 'extra'),
    numberColumn('Dropped', 'Batches that were lost because its spool was full.',
      ({ dropped }) => dropped, format.count, 'extra'),
    COLUMN.lost, COLUMN.share, COLUMN.measured,
  ];
  return card('hosts', {
    title: 'Hosts',
    about: `${rangeLabel()}. A host's figures cover all its jobs, whatever the filters.`,
    actions: csvButton('hosts', hosts),
  }, loaded({ data: hosts, error }, (rows) => (rows.length === 0 ? nothing('No host matches.')
    : wholeTable('hosts', columns, rows, ({ host }) => host ?? '', PAGE_ROWS))));
}

function gpusCard() {
  /** @type {import('../base/data.js').Result<Api.List<Api.Gpu>>} */
  const result = readAll('gpus', { ...chosen(GPU_FILTERS), ...range() });
  /** @type {Column<Api.Gpu>[]} */
  const columns = [
    { label: 'GPU', style: 'name', order: ({ gpu_uuid }) => gpu_uuid,
      cell: (gpu) => [gpu.gpu_model, h('small.owner', null, gpu.gpu_uuid)] },
    STATUS_COLUMN,
    textColumn('Driver', ({ driver }) => driver, 'extra'),
    { label: 'Latest run', style: 'text',
      cell: ({ run, workload, last_seen }) => [link(runLink(run, workload), run),
        h('small.owner', null, `${workload}, `, when(last_seen))] },
    COLUMN.lost, COLUMN.share, COLUMN.measured,
  ];
  return card('gpus', {
    title: 'GPUs',
    about: `${rangeLabel()}.`,
    actions: [link(linkTo('kernels'), 'Its kernels'), link(linkTo('runs'), 'Its runs'),
      csvButton('gpus', result.data?.items)],
  }, loaded(result, ({ items }) => (items.length === 0
    ? nothing('None of its GPUs ran a job in this time range.')
    : wholeTable('gpus', columns, items, gpuKey, PAGE_ROWS))));
}

export function fleetView() {
  const host = parameter('host');
  const title = host ? `Host ${host}` : 'Fleet';
  return {
    title,
    content: [
      host ? heading(title, link(linkTo('fleet', { host: null }), 'Whole fleet'))
        : unseenHeading(title),
      fleetCard(GRID_HOSTS, true), host && gpusCard(), hostsCard()],
  };
}
