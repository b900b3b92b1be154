// A query's result as a chart. The first column that is not a number is the axis, a second one
// splits the series, and each column of numbers is drawn.

import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { MINUTE, parseTime } from "../lib/time.js";
import { approximate, cell, isNumber, text } from "../lib/values.js";
import { chart } from "./chart.js";
import { amount } from "./figures.js";
import { highest, leftOut, legend, seriesColor } from "./legend.js";
import { empty } from "./states.js";

const LEVELS = ["error", "warn", "info", "debug"];
const MAX_SERIES = 16;
const MAX_POINTS = 5000;

/** The options are `kind`, `zone`, `onZoom` and `span`, as for a chart. The `step` may be unknown. */
export function plot({ fields, records, step }, { span, ...options }) {
  const holds = (test) => (name) => {
    const values = records.map((record) => cell(record, name)).filter((value) => value !== null);
    return values.length > 0 && values.every(test);
  };
  const isTime = holds((value) => !Number.isNaN(parseTime(value)));
  const numeric = fields.filter(
    holds((value) => isNumber(value) || /^(NaN|-?Infinity)$/.test(text(value))),
  );
  const others = fields.filter((name) => !numeric.includes(name));
  const axis = others.find(isTime) ?? others[0] ?? fields[0];
  const split = others.find((name) => name !== axis);
  const measures = numeric.filter((name) => name !== axis).slice(0, MAX_SERIES);
  if (!measures.length) {
    const advice = "Select a time or a label and then a number, as in SELECT level, count(*).";
    return empty("There is nothing to draw", advice);
  }

  const isOverTime = isTime(axis);
  const label = (value) => (value === null ? "(none)" : text(value));
  const lines = new Map();
  for (const record of records) {
    const x = (isOverTime ? parseTime : label)(cell(record, axis));
    for (const measure of Number.isNaN(x) ? [] : measures) {
      const parts = [split && label(cell(record, split)), (!split || measures[1]) && measure];
      const name = parts.filter(Boolean).join(" ");
      if (!lines.has(name)) lines.set(name, new Map());
      if (lines.get(name).has(x)) {
        return empty(
          `Several rows have the same ${axis}`,
          "Use GROUP BY to get one for each point.",
        );
      }
      lines.get(name).set(x, cell(record, measure));
    }
  }
  const xs = [...new Set([...lines.values()].flatMap((line) => [...line.keys()]))];
  if (xs.length > MAX_POINTS) {
    const limits = `A chart has up to ${count(MAX_POINTS)} points.`;
    return empty("There is too much to draw", `${limits} Group more coarsely, or add a LIMIT.`);
  }
  if (isOverTime) xs.sort((a, b) => a - b);
  // Groups come in no fixed order, and a series should keep its colour from run to run.
  const rank = (name) => LEVELS.indexOf(name);
  const named = split
    ? [...lines].sort(([a], [b]) => rank(a) - rank(b) || a.localeCompare(b))
    : [...lines];
  const series = highest(named, MAX_SERIES).map(([name, line], place) => ({
    name,
    color: LEVELS.includes(name) ? `var(--level-${name})` : seriesColor(place),
    values: xs.map((x) => approximate(line.get(x))),
    exact: xs.map((x) => amount(line.get(x) ?? null)),
  }));
  const along = isOverTime ? overTime(xs, step, span, options.kind) : { labels: xs, onZoom: null };
  const spec = { label: `${measures.join(", ")} by ${axis}`, series };
  return h(
    "div.plot",
    chart({ ...spec, ...options, ...along }),
    legend(series),
    leftOut(series.length, lines.size),
  );
}

/** Bars must not overlap. Times from some other column may have nothing to do with the span. */
function overTime(times, known, span, kind) {
  const step = known ?? (kind === "bars" ? (gaps(times)[0] ?? MINUTE) : usualStep(times));
  const isWithin = span && times[0] + step >= span[0] && times.at(-1) <= span[1];
  return { times, step, span: isWithin ? span : null };
}

function gaps(times) {
  return times
    .slice(1)
    .map((time, index) => time - times[index])
    .sort((a, b) => a - b);
}

/** The median distance between rising times. */
export function usualStep(times) {
  return gaps(times)[Math.floor((times.length - 2) / 2)] ?? MINUTE;
}
