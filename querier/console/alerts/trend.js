// A rule's value in each of its last windows, against its threshold. The windows lie end to end,
// while the rule's own overlap, so a peak may be a little lower here.

import { describeStream } from "../explore/stream.js";
import { duration } from "../lib/format.js";
import { between, DAY, edges, parseTime, SECOND } from "../lib/time.js";
import { approximate, cell, sqlName, text } from "../lib/values.js";
import { run } from "../sql/result.js";
import { selectionOf } from "../sql/selection.js";
import { chart } from "../ui/chart.js";
import { card } from "../ui/controls.js";
import { amount } from "../ui/figures.js";
import { highest, leftOut, legend, seriesColor } from "../ui/legend.js";

const WINDOWS = 24;
const MAX_SERIES = 8;
const MAX_ROWS = 24_000;
const PERIOD = "window start";

/** Nothing, unless the query is one aggregate by plain columns of a stream, over up to a day. */
export async function trend({ api, preferences }, rule, signal) {
  const { table, clauses, columns, items } = selectionOf(rule.query) ?? {};
  const { evalStart, evalEnd } = rule.evalConfig.rollingWindow;
  const now = Math.ceil(Date.now() / SECOND) * SECOND;
  const ago = (from) => (from === "now" ? now : edges({ from, to: between(now, now).to })[0]);
  const [end, step] = [ago(evalEnd), ago(evalEnd) - ago(evalStart)];
  if (!rule.datasets.includes(table) || !(step >= SECOND && step <= DAY)) return null;
  const computed = items.filter((_, place) => !columns[place]);
  if (computed.length !== 1 || clauses.LIMIT || /^all$/i.test(clauses.GROUP)) return null;
  const isZeroIfMissing = /^count \( [^()]* \)( AS \S+)?$/i.test(computed[0]) && !clauses.HAVING;

  const range = between(end - WINDOWS * step, end);
  const { time } = await describeStream(api, table, signal);
  const bin = `date_bin('${step} milliseconds', ${sqlName(time)}, TIMESTAMP '${range.from}')`;
  const sql = [
    `SELECT ${clauses.SELECT}, ${bin} AS ${sqlName(PERIOD)} FROM ${sqlName(table)}`,
    clauses.WHERE && `WHERE ${clauses.WHERE}`,
    `GROUP BY ${clauses.GROUP ? `${clauses.GROUP}, ` : ""}${sqlName(PERIOD)}`,
    clauses.HAVING && `HAVING ${clauses.HAVING}`,
  ];
  const { fields, records, isCut } = await run(
    api,
    sql.filter(Boolean).join("\n"),
    range,
    signal,
    MAX_ROWS,
  );
  const measure = fields[items.indexOf(computed[0])];
  const labels = fields.filter((name) => name !== PERIOD && name !== measure);
  if (isCut || !records.length) return null;

  const lines = new Map();
  for (const record of records) {
    const name = labels.map((label) => text(cell(record, label) ?? "null")).join(" ") || measure;
    if (!lines.has(name)) lines.set(name, Array(WINDOWS).fill(isZeroIfMissing ? 0 : null));
    lines.get(name)[Math.round((parseTime(record[PERIOD]) - end) / step) + WINDOWS] = cell(
      record,
      measure,
    );
  }
  const series = highest(
    [...lines].sort(([a], [b]) => a.localeCompare(b)),
    MAX_SERIES,
  ).map(([name, line], place) => ({
    name,
    color: seriesColor(place),
    values: line.map(approximate),
    exact: line.map(amount),
  }));
  const times = Array.from({ length: WINDOWS }, (_, index) => end - (WINDOWS - 1 - index) * step);
  const label = `Its value in each ${duration(step)} of the last ${duration(WINDOWS * step)}`;
  const limit = approximate(rule.thresholdConfig.value);
  const threshold = {
    name: "threshold",
    color: "var(--bad)",
    note: amount(rule.thresholdConfig.value),
  };
  const spec = { label, kind: "lines", series, times, step, limit, zone: preferences.zone };
  return card(
    label,
    chart(spec),
    legend([...series, threshold]),
    leftOut(series.length, lines.size),
  );
}
