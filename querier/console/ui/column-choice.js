import { h } from "../lib/dom.js";

/** Any column that rows can be grouped by, or none, which is called `none`. */
export function columnChoice(name, columns, none) {
  const usable = columns.filter(({ type }) => type !== "time" && type !== "list");
  const options = usable.map((column) => h("option", { value: column.name }, column.name));
  return h("select", { name }, h("option", { value: "" }, none), options);
}
