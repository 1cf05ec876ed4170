// The one file that knows Chart.js. A plot is described as plain data, and read with the pointer
// or the arrow keys.

import { h, SelfDrawn } from '../base/dom.js';
import { go } from '../base/route.js';
import { hideTip, showTip } from './overlays.js';
import { nothing } from './parts.js';

const AXIS_PX = 70;
const LETTER_PX = 6.5;

/**
 * @typedef {object} Series
 * @property {string} label
 * @property {'bar' | 'line' | 'dashes' | 'points'} shape
 * @property {string} color The name of a CSS variable
 * @property {(number | null)[]} values One for each slot
 */

/**
 * @typedef {object} Slot A place on the horizontal axis
 * @property {string} label Empty where it would be no help as a tick
 * @property {string} tip
 * @property {string} [link]
 * @property {string} [mark] Draws a line through the slot, with this text
 */

/**
 * @typedef {object} Plot
 * @property {string} title For those who cannot see it
 * @property {Slot[]} slots
 * @property {Series[]} series
 * @property {number} floor Where the vertical axis starts
 * @property {number} [ceiling] How far it reaches at least, so that noise looks flat
 * @property {string} [unit] After each of its ticks
 */

/** @typedef {import('chart.js').Chart} Chart */

/** @type {typeof import('chart.js').Chart | undefined} */
const Chart = /** @type {any} */ (globalThis).Chart;

/** @param {string} name */
const css = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** @param {Series} series @returns {import('chart.js').ChartDataset<any, (number | null)[]>} */
function dataset({ shape, color, values }) {
  const colors = { backgroundColor: css(color), borderColor: css(color) };
  if (shape === 'bar') {
    return { type: 'bar', data: values, ...colors, maxBarThickness: 40, categoryPercentage: 0.92,
      borderRadius: 2, hoverBackgroundColor: css('text') };
  }
  const isLine = shape !== 'points';
  return { type: 'line', data: values, ...colors, borderWidth: 2, showLine: isLine, spanGaps: true,
    borderDash: shape === 'dashes' ? [5, 4] : [],
    pointRadius: isLine ? (values.length > 100 ? 1 : 2.5) : 5, pointHoverRadius: 6, clip: 8,
    pointStyle: isLine ? 'circle' : 'rectRot', pointBackgroundColor: css(isLine ? color : 'card') };
}

/** Chart.js thins ticks out only if they are evenly spaced. @param {Slot[]} slots */
function fittingTicks(slots, widthPx = 0) {
  const ticks = [];
  for (let value = slots.length - 1, freeUpTo = Infinity; value >= 0; value--) {
    const middle = value * widthPx / slots.length;
    const half = (slots[value].label.length + 2) * LETTER_PX / 2;
    if (!slots[value].label || middle + half > freeUpTo) continue;
    ticks.unshift({ value });
    freeUpTo = middle - half;
  }
  return ticks;
}

/** @param {Plot} plot @returns {import('chart.js').ChartOptions} */
function options({ slots, floor, ceiling, unit = '' }) {
  const ticks = { color: css('quiet'), font: { family: css('font'), size: 11 } };
  return {
    animation: false,
    maintainAspectRatio: false,
    locale: 'en-US',
    events: [],
    layout: { padding: { top: slots.some((slot) => slot.mark) ? 20 : 6, right: 6 } },
    plugins: { legend: { display: false }, tooltip: { enabled: false } },
    scales: {
      x: {
        type: 'category',
        offset: true,
        grid: { display: false, borderColor: css('line') },
        afterBuildTicks: (axis) => {
          axis.ticks = fittingTicks(slots, axis.chart.width - AXIS_PX);
        },
        ticks: { ...ticks, maxRotation: 0, autoSkip: false },
      },
      y: {
        min: floor,
        suggestedMax: ceiling,
        grid: { color: css('line'), drawBorder: false, drawTicks: false },
        ticks: { ...ticks, maxTicksLimit: 6, padding: 8,
          callback: (value) => `${Number(Number(value).toPrecision(6))}${unit}` },
      },
    },
  };
}

/** @param {Chart} chart @param {Slot[]} slots */
function drawMarks({ ctx, chartArea, scales, width }, slots) {
  let freeFrom = 0;
  ctx.save();
  ctx.strokeStyle = ctx.fillStyle = css('bad');
  ctx.font = `600 11px ${css('font')}`;
  ctx.setLineDash([4, 3]);
  slots.forEach(({ mark }, index) => {
    if (!mark) return;
    const x = Math.round(scales.x.getPixelForValue(index)) + 0.5;
    const textWidth = ctx.measureText(mark).width;
    const left = Math.max(0, Math.min(x - textWidth / 2, width - textWidth));
    ctx.stroke(new Path2D(`M${x} ${chartArea.top - 4}V${chartArea.bottom}`));
    if (left < freeFrom && mark.length > 1) return;
    ctx.fillText(mark, left, chartArea.top - 9);
    freeFrom = left + textWidth + 8;
  });
  ctx.restore();
}

