import { h } from "../lib/dom.js";
import { compact, duration, plural } from "../lib/format.js";
import { between, edges, parseTime } from "../lib/time.js";
import { text } from "../lib/values.js";
import { chart } from "../ui/chart.js";
import { iconButton } from "../ui/controls.js";
import { legend } from "../ui/legend.js";
import { SEVERITY_ORDER, severity } from "./stream.js";
import { term } from "./terms.js";

const BINS = 150;

export async function histogram({ router, preferences }, search, narrow, signal) {
  const by = search.stream.level;
  const {
    stepMs,
    starts,
    counts,
    series: levels,
  } = await search.read("counts", { bins: BINS, by }, signal);
  const series = levels
    .map(({ value, counts: values }) => ({ value, values, kind: severity(value) }))
    .sort((a, b) => SEVERITY_ORDER.indexOf(a.kind) - SEVERITY_ORDER.indexOf(b.kind))
    .map((one) => ({ ...one, name: text(one.value) || "no level" }));
  const rest = counts.map((all, bin) => all - sum(series.map(({ values }) => values[bin])));
  if (sum(rest)) {
    series.push({
      name: by ? "others" : "rows",
      values: rest,
      kind: by ? "other" : "info",
      isInert: true,
    });
  }
  for (const one of series) {
    Object.assign(one, { color: `var(--level-${one.kind})`, note: compact(sum(one.values)) });
  }

  const onZoom = (start, end) => router.set({ ...between(start, end), live: null });
  const zoomOut = () => {
    const [start, end] = edges(search.range);
    const later = Math.max(end, Math.min(Date.now(), end + (end - start) / 2));
    onZoom(later - 2 * (end - start), later);
  };
  const times = starts.map((start) => parseTime(start));
  const spec = { label: "Rows over time", kind: "bars", series, times, step: stepMs, onZoom };
  return [
    h(
      "div.row",
      h("strong.total", plural(sum(counts), "row")),
      by && legend(series, ({ value }) => narrow(term(by, value))),
      h("span.muted.push.hint", `${duration(stepMs)} a bar · drag to zoom`),
      iconButton("zoomOut", "Zoom out", zoomOut),
    ),
    times.length > 0 && chart({ ...spec, zone: preferences.zone }),
  ];
}

function sum(numbers) {
  return numbers.reduce((a, b) => a + b, 0);
}
