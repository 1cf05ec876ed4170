// The fleet as a grid of GPUs, and why some are not measured.

import { h } from '../base/dom.js';
import * as format from '../base/format.js';
import { linkTo, linkWith, parameter } from '../base/route.js';
import { card, link, loaded, note, nothing } from '../parts/parts.js';
import { NO_HOST, census, groups, lastHeard, mostUrgent, readFleet, reasonOf } from './fleet.js';

/** The shares at which a cell takes the next colour. */
const LEVELS = [0.01, 0.03, 0.1];
const LEVEL_NAMES = ['under 1%', '1–3%', '3–10%', 'more'];
const NAMED_HOSTS = 6;
const MAX_REASONS = 8;

/** @typedef {import('./fleet.js').Cell} Cell */
/** @typedef {import('./fleet.js').Node} Node */

/** @param {Cell} cell */
function classOf({ status, share }) {
  if (status === 'silent' || status === 'unmeasurable') return status;
  return share === null ? 'unknown' : `level-${LEVELS.filter((level) => share >= level).length}`;
}

/** @param {Cell} cell @param {Api.Host} host */
function cellTip(cell, host) {
  const { status, share, gpu } = cell;
  return [
    format.capitalized([status, reasonOf(cell, host)].filter(Boolean).join(': ')),
    share === null ? 'No loss was measured in this range' : `At most ${format.atMost(share)} lost`,
    gpu && `${gpu.gpu_model} ${gpu.gpu_uuid ?? ''}`,
    gpu && `Last ran ${gpu.workload}, ${format.ago(gpu.last_seen)}`,
  ].filter(Boolean).join('\n');
}

/** @param {Api.Host} host */
export const hostLink = ({ host }) => (host ? link(linkTo('fleet', { host }), host) : NO_HOST);

/** @param {Node} node */
function hostBox({ host, cells }) {
  return h(host.host ? 'a.host' : 'div.host', {
    'key': host.host,
    'href': host.host && linkTo('fleet', { host: host.host }),
    'aria-label': `${host.host ?? NO_HOST}, ${host.status}, ${format.plural(cells.length, 'GPU')}`,
  }, h('span.host-name', { 'data-tip': host.host }, host.host || NO_HOST),
  h('span.cells', null, cells.length === 0
    ? h('small', null, host.status === 'silent' ? 'silent' : 'no job yet')
    : cells.map((cell) =>
      h('i.cell', { 'class': classOf(cell), 'data-tip': cellTip(cell, host) }))));
}

function legend() {
  const entries = [...LEVEL_NAMES.map((name, level) => [`level-${level}`, name]),
    ['unknown', 'no data'], ['unmeasurable', 'unmeasurable'], ['silent', 'silent']];
  return h('p.legend', null, h('span', null, 'Lost:'),
    entries.map(([style, name]) => h('span', null, h('i.cell', { class: style }), name)));
}

/** One entry for each reason, with the hosts that have it. @param {Node[]} nodes */
function reasons(nodes) {
  const all = mostUrgent(nodes).flatMap(({ host, cells }) =>
    (cells.length > 0 ? cells : [{ status: host.status, share: null }])
      .map((cell) => ({ host, status: cell.status, reason: reasonOf(cell, host) })));
  const entries = groups(all.filter(({ reason }) => reason), ({ reason }) => reason)
    .sort((a, b) => b.length - a.length);
  return h('ul.reasons', null, entries.slice(0, MAX_REASONS).map((same) => {
    const [{ status, reason }] = same;
    const hosts = [...new Set(same.map(({ host }) => host))];
    const heard = status === 'silent' && hosts.length === 1 && lastHeard(hosts[0]);
    return h('li', { key: reason }, h('i.cell', { class: status }), h('span', null,
      hosts.slice(0, NAMED_HOSTS).map((host, i) => [i > 0 && ', ', hostLink(host)]),
      hosts.length > NAMED_HOSTS && ` and ${format.count(hosts.length - NAMED_HOSTS)} more`,
      heard && `, last heard ${format.ago(heard)}`, `: ${reason}.`));
  }), entries.length > MAX_REASONS
    && h('li', null, `And ${format.plural(entries.length - MAX_REASONS, 'other reason')}.`));
}

/** @param {number} most Hosts shown, unless all are asked for */
export function fleetCard(most, hasOwnView = false) {
  const result = readFleet();
  const shown = parameter('grid') === 'all' ? Infinity : most;
  return card('fleet', {
    title: hasOwnView ? 'GPUs by host' : 'Fleet',
    about: result.data ? census(result.data.nodes) : 'Each square is a GPU.',
    actions: !hasOwnView && link(linkTo('fleet'), 'All hosts'),
  }, loaded(result, ({ nodes, isCoarse, isCut }) => (nodes.length === 0
    ? nothing('No GPU matches the filters in this time range.')
    : [
      h('div.hosts', null, mostUrgent(nodes, shown).map(hostBox)),
      legend(),
      reasons(nodes),
      nodes.length > shown && note(`These are the ${shown} hosts with trouble or the most loss. `,
        link(linkWith({ grid: 'all' }), `Show all ${format.count(nodes.length)}`)),
      isCoarse && note('In a fleet this large, GPUs have their host\'s colour until you open it.'),
      isCut && note('There are too many to show them all. Narrow the filters.'),
    ])));
}
