// The URL's fragment holds all that decides a view: #/SECTION/ID?PARAMETERS.

/** @typedef {Record<string, string | number | null | undefined>} Changes */

/** These go along from view to view. They are the API's own parameters. */
export const FILTERS = /** @type {const} */ (
  ['q', 'workload', 'gpu_model', 'user', 'job', 'host', 'method']);
const CARRIED = [...FILTERS, 'since', 'until'];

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

/** Leaves out what is empty. @param {Changes} values */
export function queryString(values) {
  const pairs = Object.entries(values).filter(([, value]) => value || value === 0);
  const query = new URLSearchParams(pairs.map(([name, value]) => [name, String(value)]));
  return pairs.length > 0 ? `?${query}` : '';
}

/** The URL's values of these parameters. @param {readonly string[]} names @returns {Changes} */
export function chosen(names) {
  const { parameters } = currentRoute();
  return Object.fromEntries(names.map((name) =>
    [name, name === 'q' ? parameters.get(name)?.trim() : parameters.get(name)]));
}

/** A link to another view that keeps the filters. @param {string} path @param {Changes} more */
export const linkTo = (path, more = {}) =>
  `#/${path}${queryString({ ...chosen(CARRIED), ...more })}`;

/** A link to this view with other parameters, from its first page. @param {Changes} changes */
export function linkWith(changes) {
  const { path, parameters } = currentRoute();
  return `#/${path}${queryString({ ...Object.fromEntries(parameters), cursor: null, ...changes })}`;
}

/** @param {string} id @param {Changes} [more] */
export const kernelLink = (id, more) => linkTo(`kernels/${encodeURIComponent(id)}`, more);

/** @param {string} id */
export const regressionLink = (id) => linkTo(`regressions/${encodeURIComponent(id)}`);

/**
 * Two workloads may share a run id, so the link names the workload. It uses the parameter `of`,
 * as `workload` would become a filter in the views that follow.
 * @param {string} id @param {string} workload @param {Changes} [more]
 */
export const runLink = (id, workload, more) =>
  linkTo(`runs/${encodeURIComponent(id)}`, { of: workload, ...more });

/** @param {string} link */
export function go(link) {
  location.hash = link;
}
