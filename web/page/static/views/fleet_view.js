// The whole fleet, or one host.

import { readAll } from '../base/data.js';
import { h } from '../base/dom.js';
import * as format from '../base/format.js';
import { range, rangeLabel } from '../base/range.js';
import { chosen, GPU_FILTERS, linkTo, parameter, runLink } from '../base/route.js';
import { extentOf, gpuKey, isTroubled, lastHeard, mostUrgent, readFleet } from '../lists/fleet.js';
import { fleetCard, hostLink } from '../lists/fleet_grid.js';
import { COLUMN, numberColumn, textColumn } from '../parts/figures.js';
import {
  badge, card, heading, link, loaded, nothing, term, unseenHeading, when,
} from '../parts/parts.js';
import { csvButton, PAGE_ROWS, wholeTable } from '../parts/table.js';

const GRID_HOSTS = 300;

/** @template Row @typedef {import('../parts/table.js').Column<Row>} Column */

/** @type {Column<{status: Api.Status}>} */
const STATUS_COLUMN = {
  label: 'Status',
  style: 'wide',
  tip: 'Measuring: a batch came in the last minutes. Idle: none did, but the host is heard from. '
    + 'Silent: nothing arrives from the host. Unmeasurable: jobs get no counters. Degraded: some '
    + 'of its GPUs get none or are slow in run after run, or its spool is behind or losing '
    + 'batches.',
  order: ({ status }) => status,
  cell: (row) => badge(format.capitalized(row.status), isTroubled(row) ? 'bad' : 'plain'),
};

/** @param {Api.Reason} reason */
const reasonLine = ({ cause, fix }, extent = '') => h('div', null,
  term(format.capitalized(cause), `Fix: ${fix}.`),
  extent && [' ', h('small', null, `(${extent})`)]);

function hostsCard() {
  const { data, error } = readFleet();
  const hosts = data && mostUrgent(data.nodes).map(({ host }) => host)
    .sort((a, b) => Number(isTroubled(b)) - Number(isTroubled(a)));
  /** @type {Column<Api.Host>[]} */
  const columns = [
    { label: 'Host', style: 'name', order: ({ host }) => host, cell: hostLink },
    STATUS_COLUMN,
    { label: 'Reason', style: 'prose', order: ({ reasons }) => reasons[0]?.cause ?? null,
      cell: (host) => host.reasons.map((reason) =>
        reasonLine(reason, reason.gpus ? extentOf(host, reason) : '')) },
    { label: 'Last heard', tip: 'Its latest batch or heartbeat.',
      order: (host) => lastHeard(host) ?? null,
      cell: (host) => [lastHeard(host)].map((time) => (time ? when(time) : format.MISSING)) },
    numberColumn('Waiting', 'Batches in its spool that are not delivered yet.',
      ({ waiting }) => waiting, format.count),
    numberColumn('Dropped', 'Batches lost to a full spool since its shipper started.',
      ({ dropped }) => dropped, format.count),
    COLUMN.lost, COLUMN.share, COLUMN.measured,
  ];
  return card('hosts', {
    title: 'Hosts',
    about: `${rangeLabel()}, troubled ones first. A host's figures cover all its jobs, `
      + 'whatever the filters.',
    actions: csvButton('hosts', hosts),
  }, loaded({ data: hosts, error }, (rows) => (rows.length === 0 ? nothing('No host matches.')
    : wholeTable('hosts', columns, rows, ({ host }) => host ?? '', PAGE_ROWS))));
}

/** Those of the range, and without figures those that are in trouble since before it. */
function readGpus() {
  /** @type {import('../base/data.js').Result<Api.List<Api.Gpu>>[]} */
  const [inRange, ever] = [range(), {}].map((times) =>
    readAll('gpus', { ...chosen(GPU_FILTERS), ...times }));
  if (!inRange.data || !ever.data) return { error: inRange.error ?? ever.error };
  const known = new Set(inRange.data.items.map(gpuKey));
  const earlier = ever.data.items.filter((gpu) => isTroubled(gpu) && !known.has(gpuKey(gpu)))
    .map((gpu) => ({ ...gpu, lost_seconds: null, lost_share: null, measured_share: null }));
  return { data: [...inRange.data.items, ...earlier], inRange: inRange.data.items };
}

function gpusCard() {
  const result = readGpus();
  /** @type {Column<Api.Gpu>[]} */
  const columns = [
    { label: 'GPU', style: 'name', order: ({ gpu_uuid }) => gpu_uuid,
      cell: (gpu) => [gpu.gpu_model, h('small.owner', null, gpu.gpu_uuid)] },
    STATUS_COLUMN,
    { label: 'Reason', style: 'prose', cell: ({ reason, slow_runs }) => reason
      && reasonLine(reason, reason.code === 'straggler' ? `${slow_runs} of its latest runs` : '') },
    textColumn('Driver', ({ driver }) => driver),
    { label: 'Latest run', style: 'text long',
      cell: (gpu) => [link(runLink(gpu.run, gpu), gpu.run),
        h('small.owner', null, `${gpu.workload}, `, when(gpu.last_seen))] },
    COLUMN.lost, COLUMN.share, COLUMN.measured,
  ];
  return card('gpus', {
    title: 'GPUs',
    about: `${rangeLabel()}.`,
    actions: [link(linkTo('kernels'), 'Its kernels'), link(linkTo('runs'), 'Its runs'),
      csvButton('gpus', result.inRange)],
  }, loaded(result, (items) => (items.length === 0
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
