// A trace: its spans and its logs, from every stream that has a column for trace ids.

import { h } from "../lib/dom.js";
import { duration, plural } from "../lib/format.js";
import { between, formatTime, HOUR, parseTime, span } from "../lib/time.js";
import { cell, clipped, sqlName, sqlText } from "../lib/values.js";
import { badge, copyButton } from "../ui/controls.js";
import { empty } from "../ui/states.js";
import { table } from "../ui/table.js";
import { levelLabel, rowsOf } from "./lines.js";
import { describeStream } from "./stream.js";
import { term } from "./terms.js";
import { waterfall } from "./waterfall.js";

const MAX_ROWS = 1000; // From each stream.

/** It looks an hour each way from `at`, or else in the page's range. */
export async function traceView({ api, router, preferences }, id, at, pageRange, signal) {
  const moment = parseTime(at);
  const range = Number.isNaN(moment) ? pageRange : between(moment - HOUR, moment + HOUR);
  const notes = [];
  const lookIn = async ({ name }) => {
    try {
      const stream = await describeStream(api, name, signal);
      if (!stream.trace) return [];
      const filter = `${sqlName(stream.trace)} = ${sqlText(id)}`;
      const body = { ...span(range), filter, order: "oldest", limit: MAX_ROWS };
      const page = await api.read(name, "rows", body, signal);
      if (page.next)
        notes.push(`Only the first ${plural(page.records.length, "row")} of ${name} are shown.`);
      return rowsOf(page).map((row) => ({ ...row, stream, time: stream.timeOf(row.record) }));
    } catch (error) {
      signal.throwIfAborted();
      if (error.status !== 403) notes.push(`${name} could not be read: ${error.message}`);
      return [];
    }
  };
  const streams = (await api.streams(signal)).filter(
    (one) => !one.isInternal && one.kind !== "metrics",
  );
  const rows = (await Promise.all(streams.map(lookIn))).flat().sort((a, b) => a.time - b.time);
  const warnings = notes.map((note) => h("p.note", note));
  if (!rows.length) return [warnings, empty("Nothing has this trace id", "Try a wider range.")];

  const isSpan = ({ stream }) => stream.trace === "span_trace_id";
  const [spans, logs] = [rows.filter(isSpan), rows.filter((row) => !isSpan(row))];
  const link = ({ stream, cursor }) =>
    router.href("explore", {
      stream: stream.name,
      ...range,
      q: term(stream.trace, id),
      row: cursor,
    });
  const role = (name) => (row) => cell(row.record, row.stream[name]);
  const columns = [
    { title: "Time", render: ({ time }) => formatTime(time, preferences.zone).slice(11) },
    { title: "After", isNumber: true, render: ({ time }) => duration(time - rows[0].time) },
    { title: "Stream", render: (row) => h("a", { href: link(row) }, row.stream.name) },
    { title: "Level", render: (row) => levelLabel(role("level")(row)) },
    { title: "Service", render: (row) => clipped(role("service")(row), 40) },
    {
      title: "Message",
      render: (row) => h("div.text", clipped(role("message")(row) ?? summary(row), 1000)),
    },
  ];
  const noSpans = "No stream has spans of this trace. Send them over OTLP to /v1/traces.";
  return h(
    "div.scroll.trace",
    h(
      "div.row",
      h("span.mono", id),
      copyButton(() => id),
      badge(plural(spans.length, "span")),
      badge(plural(logs.length, "log line")),
    ),
    warnings,
    spans.length ? waterfall(spans, link) : h("p.muted", noSpans),
    logs.length > 0 && table(columns, logs),
  );
}

function summary({ record, stream }) {
  const said = [stream.time, stream.level, stream.trace, stream.service];
  return Object.entries(record)
    .filter(([name]) => !said.includes(name) && !name.startsWith("p_"))
    .map(([name, value]) => `${name}=${clipped(value, 40)}`)
    .join("  ");
}
