// Hosts with their GPUs. A GPU that fell silent before the time range is still part of the fleet.

import { readAll } from '../base/data.js';
import * as format from '../base/format.js';
import { range } from '../base/range.js';
import { chosen, GPU_FILTERS, hasFilters, parameter, shownFilters } from '../base/route.js';

const MAX_HOSTS = 10000;
const MAX_TROUBLED_GPUS = 30000;
/** In a larger fleet, GPUs take their host's colour until a filter narrows it. */
const MAX_SINGLE_GPUS = 2000;
export const NO_HOST = 'no host name';

/** @type {Api.GpuStatus[]} */
const STATUSES = ['measuring', 'idle', 'unmeasurable', 'silent'];

/** @template T @typedef {import('../base/data.js').Result<T>} Result */

/**
 * @typedef {object} Cell One GPU
 * @property {Api.GpuStatus} status
 * @property {number | null} share Lost in the range
 * @property {Api.Gpu} [gpu] Absent if it is known only from its host's count
 */

/** @typedef {{host: Api.Host, cells: Cell[]}} Node */
/** @typedef {{nodes: Node[], isCoarse: boolean, isCut: boolean}} Fleet */

/** @param {Api.Gpu} gpu */
export const gpuKey = (gpu) => `${gpu.gpu_uuid || gpu.host} ${gpu.gpu_model}`;

/** @param {{status: Api.Status}} thing */
export const isTroubled = ({ status }) => status !== 'measuring' && status !== 'idle';

/** @param {Api.Host} host */
export function lastHeard({ last_seen, last_heartbeat }) {
  return [last_seen, last_heartbeat].filter((time) => time !== null)
    .sort((a, b) => Date.parse(b) - Date.parse(a)).at(0);
}

/** Why it is not measured; empty if nothing is wrong. @param {Cell} cell @param {Api.Host} host */
export function causeOf({ status, gpu }, { reasons }) {
  if (gpu || !isTroubled({ status })) return gpu?.reason?.cause ?? '';
  const fitting = status === 'silent' ? reasons.slice(0, 1)
    : reasons.filter(({ code, gpus }) => gpus && code !== 'straggler');
  return fitting.map(({ cause }) => cause).join(', or ');
}

/** Its own figures for one of its reasons. @param {Api.Host} host @param {Api.Reason} reason */
export function extentOf(host, { code, gpus }) {
  const heard = lastHeard(host);
  if (code === 'backlog') return `${format.count(host.waiting)} waiting`;
  if (code === 'dropping') return host.dropped ? `${format.count(host.dropped)} dropped` : '';
  if (!gpus) return heard ? `last heard ${format.ago(heard)}` : '';
  const all = Object.values(host.gpus).reduce((sum, number) => sum + number);
  return `${gpus} of ${format.plural(all, 'GPU')}`;
}

/** Whether it has the status and the reason that are asked for. @param {Api.Host} host */
function isWanted(host) {
  const [status, reason] = ['status', 'reason'].map((name) =>
    shownFilters().includes(name) && parameter(name));
  const hasStatus = status === host.status || (status === 'troubled' && isTroubled(host))
    || (status === 'unmeasurable' && host.gpus.unmeasurable > 0);
  return (!status || hasStatus) && (!reason || host.reasons.some(({ code }) => code === reason));
}

/** @param {Api.Host} host @param {Cell[]} known @param {boolean} isCoarse @returns {Cell[]} */
function countedOnly(host, known, isCoarse) {
  return STATUSES.flatMap((status) => Array.from(
    { length: host.gpus[status] - known.filter((cell) => cell.status === status).length },
    () => ({ status, share: isCoarse ? host.lost_share : null })));
}

/** Troubled hosts first, then the lossiest. @param {Node} a @param {Node} b */
function byUrgency(a, b) {
  return Number(isTroubled(b.host)) - Number(isTroubled(a.host))
    || (b.host.lost_share ?? -1) - (a.host.lost_share ?? -1);
}

/** @returns {Result<Fleet>} */
export function readFleet() {
  const filters = chosen(GPU_FILTERS);
  /** @type {Result<Api.List<Api.Host>>} */
  const hosts = readAll('hosts', { host: filters.host, ...range() }, MAX_HOSTS);
  // Hosts count all their GPUs, so only a filter makes it necessary to ask which those are.
  const isNarrowed = hasFilters(GPU_FILTERS.filter((name) => name !== 'host'));
  /** @type {Result<Api.List<Api.Gpu>>[]} */
  const troubled = (isNarrowed ? ['silent', 'unmeasurable'] : []).map((status) =>
    readAll('gpus', { ...filters, status }, MAX_TROUBLED_GPUS));
  if (!hosts.data) return { error: hosts.error };

  const size = hosts.data.items.flatMap(({ gpus }) => Object.values(gpus))
    .reduce((sum, number) => sum + number, 0);
  const isCoarse = size > MAX_SINGLE_GPUS && !isNarrowed;
  /** @type {Result<Api.List<Api.Gpu>>} */
  const inRange = isCoarse ? { data: { items: [], next: null } }
    : readAll('gpus', { ...filters, ...range() }, MAX_SINGLE_GPUS);
  const missing = [inRange, ...troubled].find((result) => !result.data);
  if (missing) return { error: missing.error };

  /** @type {Map<string, Cell>} */
  const cells = new Map();
  for (const result of [...troubled, inRange]) {
    for (const gpu of result.data?.items ?? []) {
      const share = result === inRange ? gpu.lost_share : null;
      cells.set(gpuKey(gpu), { gpu, status: gpu.status, share });
    }
  }
  const inOrder = [...cells].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, cell]) => cell);
  const byHost = new Map(groups(inOrder, ({ gpu }) => gpu?.host ?? '')
    .map((group) => [group[0].gpu?.host ?? '', group]));
  const nodes = hosts.data.items.filter(isWanted).map((host) => {
    const known = byHost.get(host.host ?? '') ?? [];
    return { host, cells: isNarrowed ? known : [...known, ...countedOnly(host, known, isCoarse)] };
  }).filter((node) => !isNarrowed || node.cells.length > 0);
  return { data: { nodes, isCoarse, isCut: Boolean(hosts.data.next ?? inRange.data?.next) } };
}

/** The `most` that matter most, still in the order of their names. @param {Node[]} nodes */
export function mostUrgent(nodes, most = Infinity) {
  const { compare } = new Intl.Collator('en', { numeric: true });
  return [...nodes].sort(byUrgency).slice(0, most)
    .sort((a, b) => compare(a.host.host ?? '', b.host.host ?? ''));
}

/** @param {Node[]} nodes */
export function census(nodes) {
  const cells = nodes.flatMap((node) => node.cells);
  const counts = STATUSES.map((status) =>
    ({ status, number: cells.filter((cell) => cell.status === status).length }));
  const troubled = nodes.filter(({ host }) => isTroubled(host)).length;
  return `${format.plural(cells.length, 'GPU')} on ${format.plural(nodes.length, 'host')}${
    counts.filter(({ number }) => number > 0)
      .map(({ status, number }, i) => `${i ? ',' : ':'} ${format.count(number)} ${status}`).join('')
  }.${troubled > 0 ? ` ${format.plural(troubled, 'host needs', 'hosts need')} attention.` : ''}`;
}

/** @template T @param {T[]} items @param {(item: T) => string} keyOf */
export function groups(items, keyOf) {
  /** @type {Map<string, T[]>} */
  const byKey = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!byKey.get(key)?.push(item)) byKey.set(key, [item]);
  }
  return [...byKey.values()];
}
