// Stacked bars or lines, over time or over labels, in SVG.

import { fill, h, svg } from "../lib/dom.js";
import { compact, count } from "../lib/format.js";
import { formatTime, SECOND } from "../lib/time.js";
import { clipped } from "../lib/values.js";
import { stacked, timeTicks, valueTicks } from "./axes.js";
import { swatch } from "./legend.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [58, 12, 8, 20];
const LEAST_DRAG_PX = 4;

/**
 * A spec has a `label`, a `kind` ("bars" or "lines") and `series` of { name, color, values }, in
 * which null is a gap. It has either `labels`, or rising `times` with their `step` and `zone`.
 * Optional: `format(value)`, `onZoom(start, end)` for a drag, a `span` that the axis covers and a
 * `limit` to rule off. A series may have its values as `exact` text.
 */
export function chart(spec) {
  return new Chart(spec).element;
}

class Chart {
  #tip = h("div.chart-tip", { hidden: true, role: "status" });
  #band = h("div.chart-band", { hidden: true });
  #canvas = svg("svg");
  #index = -1;
  #dragFrom = null;

  constructor(spec) {
    this.spec = spec;
    this.xs = spec.times ?? spec.labels.map((_, index) => index);
    this.step = spec.step ?? 1;
    // A bar covers the step that begins at its time. A point is in the middle of its step.
    this.lead = spec.kind === "bars" ? 0 : this.step / 2;
    this.first = this.xs[0] - this.lead;
    this.start = Math.min(this.first, spec.span?.[0] ?? Infinity);
    this.end = Math.max(this.xs.at(-1) + this.step - this.lead, spec.span?.[1] ?? -Infinity);
    const attributes = {
      tabindex: 0,
      role: "group",
      class: spec.onZoom && "zooms",
      "aria-label": spec.label,
      onpointerdown: (event) => this.#press(event),
      onpointermove: (event) => this.#move(this.#pointer(event)),
      onpointerup: (event) => this.#release(this.#pointer(event)),
      onpointerleave: () => this.#point(-1),
      onblur: () => this.#point(-1),
      onkeydown: (event) => this.#onKey(event),
    };
    this.element = h("div.chart", attributes, this.#canvas, this.#band, this.#tip);
    new ResizeObserver(() => this.#draw()).observe(this.element);
  }

  #x(value) {
    return LEFT + ((value - this.start) / (this.end - this.start)) * this.width;
  }

  #pointer(event) {
    const share = (event.clientX - this.element.getBoundingClientRect().left - LEFT) / this.width;
    return this.start + Math.max(0, Math.min(1, share)) * (this.end - this.start);
  }

