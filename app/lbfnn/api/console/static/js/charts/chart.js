// The <lbfnn-chart> element, and what all charts share. A chart is drawn only while in view.

import { h } from "../dom.js";
import { cell, cellAt, position } from "../format.js";

const { Chart } = globalThis;
const DAY = 86_400;
const TIME_STEPS = [
  1,
  10,
  60,
  300,
  900,
  3600,
  3 * 3600,
  6 * 3600,
  DAY,
  2 * DAY,
  7 * DAY,
  14 * DAY,
  30 * DAY,
  91 * DAY,
];

Object.assign(Chart.defaults, { animation: false, maintainAspectRatio: false, locale: "en" });
Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
Chart.defaults.plugins.legend.display = false;

class ChartElement extends HTMLElement {
  static watcher = new IntersectionObserver(
    (entries) => entries.forEach((entry) => entry.target.#notice(entry.isIntersecting)),
    { rootMargin: "200px" },
  );

  #chart;
  #describe;
  #inView = false;
  #drawn = false;

  connectedCallback() {
    ChartElement.watcher.observe(this);
  }

  disconnectedCallback() {
    ChartElement.watcher.unobserve(this);
    this.#chart?.destroy();
    [this.#chart, this.#drawn, this.#inView] = [null, false, false];
  }

  /** `describe()` gives a Chart.js configuration. It is called again when the colours change. */
  draw(ariaLabel, describe) {
    this.ariaLabel = ariaLabel;
    this.#describe = describe;
    return this.redraw();
  }

  redraw() {
    this.#drawn = false;
    this.#notice(this.#inView);
    return this;
  }

  #notice(inView) {
    this.#inView = inView && this.isConnected;
    if (!this.#inView || this.#drawn || !this.#describe) return;
    const { type = "scatter", data, options } = this.#describe();
    this.#drawn = true;
    if (this.#chart) Object.assign(this.#chart, { data, options }).update();
    else this.#chart = new Chart(this.firstChild, { type, data, options });
  }
}

customElements.define("lbfnn-chart", ChartElement);

const redrawAll = () => document.querySelectorAll("lbfnn-chart").forEach((chart) => chart.redraw());
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redrawAll);
document.fonts.addEventListener("loadingdone", redrawAll);

export const chart = (style) => h(`lbfnn-chart.${style}`, { role: "img" }, h("canvas"));

/** One of the style sheet's colours, which are all of the form #rrggbb. */
export function colour(name, opacity = 1) {
  const hex = getComputedStyle(document.body).getPropertyValue(`--${name}`);
  return (
    hex +
    Math.round(255 * opacity)
      .toString(16)
      .padStart(2, "0")
  );
}

/** Points from parallel lists of two columns' cells. Those with a gap are left out. */
export function points(x, xs, y, ys) {
  const all = xs.map((value, i) => ({ x: position(x, value), y: position(y, ys[i]) }));
  return all.filter((point) => Number.isFinite(point.x + point.y));
}

export function line(data, borderColor, borderWidth, more = {}) {
  return {
    data,
    showLine: true,
    pointRadius: 0,
    pointHitRadius: 0,
    borderColor,
    borderWidth,
    ...more,
  };
}

export function dots(data, backgroundColor, pointRadius, more = {}) {
  return { data, backgroundColor, pointRadius, borderWidth: 0, ...more };
}

/** An axis for a column's cells from `min` to `max`. */
export function axis(column, [min, max], title) {
  const text = { color: colour("muted") };
  const ticks = {
    ...text,
    includeBounds: false,
    maxRotation: 0,
    maxTicksLimit: 8,
    autoSkipPadding: 16,
  };
  const units =
    column.type === "number" ? { format: { useGrouping: false } } : timeTicks(column, max - min);
  return {
    type: "linear",
    min,
    max,
    ticks: { ...ticks, ...units },
    grid: { color: colour("grid") },
    border: { color: colour("line") },
    title: { ...text, display: Boolean(title), text: title, font: { weight: 500 } },
  };
}

function timeTicks(column, span) {
  const stepSize =
    TIME_STEPS.find((step) => span / step <= 7) ?? 365 * DAY * Math.ceil(span / 2500 / DAY);
  const exists = (place) => column.type !== "time" || (place >= 0 && place < DAY);
  return {
    stepSize,
    callback: (place) => (exists(place) ? cell(column, cellAt(column, place), stepSize) : null),
  };
}

/** The range of some places, with a margin. */
export function padded(places, margin = 0.04) {
  const [low, high] = [Math.min(...places), Math.max(...places)];
  const pad = margin * (high - low) || 0.01 * Math.abs(low) || 1;
  return [low - pad, high + pad];
}
