// What floats above the page: the explanation of whatever has a `data-tip`, and short messages.

import { printable } from '../base/format.js';

const MARGIN_PX = 8;
const TOAST_MS = 6000;

const tip = /** @type {HTMLElement} */ (document.getElementById('tip'));
const toastBox = /** @type {HTMLElement} */ (document.getElementById('toast'));
/** @type {Element | null} */
let explained = null;
let toastTimer = 0;

/** @param {string} text @param {{left: number, top: number, bottom: number}} beside */
export function showTip(text, beside) {
  tip.textContent = printable(text);
  tip.hidden = false;
  tip.style.left = '0';
  const { width, height } = tip.getBoundingClientRect();
  const right = document.documentElement.clientWidth - MARGIN_PX;
  const fitsBelow = beside.bottom + height + 2 * MARGIN_PX < innerHeight;
  const top = fitsBelow ? beside.bottom + MARGIN_PX : beside.top - height - MARGIN_PX;
  tip.style.left = `${Math.max(MARGIN_PX, Math.min(beside.left, right - width))}px`;
  tip.style.top = `${Math.max(MARGIN_PX, top)}px`;
}

export function hideTip() {
  explained?.removeAttribute('aria-describedby');
  explained = null;
  tip.hidden = true;
}

/** @param {EventTarget | null} target */
function explain(target) {
  const element = target instanceof Element ? target.closest('[data-tip]') : null;
  hideTip();
  if (!element) return;
  explained = element;
  element.setAttribute('aria-describedby', tip.id);
  showTip(element.getAttribute('data-tip') ?? '', element.getBoundingClientRect());
}

export function watchTips() {
  for (const type of ['mouseover', 'focusin']) {
    document.addEventListener(type, (event) => explain(event.target));
  }
  document.addEventListener('focusout', hideTip);
  document.addEventListener('keydown', (event) => event.key === 'Escape' && hideTip());
  document.addEventListener('scroll', () => explained && explain(explained), true);
  addEventListener('hashchange', hideTip);
}

/** @param {string} text */
export function toast(text) {
  toastBox.textContent = printable(text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toastBox.replaceChildren(), TOAST_MS);
}
