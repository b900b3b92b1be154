// A result of one row, as large figures.

import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { approximate, cell, clipped, isNumber, text } from "../lib/values.js";
import { empty } from "./states.js";

const MAX_FIGURES = 6;
const FRACTION = new Intl.NumberFormat("en", {
  maximumFractionDigits: 2,
  maximumSignificantDigits: 4,
  roundingPriority: "morePrecision",
});

/** A value from a query. A whole number keeps every digit, and a fraction is rounded. */
export function amount(value) {
  if (!isNumber(value)) return value === null ? "–" : clipped(value, 60);
  if (/^-?\d+$/.test(text(value))) return BigInt(text(value)).toLocaleString("en");
  return /e/i.test(text(value)) ? text(value) : FRACTION.format(approximate(value));
}

export function figures({ fields, records }) {
  if (records.length > 1 || fields.length > MAX_FIGURES) {
    const advice = `Select one row of up to ${count(MAX_FIGURES)} values, as in SELECT count(*).`;
    return empty("This is more than a figure", advice);
  }
  const figure = (name) => {
    const shown = amount(cell(records[0], name));
    // It shrinks to fit, since a figure that is cut short reads as another.
    const style = { fontSize: `min(40px, 55cqh, ${150 / shown.length}cqw)` };
    const title = clipped(cell(records[0], name), 300);
    return h("div", h("strong", { style, title }, shown), h("small", clipped(name, 60)));
  };
  return h("div.big-figures", fields.map(figure));
}
