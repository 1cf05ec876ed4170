// The fleet as a grid of GPUs, and why some are not measured.

import { h } from '../base/dom.js';
import * as format from '../base/format.js';
import { linkTo, linkWith, parameter } from '../base/route.js';
import { card, link, loaded, note, nothing } from '../parts/parts.js';
import {
  causeOf, census, extentOf, groups, isTroubled, mostUrgent, NO_HOST, readFleet,
} from './fleet.js';

/** The shares at which a cell takes the next colour. */
const LEVELS = [0.01, 0.03, 0.1];
const LEVEL_NAMES = ['under 1%', '1–3%', '3–10%', 'more'];
const NAMED_HOSTS = 6;
const OVERVIEW_REASONS = 5;
const FIRST_REASONS = 8;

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
    format.capitalized([status, causeOf(cell, host)].filter(Boolean).join(': ')),
    share === null ? 'No loss was measured in this range' : `At most ${format.atMost(share)} lost`,
    gpu && `${gpu.gpu_model} ${gpu.gpu_uuid ?? ''}`,
    gpu && `Last ran ${gpu.workload}, ${format.ago(gpu.last_seen)}`,
  ].filter(Boolean).join('\n');
}

/** @param {Api.Host} host */
const hostPlace = ({ host }) => linkTo('fleet', { host, status: null, reason: null });

/** @param {Api.Host} host */
export const hostLink = (host) => (host.host ? link(hostPlace(host), host.host) : NO_HOST);

/** @param {Node} node */
function hostBox({ host, cells }) {
  return h(host.host ? 'a.host' : 'div.host', {
    'key': host.host,
    'href': host.host && hostPlace(host),
    'class': isTroubled(host) && 'troubled',
    'aria-label': `${host.host ?? NO_HOST}, ${host.status}, ${format.plural(cells.length, 'GPU')}`,
  }, h('span.host-name', {
    'data-tip': [host.host, ...host.reasons.map(({ cause }) => cause)].join('\n'),
  }, host.host || NO_HOST),
  h('span.cells', null, cells.length === 0
    ? h('small', null, host.status === 'silent' ? 'silent' : 'no batch yet')
    : cells.map((cell) =>
      h('i.cell', { 'class': classOf(cell), 'data-tip': cellTip(cell, host) }))));
}

function legend() {
  const entries = [...LEVEL_NAMES.map((name, level) => [`level-${level}`, name]),
    ['unknown', 'no data'], ['unmeasurable', 'unmeasurable'], ['silent', 'silent']];
  return h('p.legend', null, h('span', null, 'Lost:'),
    entries.map(([style, name]) => h('span', null, h('i.cell', { class: style }), name)),
    h('span.troubled', null, h('span.host-name', null, 'host in trouble')));
}

/**
 * @param {{host: Api.Host, reason: Api.Reason}[]} same Hosts with one cause
 * @param {boolean} showsFix
 */
function reasonEntry(same, showsFix) {
  const [{ reason: { code, cause, fix } }] = same;
  const named = parameter('reason') === code ? same : same.slice(0, NAMED_HOSTS);
  return h('li', { key: cause }, h('span', null,
    h('strong', null, format.capitalized(cause)), ': ',
    named.map(({ host, reason }, i) => {
      const extent = extentOf(host, reason);
      return [i > 0 && ', ', hostLink(host), extent && ' ',
        extent && h('small', null, `(${extent})`)];
    }),
    named.length < same.length && [' and ', link(linkTo('fleet', { reason: code }),
      `${format.count(same.length - named.length)} more`)],
    showsFix && h('span.fix', null, `Fix: ${fix}.`)));
}

/** One entry for each cause, the commonest first. @param {Node[]} nodes @param {boolean} isWhole */
function reasons(nodes, isWhole) {
  const all = mostUrgent(nodes).flatMap(({ host }) =>
    host.reasons.map((reason) => ({ host, reason })));
  const entries = groups(all, ({ reason }) => reason.cause).sort((a, b) => b.length - a.length);
  const most = !isWhole ? OVERVIEW_REASONS : parameter('reasons') ? Infinity : FIRST_REASONS;
  const rest = isWhole ? linkWith({ reasons: 'all' }) : linkTo('fleet', { reasons: 'all' });
  return h('ul.reasons', null, entries.slice(0, most).map((same) => reasonEntry(same, isWhole)),
    entries.length > most && h('li', null,
      link(rest, `And ${format.plural(entries.length - most, 'other reason')}`)));
}

/** @param {number} most Hosts shown, unless all are asked for */
export function fleetCard(most, hasOwnView = false) {
  const result = readFleet();
  const shown = parameter('grid') === 'all' ? Infinity : most;
  return card('fleet', {
    title: hasOwnView ? 'GPUs by host' : 'Fleet',
    about: result.data ? census(result.data.nodes) : 'Each square is a GPU.',
    actions: !hasOwnView && link(linkTo('fleet'), 'All hosts and fixes'),
  }, loaded(result, ({ nodes, isCoarse, isCut }) => (nodes.length === 0
    ? nothing(`No ${parameter('status') ? 'host' : 'GPU'} matches the filters in this time range.`)
    : [
      hasOwnView && reasons(nodes, true),
      h('div.hosts', null, mostUrgent(nodes, shown).map(hostBox)),
      legend(),
      !hasOwnView && reasons(nodes, false),
      nodes.length > shown && note(`These are the ${shown} hosts with trouble or the most loss. `,
        link(linkWith({ grid: 'all' }), `Show all ${format.count(nodes.length)}`)),
      isCoarse && note('In a fleet this large, GPUs have their host\'s colour until you open it.'),
      isCut && note('There are too many to show them all. Narrow the filters.'),
    ])));
}
