import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { approximate, clipped } from "../lib/values.js";

const COLORS = 8;

export function seriesColor(index) {
  return `var(--series-${index % COLORS})`;
}

/** Of [name, values], the `most` whose peaks are highest, in their order. */
export function highest(lines, most) {
  const peak = (values) =>
    values.reduce((top, value) => Math.max(top, approximate(value) ?? top), -Infinity);
  const ranked = lines
    .map((line) => [line, peak([...line[1].values()])])
    .sort((a, b) => b[1] - a[1]);
  const kept = new Set(ranked.slice(0, most).map(([line]) => line));
  return lines.filter((line) => kept.has(line));
}

export function leftOut(shown, total) {
  return (
    shown < total &&
    h("small.left-out", `Only the ${shown} highest of ${count(total)} series are drawn`)
  );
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
