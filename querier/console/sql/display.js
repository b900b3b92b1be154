// The ways to show a result, on the SQL page and in a tile.

import { between } from "../lib/time.js";
import { figures } from "../ui/figures.js";
import { plot } from "../ui/plot.js";
import { empty } from "../ui/states.js";
import { resultGrid } from "./result.js";

export const DISPLAYS = { table: "Table", lines: "Lines", bars: "Bars", figure: "Figure" };

export function displayOf(name) {
  return Object.hasOwn(DISPLAYS, name) ? name : "table";
}

export function display({ router, preferences: { zone } }, result, kind, signal) {
  if (!result.records.length)
    return empty("No rows", "Only rows in the time range count. Try a wider one.");
  if (kind === "table") return resultGrid(result, zone, signal);
  if (kind === "figure") return figures(result);
  const onZoom = (start, end) => router.set(between(start, end));
  return plot(result, { kind, zone, onZoom, span: result.span });
}
