// Requests to the daemon, and the tokens that go with them.

import { queryString } from './route.js';
import { readerToken } from './session.js';

const PATIENCE_MS = 60e3;
const PAGE_ITEMS = 1000;

/** @typedef {import('./route.js').Changes} Parameters */

export class ApiError extends Error {
  /** @param {number} status 0 if there was no reply @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }

  get needsToken() {
    return this.status === 401 || (this.status === 403 && this.message.includes('-token-file'));
  }
}

/** The digits of counts that a double would round. @type {WeakMap<object, Map<string, string>>} */
export const exactDigits = new WeakMap();

/**
 * @this {object}
 * @param {string} key @param {unknown} value @param {{source?: string}} [context]
 */
function noteDigits(key, value, context) {
  if (typeof value === 'number' && value > Number.MAX_SAFE_INTEGER && context?.source) {
    exactDigits.set(this, (exactDigits.get(this) ?? new Map()).set(key, context.source));
  }
  return value;
}

/**
 * @param {string} path Under api/v1/, with its query
 * @param {{method?: string, body?: object, token?: string, signal?: AbortSignal,
 *     isText?: boolean}} [options]
 * @returns {Promise<any>}
 */
export async function request(path, { method, body, token = readerToken(), signal, isText } = {}) {
  const stopper = new AbortController();
  const timer = setTimeout(() => stopper.abort(), PATIENCE_MS);
  signal?.addEventListener('abort', () => stopper.abort());
  let response, text;
  try {
    response = await fetch(`api/v1/${path}`, {
      method,
      body: body && JSON.stringify(body),
      headers: token ? { Authorization: `Bearer ${token}` } : {},
      signal: stopper.signal,
    });
    text = await response.text();
  } catch {
    throw new ApiError(0, stopper.signal.aborted
      ? 'the daemon gave no reply within a minute' : 'the daemon cannot be reached');
  } finally {
    clearTimeout(timer);
  }
  if (isText && response.ok) return text;
  let reply;
  try {
    reply = JSON.parse(text, /:\d{16}/.test(text) ? noteDigits : undefined);
  } catch {
    throw new ApiError(response.status,
      `the reply (status ${response.status}) is not the daemon's; check any proxy before it`);
  }
  if (!response.ok) throw new ApiError(response.status, reply?.error ?? response.statusText);
  return reply;
}

/**
 * A list's pages as one, whose `next` is set if there are more than `most` items.
 * @param {string} path @param {Parameters} parameters @param {number} most
 * @param {AbortSignal} [signal]
 * @returns {Promise<any>}
 */
export async function requestAll(path, parameters, most, signal) {
  const items = [];
  let page;
  do {
    const limit = Math.min(PAGE_ITEMS, most - items.length);
    page = await request(path + queryString({ ...parameters, limit, cursor: page?.next }),
      { signal });
    items.push(...page.items);
  } while (page.next && items.length < most);
  return { ...page, items };
}
