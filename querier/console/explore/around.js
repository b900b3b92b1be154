// The lines before and after a row, whatever the search, oldest first as in a file.

import { h } from "../lib/dom.js";
import { between, DAY, parseTime, span } from "../lib/time.js";
import { cell, clipped, sqlName, sqlText } from "../lib/values.js";
import { button } from "../ui/controls.js";
import { empty, failure, Slot } from "../ui/states.js";
import { Grid } from "../ui/table.js";
import { gridColumns, rowClass, rowsOf } from "./lines.js";

const LINES = 100;

/** `around` is a cursor or a time. `same` names the fields in which lines must equal the row. */
export async function linesAround(app, { stream, mark }, params, chosen, signal) {
  const { api, router, preferences } = app;
  const [around, same] = [params.get("around"), params.getAll("same")];
  const place = Number.isNaN(parseTime(around)) ? { cursor: around } : { time: around };
  const ask = (filter) =>
    api.read(stream.name, "context", { ...place, filter, lines: LINES }, signal);
  const everything = await ask("");
  const centre = everything.record ?? everything.after.records[0];
  if (!centre)
    return empty("That row is gone", "It may have been deleted since the link was made.");

  const sources = stream.sources.filter((name) => cell(centre, name) !== null);
  const filter = sources
    .filter((name) => same.includes(name))
    .map((name) => `${sqlName(name)} = ${sqlText(centre[name])}`)
    .join(" AND ");
  const { before, record, after } = filter ? await ask(filter) : everything;
  let rows = [
    ...rowsOf(before).reverse(),
    ...(record ? [{ record, cursor: around }] : []),
    ...rowsOf(after),
  ];

  const onOpen = ({ cursor }) => router.set({ around: null, same: null, row: cursor });
  const grid = new Grid("Lines around", {
    onOpen,
    rowClass: (row) => rowClass(stream, row.record),
  });
  grid.setColumns(gridColumns({ stream, chosen, sample: rows, mark, zone: preferences.zone }));
  grid.setRows(rows);
  requestAnimationFrame(() => {
    grid.reveal(before.records.length);
    grid.moveTo(before.records.length);
  });

  const reach = span(between(stream.timeOf(centre) - DAY, stream.timeOf(centre) + DAY));
  const problem = new Slot("div", signal);
  const more = (label, order, first) => {
    let cursor = first;
    const load = async () => {
      element.disabled = true;
      try {
        const body = { ...reach, filter, order, cursor, limit: LINES };
        const page = await api.read(stream.name, "rows", body, signal);
        const added = rowsOf(page);
        const edge = order === "newest" ? added.length : rows.length;
        rows = order === "newest" ? [...added.reverse(), ...rows] : [...rows, ...added];
        grid.setRows(rows, order === "newest" ? added.length : 0);
        grid.reveal(edge);
        cursor = page.next;
        problem.show();
      } catch (error) {
        if (!signal.aborted) problem.show(failure(error));
      }
      element.disabled = !cursor;
    };
    const element = button(label, load, { disabled: !cursor });
    return element;
  };
  const toggle = (name) => {
    const isOn = same.includes(name);
    const others = same.filter((other) => other !== name);
    const onclick = () =>
      router.set({ same: isOn ? others : [...others, name] }, { replace: true });
    return button(`${name} = ${clipped(centre[name], 40)}`, onclick, { "aria-pressed": isOn });
  };
  const bar = h(
    "div.row.bar",
    sources.length > 0 && [h("span.muted", "Only with the same"), sources.map(toggle)],
    h("span.push"),
    more("Earlier lines", "newest", before.next),
    more("Later lines", "oldest", after.next),
  );
  return [bar, problem.element, grid.element];
}
