import { h } from "../lib/dom.js";
import { clipped } from "../lib/values.js";

const COLORS = 8;

export function seriesColor(index) {
  return `var(--series-${index % COLORS})`;
}

/** Each series is { name, color, note }. With `onChoose`, they can be clicked. */
export function legend(series, onChoose) {
  const item = (one) => {
    const content = [swatch(one), clipped(one.name, 60), one.note && h("span.muted", one.note)];
    if (!onChoose || one.isInert) return h("span", content);
    return h("button", { type: "button", onclick: () => onChoose(one) }, content);
  };
  return h("div.legend", series.map(item));
}

export function swatch({ color }) {
  return h("i.swatch", { style: { background: color } });
}
