import { h } from "../lib/dom.js";
import { duration } from "../lib/format.js";
import { parseTime } from "../lib/time.js";
import { approximate, cell, clipped } from "../lib/values.js";
import { badge } from "../ui/controls.js";
import { seriesColor } from "../ui/legend.js";

const STATUS_ERROR = 2;
const MAX_INDENT = 12;

/** Rows of spans, in order of time. `link(row)` is where a click on one leads. */
export function waterfall(rows, link) {
  const spans = rows.map((row) => ({
    row,
    id: row.record.span_span_id,
    parent: row.record.span_parent_span_id,
    service: clipped(cell(row.record, row.stream.service), 40),
    start: parseTime(row.record.span_start_time_unix_nano) || row.time,
    length: (approximate(row.record.span_duration_ns) ?? 0) / 1e6,
  }));
  const start = Math.min(...spans.map((span) => span.start));
  const whole = Math.max(...spans.map((span) => span.start + span.length)) - start || 1;
  const services = [...new Set(spans.map((span) => span.service))];
  const share = (ms) => `${(ms / whole) * 100}%`;

  const line = ([span, depth]) => {
    const { record } = span.row;
    const background = seriesColor(services.indexOf(span.service));
    const isFailed = record.span_status_code === STATUS_ERROR;
    const bar = { left: share(span.start - start), width: share(span.length), background };
    return h(
      "a.span",
      { href: link(span.row), title: clipped(record.span_status_message, 300) || null },
      h(
        "div.row",
        { style: { paddingLeft: `${Math.min(depth, MAX_INDENT) * 16}px` } },
        h("i.swatch", { style: { background } }),
        h("span.muted", span.service),
        h("span.name", clipped(record.span_name, 200)),
        isFailed && badge("error", "bad"),
      ),
      h("span.number", duration(span.length)),
      h("div.track", h("div", { style: bar })),
    );
  };
  const marks = [0, 0.25, 0.5, 0.75, 1].map((part) =>
    h("span", part ? duration(part * whole) : "0"),
  );
  const scale = h(
    "div.span.scale",
    h("span", "Span"),
    h("span.number", "Took"),
    h("div.row", marks),
  );
  return h("div.waterfall", scale, [...inTreeOrder(spans)].map(line));
}

/** Each span once, with its depth, even if parents are missing or go round in a circle. */
function inTreeOrder(spans) {
  const children = Map.groupBy(spans, (span) => span.parent);
  const ids = new Set(spans.map((span) => span.id));
  const depths = new Map();
  const visit = (span, depth) => {
    if (depths.has(span)) return;
    depths.set(span, depth);
    for (const child of (span.id && children.get(span.id)) || []) visit(child, depth + 1);
  };
  for (const span of [...spans.filter(({ parent }) => !ids.has(parent)), ...spans]) visit(span, 0);
  return depths;
}
