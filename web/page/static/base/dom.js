// Builds nodes, and brings the live page into line with newly built ones. Strings only ever become
// text nodes. Nodes that stay are kept, and with them focus, selection, scrolling and open details.

import { printable } from './format.js';

/** @typedef {Node | string | number | null | undefined | false} Leaf */
/** @typedef {Leaf | Leaf[] | (Leaf | Leaf[])[]} Child */
/** @typedef {(event: any) => unknown} Handler */
/** @typedef {Record<string, string | number | boolean | null | undefined | Handler>} Props */

const SVG_TAGS = new Set(['svg', 'path', 'circle']);

/** @type {WeakMap<EventTarget, Record<string, Handler>>} */
const handlers = new WeakMap();

/** @param {Event} event */
function dispatch(event) {
  handlers.get(/** @type {EventTarget} */ (event.currentTarget))?.[event.type]?.(event);
}

/** @param {Element} element @param {Record<string, Handler>} byType */
function listen(element, byType) {
  handlers.set(element, byType);
  for (const type of Object.keys(byType)) element.addEventListener(type, dispatch);
}

/**
 * An element. `onclick` and the like take functions; `key` names it among its siblings.
 * @param {string} selector A tag, then any classes: `p.note`
 * @param {Props | null} [props]
 * @param {...Child} children
 */
export function h(selector, props, ...children) {
  const [tag, ...classes] = selector.split('.');
  const element = /** @type {HTMLElement} */ (SVG_TAGS.has(tag)
    ? document.createElementNS('http://www.w3.org/2000/svg', tag) : document.createElement(tag));
  /** @type {Record<string, Handler>} */
  const byType = {};
  for (const [name, value] of Object.entries(props ?? {})) {
    if (typeof value === 'function') byType[name.slice('on'.length)] = value;
    else if (value === null || value === undefined || value === false) continue;
    else if (name === 'class') classes.push(String(value));
    else element.setAttribute(name === 'key' ? 'data-key' : name, value === true ? '' : `${value}`);
  }
  if (classes.length > 0) element.setAttribute('class', classes.join(' '));
  listen(element, byType);
  for (const child of children.flat(2)) {
    if (child instanceof Node) element.append(child);
    else if (child || child === 0) element.append(printable(String(child)));
  }
  return element;
}

/** An element that draws its own inside. */
export class SelfDrawn extends HTMLElement {
  /** Updates this node to match a newly built one. @type {(twin: any) => void} */
  become = () => {};
}

/** @param {Node} node */
function identity(node) {
  return node instanceof Element
    ? `${node.nodeName} ${node.getAttribute('data-key') ?? node.classList[0]}` : node.nodeName;
}

/** @param {Element} live @param {Element} next */
function copyAttributes(live, next) {
  for (const name of live.getAttributeNames()) {
    if (!next.hasAttribute(name) && name !== 'open') live.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (live.getAttribute(name) !== value && name !== 'open') live.setAttribute(name, value);
  }
}

/** @param {Node} live @param {Node} next */
function morph(live, next) {
  if (!(live instanceof Element && next instanceof Element)) {
    if (live.nodeValue !== next.nodeValue) live.nodeValue = next.nodeValue;
  } else if (next.getAttribute('aria-busy') === 'true') {
    live.setAttribute('aria-busy', 'true'); // what it showed stays, dimmed, until there is more
  } else if (live instanceof SelfDrawn) {
    live.become(next);
  } else {
    const value = next.getAttribute('value') ?? '';
    const isNewValue = value !== (live.getAttribute('value') ?? '');
    const chosen = next instanceof HTMLSelectElement ? next.value : '';
    copyAttributes(live, next);
    listen(live, handlers.get(next) ?? {});
    morphChildren(live, next);
    if (live instanceof HTMLInputElement && isNewValue && live.value !== value) live.value = value;
    if (live instanceof HTMLSelectElement && live.value !== chosen) live.value = chosen;
  }
}

/** Gives `live` children like those of `next`. @param {Element} live @param {Element} next */
export function morphChildren(live, next) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const node of [...live.childNodes].reverse()) {
    const twins = spare.get(identity(node));
    if (twins) twins.push(node);
    else spare.set(identity(node), [node]);
  }
  const wanted = [...next.childNodes].map((node) => {
    const twin = spare.get(identity(node))?.pop();
    if (twin) morph(twin, node);
    return twin ?? node;
  });
  for (const node of [...spare.values()].flat()) node.remove();

  let place = live.firstChild;
  for (const node of wanted) {
    // A node that is moved loses the focus, so the others move around it.
    while (place && place !== node && node.contains(document.activeElement)) {
      const passed = place;
      place = place.nextSibling;
      passed.remove();
    }
    if (node === place) place = node.nextSibling;
    else live.insertBefore(node, place);
  }
}