  #draw() {
    const { kind, series, format, limit = null } = this.spec;
    const floor = this.element.clientHeight - BOTTOM;
    this.width = this.element.clientWidth - LEFT - RIGHT;
    if (this.width <= 0) return;
    const spans = stacked(series, kind === "bars");
    const all = [...spans.flat(2), limit].filter((value) => value !== null);
    const [low, high] = [Math.min, Math.max].map((pick) => all.reduce((a, b) => pick(a, b), 0));
    const wanted = Math.max(4, floor / 45);
    const top = high > low ? high + (high - low) / 20 : 1;
    const ticks = valueTicks(low, top, wanted, all.every(Number.isInteger) ? 1 : 0);
    const y = (value) => floor - ((value - low) / (top - low)) * (floor - TOP);
    const rules = ticks.map((tick) => [
      svg("path.rule", { d: `M${LEFT} ${Math.round(y(tick)) + 0.5}h${this.width}` }),
      svg("text.y", { x: LEFT - 8, y: y(tick) + 4 }, tick ? (format ?? compact)(tick) : "0"),
    ]);
    const labels = this.#ticks().map(([at, label]) =>
      svg("text.x", { x: this.#x(at), y: floor + 15 }, label),
    );
    const marks = series.map(({ color }, place) =>
      kind === "bars"
        ? svg("path", { d: this.#bars(spans[place], y), style: { fill: color } })
        : svg("path.line", { d: this.#line(spans[place], y), style: { stroke: color } }),
    );
    const ruled = limit !== null && svg("path.limit", { d: `M${LEFT} ${y(limit)}h${this.width}` });
    fill(this.#canvas, rules, labels, marks, ruled);
  }

  #ticks() {
    const { labels, zone } = this.spec;
    const most = Math.max(2, Math.floor(this.width / 90));
    const fits = ([at, label]) => this.#x(at) + label.length * 3.5 < LEFT + this.width + RIGHT;
    if (!labels) return timeTicks(this.start, this.end, most, zone).filter(fits);
    const stride = Math.ceil(labels.length / most);
    const room = Math.floor(((this.width / labels.length) * stride) / 7);
    return labels
      .map((label, index) => [index + 0.5 - this.lead, clipped(label, room)])
      .filter((_, index) => index % stride === 0);
  }

  #bars(spans, y) {
    const slot = this.#x(this.start + this.step) - LEFT;
    const gap = slot > 3 ? Math.max(1, slot * (this.spec.labels ? 0.25 : 0.12)) : 0;
    const bar = ([from, to], index) => {
      if (to === null || to === from) return "";
      const tall = Math.sign(from - to) * Math.max(1.5, Math.abs(y(to) - y(from))); // One row shows.
      const wide = Math.max(1, slot - gap);
      return `M${this.#x(this.xs[index]) + gap / 2} ${y(from)}h${wide}v${tall}h${-wide}z`;
    };
    return spans.map(bar).join("");
  }

  /** A point that is joined to neither neighbour is a small ring. */
  #line(spans, y) {
    const isJoined = (index) =>
      this.xs[index] - this.xs[index - 1] < 2.5 * this.step &&
      spans[index - 1][1] !== null &&
      spans[index][1] !== null;
    const point = ([, value], index) => {
      if (value === null) return "";
      const at = `${this.#x(this.xs[index])} ${y(value)}`;
      if (isJoined(index)) return `L${at}`;
      return isJoined(index + 1) ? `M${at}` : `M${at}m-1.5 0a1.5 1.5 0 1 0 0-.1`;
    };
    return spans.map(point).join("");
  }

  #cover(from, to) {
    const [left, right] = [this.#x(Math.min(from, to)), this.#x(Math.max(from, to))];
    Object.assign(this.#band.style, { left: `${left}px`, width: `${Math.max(1, right - left)}px` });
    this.#band.hidden = false;
  }

  #point(index) {
    const { series, labels, zone, format = count } = this.spec;
    this.#index = index;
    this.#tip.hidden = this.#band.hidden = index < 0;
    if (index < 0) return;
    const at = this.xs[index];
    this.#cover(at, this.lead ? at : at + this.step);
    const title = labels?.[index] ?? formatTime(at, zone).slice(0, this.step < SECOND ? 23 : 19);
    const shown = ({ exact, values }) => exact?.[index] ?? format(values[index]);
    const lines = series
      .filter(({ values }) => values[index] !== null)
      .map((one) => h("div", swatch(one), clipped(one.name, 40), h("b", shown(one))));
    fill(this.#tip, h("div.muted", clipped(title, 60)), lines);
    const [left, right] = [this.#x(at), this.#x(at + this.step)];
    const isLeft = left < LEFT + this.width / 2;
    this.#tip.style.left = `${isLeft ? right + 10 : left - 10 - this.#tip.offsetWidth}px`;
  }

  #press(event) {
    if (!this.spec.onZoom || event.button) return;
    this.element.setPointerCapture(event.pointerId);
    this.#dragFrom = this.#pointer(event);
  }

  #move(at) {
    const index = this.xs.findLastIndex((x) => x - this.lead <= at);
    this.#point(at <= this.xs[index] + this.step ? index : -1);
    if (this.#dragFrom !== null) this.#cover(this.#dragFrom, at);
  }

  #release(at) {
    if (this.#dragFrom === null) return;
    const [from, to] = [Math.min(this.#dragFrom, at), Math.max(this.#dragFrom, at)];
    this.#dragFrom = null;
    if (this.#x(to) - this.#x(from) < LEAST_DRAG_PX) return this.#zoomToStep();
    const snap = (value, round) => this.first + round((value - this.first) / this.step) * this.step;
    this.spec.onZoom(snap(from, Math.floor), snap(to, Math.ceil));
  }

  #zoomToStep() {
    const at = this.xs[this.#index];
    if (this.#index >= 0 && !this.lead) this.spec.onZoom?.(at, at + this.step);
  }

  #onKey(event) {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const { length } = this.xs;
    if (by) this.#point(((this.#index < 0 && by < 0 ? 0 : this.#index) + by + length) % length);
    if (event.key === "Enter") this.#zoomToStep();
  }
}
