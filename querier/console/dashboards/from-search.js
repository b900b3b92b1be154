// A search in Explore, as a tile.

import { h } from "../lib/dom.js";
import { fromWhere } from "../sql/selection.js";
import { AUTO_STEP } from "../sql/step.js";
import { spelled } from "../sql/tokens.js";
import { columnChoice } from "../ui/column-choice.js";
import { select } from "../ui/controls.js";
import { field } from "../ui/forms.js";
import { addToDashboard } from "./adding.js";

const KINDS = {
  bars: "Rows over time",
  figure: "The number of rows",
  top: "A field's most frequent values",
  rows: "The latest rows",
};

export function addSearch(app, search, title, shownColumns, signal) {
  const { columns, level, service, message } = search.stream;
  const [time, rows] = [spelled(search.stream.time), fromWhere(search)];
  const by = columnChoice("by", columns, "None");
  const splitting = field("By field", by);
  const follow = () => {
    by.required = kind.value === "top";
    splitting.hidden = !by.required && kind.value !== "bars";
    by.value = (by.required ? (service ?? level) : level) ?? "";
  };
  const kind = select(KINDS, "bars", { name: "kind", onchange: follow });
  follow();

  const describe = (values) => {
    const name = values.by && spelled(values.by);
    if (values.kind === "figure")
      return { display: "figure", sql: `SELECT count(*) AS total\n${rows}` };
    if (values.kind === "top") {
      const sql = `SELECT ${name}, count(*)\n${rows}\nGROUP BY 1 ORDER BY 2 DESC LIMIT 20`;
      return { display: "table", sql };
    }
    if (values.kind === "rows") {
      const shown = new Set([search.stream.time, ...shownColumns, message].filter(Boolean));
      const sql = `SELECT ${[...shown].map(spelled).join(", ")}\n${rows}\nORDER BY 1 DESC LIMIT 100`;
      return { display: "table", sql, width: 12 };
    }
    // A chart splits by text, and would draw a column of numbers.
    const isNumber = columns.find((column) => column.name === values.by)?.type === "number";
    const split = name && `${isNumber ? `CAST(${name} AS TEXT)` : name}, `;
    const selected = `date_bin(${AUTO_STEP}, ${time}) AS period, ${split}count(*)`;
    return { display: "bars", sql: `SELECT ${selected}\n${rows}\nGROUP BY 1${name && ", 2"}` };
  };
  const titleOf = (values) => {
    if (values.kind === "rows") return `Latest of ${title}`;
    return values.by && !splitting.hidden ? `${title}, by ${values.by}` : title;
  };
  const fields = h("div.row", field("Show", kind), splitting);
  addToDashboard(app, { titleOf, range: search.range, fields, describe }, signal);
}
