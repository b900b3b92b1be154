// A query's result as a chart. The first column that is not a number is the axis, a second one
// splits the series, and each column of numbers is drawn.

import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { MINUTE, parseTime } from "../lib/time.js";
import { approximate, cell, isNumber, text } from "../lib/values.js";
import { chart } from "./chart.js";
import { legend, seriesColor } from "./legend.js";
import { empty } from "./states.js";

const LEVELS = ["error", "warn", "info", "debug"];
const MAX_SERIES = 16;
const MAX_POINTS = 5000;

/** The options are `kind`, `zone` and `onZoom`, as for a chart. */
export function plot({ fields, records }, options) {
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
      lines.get(name).set(x, approximate(cell(record, measure)));
    }
  }
  const xs = [...new Set([...lines.values()].flatMap((line) => [...line.keys()]))];
  if (xs.length > MAX_POINTS || lines.size > MAX_SERIES) {
    const limits = `A chart has up to ${MAX_SERIES} series of ${count(MAX_POINTS)} points.`;
    return empty("There is too much to draw", `${limits} Group more coarsely, or add a LIMIT.`);
  }
  if (isOverTime) xs.sort((a, b) => a - b);
  // Groups come in no fixed order, and a series should keep its colour from run to run.
  const named = split ? [...lines].sort(([a], [b]) => a.localeCompare(b)) : [...lines];
  const series = named.map(([name, line], place) => ({
    name,
    color: LEVELS.includes(name) ? `var(--level-${name})` : seriesColor(place),
    values: xs.map((x) => line.get(x) ?? null),
  }));
  const along = isOverTime ? { times: xs, step: usualStep(xs) } : { labels: xs, onZoom: null };
  const spec = { label: `${measures.join(", ")} by ${axis}`, series };
  return h("div.plot", chart({ ...spec, ...options, ...along }), legend(series));
}

/** The median distance between rising times. */
export function usualStep(times) {
  const gaps = times.slice(1).map((time, index) => time - times[index]);
  return gaps.sort((a, b) => a - b)[Math.floor((gaps.length - 1) / 2)] ?? MINUTE;
}
