// Views are plain functions that `read` what they need. What is not there yet is fetched, and the
// view is called again. A refresh fetches again what the view last read, keeping the old meanwhile.

import { ApiError, request, requestAll } from './api.js';
import { queryString } from './route.js';

const KEPT_ENTRIES = 200;

/** @typedef {import('./route.js').Changes} Parameters */

/**
 * A result with neither data nor an error is still loading. With both, the data is older than
 * the error.
 * @template T
 * @typedef {{data?: T, error?: ApiError}} Result
 */

/**
 * @typedef {object} Entry
 * @property {(signal: AbortSignal) => Promise<any>} load
 * @property {any} [data]
 * @property {ApiError} [error]
 * @property {number} [loadedAt]
 * @property {AbortController} [loading]
 * @property {boolean} [isCurrent] False once the view has done without it
 */

/** The least recently read first. @type {Map<string, Entry>} */
const entries = new Map();
/** @type {Set<Entry>} */
let inUse = new Set();
let notify = () => {};

/** @param {() => void} listener */
export function onData(listener) {
  notify = listener;
}

/** @param {Entry} entry */
async function load(entry) {
  entry.loading?.abort();
  const { signal } = entry.loading = new AbortController();
  entry.isCurrent = true;
  const outcome = await entry.load(signal).then(
    (data) => ({ data, error: undefined, loadedAt: Date.now() }),
    (error) => ({ error: error instanceof ApiError ? error : new ApiError(0, String(error)) }));
  if (signal.aborted) return;
  Object.assign(entry, outcome, { loading: undefined });
  notify();
}

/** @param {string} key @param {Entry['load']} loader @returns {Result<any>} */
function use(key, loader) {
  const entry = entries.get(key) ?? { load: loader };
  entries.delete(key);
  entries.set(key, entry);
  inUse.add(entry);
  if (!entry.isCurrent) load(entry);
  return entry;
}

/** @param {string} path @param {Parameters} [parameters] */
export function read(path, parameters = {}) {
  const target = path + queryString(parameters);
  return use(target, (signal) => request(target, { signal }));
}

/** Up to `most` items of a list. @param {string} path @param {Parameters} parameters */
export function readAll(path, parameters, most = 1000) {
  return use(`${most} ${path}${queryString(parameters)}`,
    (signal) => requestAll(path, parameters, most, signal));
}

/**
 * Calls `view`, and stops loading whatever it no longer reads.
 * @template T @param {() => T} view
 */
export function tracked(view) {
  const before = inUse;
  inUse = new Set();
  const result = view();
  for (const entry of before) {
    if (inUse.has(entry)) continue;
    entry.loading?.abort();
    Object.assign(entry, { loading: undefined, error: undefined, isCurrent: false });
  }
  for (const [key, entry] of entries) {
    if (entries.size > KEPT_ENTRIES && !inUse.has(entry)) entries.delete(key);
  }
  return result;
}

/** @param {boolean} [afterChange] Replies on their way are out of date too */
export function refresh(afterChange = false) {
  for (const entry of inUse) if (afterChange || !entry.loading) load(entry);
  notify();
}

export function forgetAll() {
  entries.clear();
  notify();
}

/** Of all that the view has read so far. */
export function dataState() {
  const used = [...inUse];
  const stale = used.filter((entry) => entry.error && entry.data);
  return {
    isLoading: used.some((entry) => entry.loading),
    refusal: used.find((entry) => entry.error?.needsToken)?.error,
    staleError: stale[0]?.error,
    staleSince: Math.min(...stale.map((entry) => entry.loadedAt ?? Infinity)),
  };
}

/** Who is signed in. @returns {Api.Me | undefined} */
export const readMe = () => read('me').data;
