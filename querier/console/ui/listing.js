// A table for a list of any length. It shows a page at a time, and can be filtered and sorted.

import { fill, h, refill } from "../lib/dom.js";
import { count, plural } from "../lib/format.js";
import { formatMoment, parseTime } from "../lib/time.js";
import { button } from "./controls.js";
import { filterBox } from "./forms.js";
import { table } from "./table.js";

const PAGE_ROWS = 50;
const COLLATOR = new Intl.Collator("en", { numeric: true });

/**
 * Columns are as for `table`, and one with `sortBy(row)` can be sorted. The first of those is the
 * usual order. One whose figures have yet to be fetched has a `prepare()`. The filter looks in
 * `textOf(row)`. `tools` go beside it, and `none` stands in for no rows. The filter, order and page
 * are in the URL as find, sort and page.
 */
export function listing(router, { noun, columns, rows, textOf, tools, none }) {
  if (!rows.length) return h("section.card.listing", none);
  const texts = new Map(rows.map((row) => [row, textOf(row).toLowerCase()]));
  const [body, status] = [h("div.scroll"), h("span.muted", { role: "status" })];
  const change = (values) => {
    router.note({ page: null, ...values });
    draw();
  };
  const filter = () => change({ find: box.value || null });
  const box = filterBox(`Filter ${noun}s`, filter, router.params.get("find"));
  const prepared = new Map();
  let page;
  const turn = (label, by) => button(label, () => change({ page: page + by }), { look: "quiet" });
  const [previous, next] = [turn("Previous", -1), turn("Next", 1)];

  const heading = (column, order) => {
    if (!column.sortBy) return column;
    const isChosen = column === order.column;
    const isDescending = isChosen ? !order.isDescending : column.isNumber;
    const onclick = () => change({ sort: `${isDescending ? "-" : ""}${column.title}` });
    const arrow = isChosen && (order.isDescending ? " ↓" : " ↑");
    const attributes = {
      type: "button",
      onclick,
      "aria-pressed": isChosen,
      "aria-label": `Sort by ${column.title}`,
    };
    return { ...column, title: h("button", attributes, column.title, arrow) };
  };

  const prepare = async (column) => {
    prepared.set(column, false);
    await column.prepare();
    prepared.set(column, true);
    if (body.isConnected) draw();
  };

  function draw() {
    const { params } = router;
    const words = box.value.toLowerCase().split(/\s+/);
    const order = orderOf(columns, params.get("sort") ?? "");
    if (order.column?.prepare && !prepared.has(order.column)) prepare(order.column);
    const found = rows.filter((row) => words.every((word) => texts.get(row).includes(word)));
    const pages = Math.ceil(found.length / PAGE_ROWS);
    page = Math.max(1, Math.min(pages, Math.trunc(params.get("page")) || 1));
    const first = (page - 1) * PAGE_ROWS;
    const shown = sorted(found, order).slice(first, first + PAGE_ROWS);
    const part = pages > 1 ? `${count(first + 1)}–${count(first + shown.length)} of ` : "";
    fill(
      status,
      part,
      plural(found.length, noun),
      prepared.get(order.column) === false && ", sorting…",
    );
    Object.assign(previous, { hidden: pages < 2, disabled: page === 1 });
    Object.assign(next, { hidden: pages < 2, disabled: page === pages });
    const headed = columns.map((column) => heading(column, order));
    refill(
      body,
      shown.length ? table(headed, shown) : h("p.state.muted", "None match the filter."),
    );
  }

  draw();
  const bar = h("div.row", box, status, previous, next, h("span.push"), tools);
  return h("section.card.listing", bar, body);
}

/** A column of the times that rows have under `key`. */
export function timeColumn(title, key, zone) {
  const sortBy = (row) => parseTime(row[key]) || 0;
  return { title, sortBy, render: (row) => formatMoment(row[key], zone) };
}

function orderOf(columns, sort) {
  const sortable = columns.filter(({ sortBy }) => sortBy);
  const column = sortable.find(({ title }) => title === sort.replace(/^-/, ""));
  return { column: column ?? sortable[0], isDescending: column && sort.startsWith("-") };
}

function sorted(rows, { column, isDescending }) {
  if (!column) return rows;
  const compare = (a, b) => (typeof a === "string" ? COLLATOR.compare(a, b) : a - b);
  return rows.sort((a, b) => compare(column.sortBy(a), column.sortBy(b)) * (isDescending ? -1 : 1));
}