class PlotElement extends SelfDrawn {
  /** @type {Plot} */
  plot = { title: '', slots: [], series: [], floor: 0 };
  /** @type {Chart | undefined} */
  chart;
  #drawn = '';
  #active = -1;
  #spoken = h('span.unseen', { 'aria-live': 'polite' });

  /** @param {PlotElement} twin */
  become = (twin) => {
    this.plot = twin.plot;
    this.#draw();
  };

  constructor() {
    super();
    this.addEventListener('mousemove', (event) => this.#point(this.#slotAt(event)));
    this.addEventListener('mouseleave', () => this.#point(-1));
    this.addEventListener('blur', () => this.#point(-1));
    this.addEventListener('keydown', (event) => this.#press(event));
    this.addEventListener('click', (event) => {
      // A finger has no hover, so it reads with a tap and follows links in the tables.
      if (/** @type {PointerEvent} */ (event).pointerType !== 'touch') this.#follow();
    });
  }

  connectedCallback() {
    if (!Chart) return;
    const canvas = /** @type {HTMLCanvasElement} */ (h('canvas'));
    this.replaceChildren(canvas, this.#spoken);
    this.tabIndex = 0;
    this.setAttribute('role', 'application');
    this.chart = new Chart(canvas, {
      type: 'bar',
      data: { datasets: [] },
      options: options(this.plot),
      plugins: [{
        id: 'marks', beforeDatasetsDraw: (chart) => drawMarks(chart, this.plot.slots),
      }],
    });
    this.#drawn = '';
    this.#draw();
  }

  disconnectedCallback() {
    this.chart?.destroy();
    this.chart = undefined;
  }

  #draw() {
    const { title, slots, series } = this.plot;
    const wanted = JSON.stringify([this.plot, document.documentElement.dataset.theme]);
    if (!this.chart || wanted === this.#drawn) return;
    this.#drawn = wanted;
    this.setAttribute('aria-label', `${title}. The left and right keys read its values.`);
    this.chart.setActiveElements([]);
    this.chart.data = { labels: slots.map((slot) => slot.label), datasets: series.map(dataset) };
    this.chart.options = options(this.plot);
    this.chart.update();
    if (this.#active >= 0) this.#point(Math.min(this.#active, slots.length - 1), true);
  }

  /** @param {MouseEvent} event */
  #slotAt({ offsetX }) {
    const index = this.chart?.scales.x.getValueForPixel(offsetX) ?? 0;
    return Math.max(0, Math.min(this.plot.slots.length - 1, index));
  }

  /** @param {number} index -1 for none */
  #point(index, isRedrawn = false) {
    if (!this.chart || (index === this.#active && !isRedrawn)) return;
    this.#active = index;
    const slot = this.plot.slots[index];
    this.chart.setActiveElements(this.plot.series.flatMap(({ values }, datasetIndex) =>
      (slot && values[index] !== null ? [{ datasetIndex, index }] : [])));
    this.chart.render();
    this.classList.toggle('leads', Boolean(slot?.link));
    this.#spoken.textContent = slot?.tip ?? '';
    const { left, top, bottom } = this.getBoundingClientRect();
    const x = this.chart.scales.x.getPixelForValue(index);
    if (slot) showTip(slot.tip, { left: left + x - 40, top, bottom: bottom - 8 });
    else hideTip();
  }

  #follow() {
    const link = this.plot.slots[this.#active]?.link;
    if (link) go(link);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const last = this.plot.slots.length - 1;
    const from = this.#active < 0 ? last + 1 : this.#active;
    const to = { ArrowLeft: from - 1, ArrowRight: from + 1, Home: 0, End: last }[event.key];
    if (event.key === 'Enter') this.#follow();
    if (to === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    this.#point(Math.max(0, Math.min(last, to)));
  }
}

customElements.define('bankwatch-plot', PlotElement);

/** Series without a value are left out. @param {Plot} description */
export function plot(description) {
  const series = description.series.filter(({ values }) => values.some((value) => value !== null));
  if (series.length === 0) return nothing('This was not measured.');
  if (!Chart) return nothing('This daemon was built without Chart.js, so it draws no charts.');
  const element = new PlotElement();
  element.plot = { ...description, series };
  return h('figure.plot', null, element,
    (series.length > 1 || series[0] !== description.series[0]) && h('figcaption.legend', null,
      series.map(({ label, shape }) => h('span', null, h('i.swatch', { class: shape }), label))));
}
