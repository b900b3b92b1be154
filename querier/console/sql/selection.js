// Takes apart a SELECT over one table, which is what leads from a figure back to its rows. In doubt
// it gives nothing: a link to the wrong rows is worse than no link.

import { spelled, tokens } from "./tokens.js";

const CLAUSES = ["SELECT", "FROM", "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "OFFSET"];
const COMBINING = /^(WITH|UNION|EXCEPT|INTERSECT|JOIN|QUALIFY|OVER)$/i;

/** The FROM and WHERE of a search in Explore. */
export function fromWhere({ name, filter }) {
  return `FROM ${spelled(name)}${filter && `\nWHERE ${filter}`}`;
}

/**
 * The `table` and the text of each of the `clauses`. Of what is selected, `items` has the words,
 * and `columns` the name of each that is only a column.
 */
export function selectionOf(sql) {
  const all = tokens(sql).filter(({ kind, text }) => kind !== "comment" && text !== ";");
  if (all[0]?.text.toUpperCase() !== "SELECT") return null;
  const parts = {};
  const items = [[]];
  let [clause, depth] = [null, 0];
  for (const token of all) {
    const word = token.text.toUpperCase();
    if (COMBINING.test(word) || (word === "SELECT" && clause)) return null;
    depth += (word === "(") - (word === ")");
    if (!depth && CLAUSES.includes(word)) {
      if (parts[word]) return null;
      clause = word;
      parts[clause] = [];
    } else if (word !== "BY" || parts[clause].length) {
      parts[clause].push(token);
      if (clause === "SELECT" && word === "," && !depth) items.push([]);
      else if (clause === "SELECT") items.at(-1).push(token);
    }
  }
  const isWhole = Object.values(parts).every((part) => part.length);
  if (!isWhole || parts.FROM?.length !== 1 || !parts.FROM[0].name) return null;
  const written = ([name, part]) => [name, sql.slice(part[0].start, part.at(-1).end)];
  return {
    table: parts.FROM[0].name,
    clauses: Object.fromEntries(Object.entries(parts).map(written)),
    columns: items.map((item) => (item.length === 1 ? item[0].name : undefined)),
    items: items.map((item) => item.map(({ text }) => text).join(" ")),
  };
}
