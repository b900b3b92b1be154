// Runs SQL and shows its result. Reading stops at a limit, which ends the query on the server too.

import { ApiError, lines } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, duration, plural } from "../lib/format.js";
import { edges, formatTime, parseTime } from "../lib/time.js";
import { cell, clipped, isNumber, parseJson, text } from "../lib/values.js";
import { recordDialog } from "../ui/properties.js";
import { Grid } from "../ui/table.js";
import { fitted } from "./step.js";

const MAX_ROWS = 100_000;
const MAX_CHARACTERS = 100e6;
const BROKEN = '"this result is incomplete: ';

export async function run(api, written, range, signal, maxRows = MAX_ROWS) {
  const { sql, step } = fitted(written, range);
  const began = performance.now();
  const response = await api.query(sql, range, { streaming: true, fields: true }, signal);
  const result = { records: [], isCut: false, step, span: edges(range) };
  let characters = 0;
  for await (const line of lines(response, signal)) {
    if (line.includes(BROKEN) && !line.endsWith("]"))
      throw new ApiError(500, line.split(BROKEN).at(-1));
    result.isCut = result.records.length >= maxRows || characters > MAX_CHARACTERS;
    if (result.isCut) break;
    characters += line.length;
    const part = parseJson(line);
    if (result.fields) for (const record of part) result.records.push(record);
    else result.fields = part.fields;
  }
  if (result.records.splice(maxRows).length) result.isCut = true;
  const [read, skipped] = ["Read", "Skipped"].map((what) =>
    Number(response.headers.get(`X-P-Files-${what}`)),
  );
  return { ...result, read, skipped, ms: performance.now() - began };
}

export function summary({ records, isCut, ms, read, skipped }) {
  const rows = plural(records.length, "row");
  const title = "Skipped files were ruled out, or answered for from summaries and earlier results.";
  return [
    h("strong", isCut ? `The first ${rows}; export to get all` : rows),
    h("span.muted", `in ${duration(ms)}`),
    h("span.muted", { title }, `· read ${plural(read, "file")}, skipped ${count(skipped)}`),
  ];
}

export function resultGrid({ fields, records }, zone, signal) {
  const sample = records.slice(0, 100);
  const column = (name) => {
    const values = sample.map((record) => cell(record, name)).filter((value) => value !== null);
    // Only the server's own spelling, so that text which has an offset stays as it was written.
    const isTime =
      values.length > 0 && values.every((value) => /^\d{4}-\d\d-\d\dT[\d:.]+$/.test(text(value)));
    const show = (value) => (isTime && formatTime(parseTime(value), zone)) || clipped(value, 300);
    const isNumeric = values.length > 0 && values.every(isNumber);
    return {
      title: name,
      grows: name === fields.at(-1) && !isNumeric,
      characters: Math.min(
        fields.length > 3 ? 60 : 120,
        Math.max(6, name.length + 1, ...values.map((value) => show(value).length)),
      ),
      isNumber: isNumeric,
      render: (record) => (cell(record, name) === null ? h("em", "null") : show(record[name])),
    };
  };
  const onOpen = (record) => recordDialog("Row", record, signal);
  const grid = new Grid("Result", { onOpen });
  grid.setColumns(fields.map(column));
  grid.setRows(records);
  return grid.element;
}
