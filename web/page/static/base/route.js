// The URL's fragment holds all that decides a view: #/SECTION/ID?PARAMETERS.

/** @typedef {Record<string, string | string[] | number | null | undefined>} Changes */

/** The API's own parameters. A kernel's workload, GPU model and name are fixed. */
export const KERNEL_FILTERS = ['team', 'user', 'job', 'cluster', 'host', 'driver', 'commit',
  'branch', 'method', 'label'];
export const FILTERS = ['q', 'workload', 'gpu_model', ...KERNEL_FILTERS];
/** Figures by kernel are not kept for single GPUs. */
export const GPU_FILTERS = ['workload', 'gpu_model', 'gpu_uuid', ...KERNEL_FILTERS];
export const RUN_FILTERS = ['q', ...GPU_FILTERS];
export const REGRESSION_FILTERS = ['q', 'team', 'workload', 'gpu_model'];
const RANGE = ['since', 'until'];

/** As a value of the filter `team`. */
export const NO_TEAM = '-';

/** The filter for the team of a run or a regression. @param {{team?: string | null}} owned */
export const teamOf = ({ team }) => (team === null ? NO_TEAM : team);

/**
 * The filters that a view heeds and shows. A link takes along only those that both its ends show,
 * so no filter can pass unseen through one view and narrow the next.
 */
const SHOWN = new Map([
  ['', [...FILTERS, ...RANGE]],
  ['regressions', REGRESSION_FILTERS],
  ['changes', ['team', 'workload']],
  ['kernels', [...FILTERS, ...RANGE]],
  ['kernels/ID', [...KERNEL_FILTERS, ...RANGE]],
  ['runs', [...RUN_FILTERS, ...RANGE]],
  ['fleet', [...GPU_FILTERS, ...RANGE, 'status', 'reason']],
  ['report', [...GPU_FILTERS, ...RANGE]],
]);

/** A path with ID in place of its id. @param {string} path */
export const viewOf = (path) => path.replace(/\/.+/s, '/ID').replace(/\/$/, '');

export const shownFilters = (path = currentRoute().path) => SHOWN.get(viewOf(path)) ?? [];

/** @param {string} text */
function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

export function currentRoute() {
  const [path, ...query] = location.hash.replace(/^#\/?/, '').split('?');
  const [section, id = ''] = path.split('/');
  return { path, section, id: decoded(id), parameters: new URLSearchParams(query.join('?')) };
}

/** Empty if it is absent. @param {string} name */
export const parameter = (name) => currentRoute().parameters.get(name) ?? '';

/** Leaves out what is empty, and repeats the name for a list. @param {Changes} values */
export function queryString(values) {
  const pairs = Object.entries(values).flatMap(([name, value]) =>
    [value].flat().filter((each) => each || each === 0).map((each) => [name, String(each)]));
  return pairs.length > 0 ? `?${new URLSearchParams(pairs)}` : '';
}

/** The URL's values of these parameters. @param {readonly string[]} names @returns {Changes} */
export function chosen(names) {
  const { parameters } = currentRoute();
  return Object.fromEntries(names.filter((name) => parameters.get(name)).map((name) =>
    [name, name === 'label' ? parameters.getAll(name)
      : name === 'q' ? parameters.get(name)?.trim() : parameters.get(name)]));
}

/** @param {readonly string[]} names */
export const hasFilters = (names) => queryString(chosen(names)) !== '';

/** A link to a view with just these parameters. @param {string} path @param {Changes} values */
export const linkAfresh = (path, values = {}) => `#/${path}${queryString(values)}`;

/** A link to another view that keeps the filters. @param {string} path @param {Changes} more */
export function linkTo(path, more = {}) {
  const kept = shownFilters().filter((name) => shownFilters(path).includes(name));
  return linkAfresh(path, { ...chosen(kept), ...more });
}

/** A link to this view with other parameters, from its first page. @param {Changes} changes */
export function linkWith(changes) {
  const { path, parameters } = currentRoute();
  return linkAfresh(path, { ...Object.fromEntries(parameters), label: parameters.getAll('label'),
    cursor: null, ...changes });
}

/** @param {string} id @param {Changes} [more] */
export const kernelLink = (id, more) => linkTo(`kernels/${encodeURIComponent(id)}`, more);

/** @param {string} id */
export const regressionLink = (id) => linkAfresh(`regressions/${encodeURIComponent(id)}`);

/**
 * Workloads and teams may share a run id, so the link names its owners as far as they are known.
 * @param {string} id @param {{workload: string, team?: string | null}} owner
 * @param {Changes} [more]
 */
export const runLink = (id, owner, more) =>
  linkAfresh(`runs/${encodeURIComponent(id)}`,
    { of: owner.workload, team: teamOf(owner), ...more });

/** @param {string} link */
export function go(link) {
  location.hash = link;
}
